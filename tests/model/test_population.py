import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load
from worldmove_core.model.customs import customs_of
from worldmove_core.model.population import AGE_OF, Status, composition
from worldmove_core.places.countries import countries


def shares(code, employed=None):
    country = countries()[code]
    return composition(country, load(BUNDLED_MODEL, "").ages, country.employed if employed is None else employed)


@given(st.sampled_from(sorted(countries())), st.floats(0, 1))
def test_everyone_is_counted_once_and_no_child_is_employed(code, employed):
    table = shares(code, employed)
    assert (table >= 0).all()
    assert (table.sum(), table[Status.EMPLOYED].sum()) == pytest.approx((1, employed))
    assert not table[Status.EMPLOYED, AGE_OF < 15].any()


def test_every_country_has_customs_and_people():
    for code in countries():
        assert 6 <= customs_of(code).school_start <= 10
        assert 0.05 < shares(code)[Status.STUDENT].sum() < 0.4, code


@pytest.mark.parametrize(("code", "children", "seniors"), [("JP", 0.11, 0.25), ("KE", 0.3, 0.02), ("CL", 0.16, 0.12)])
def test_ages_follow_the_country(code, children, seniors):
    people = shares(code).sum(axis=0)
    assert (people[AGE_OF < 15].sum(), people[AGE_OF >= 65].sum()) == pytest.approx((children, seniors), abs=0.02)


def test_sexes_follow_the_labour_force():
    assert shares("QA")[:, 1::2].sum() > 0.65
    women, men = shares("EG")[Status.EMPLOYED].reshape(-1, 2).sum(axis=0)
    assert women < 0.35 * men


def test_a_status_comes_with_its_place(city):
    people = city.people
    assert people.work.notna().equals(people.status == "employed")
    assert people.school.notna().equals(people.status == "student")
    assert (people.status[people.age.isin([5, 10])] == "student").mean() > 0.85
    assert city.inputs["people"].status == "estimated"


def test_who_goes_out_depends_on_age(city):
    outings = city.stays[city.stays.day < 5].groupby("person")["mode"].count()[city.people.status == "other"]
    ages = city.people.age[outings.index]
    assert outings[ages == 0].mean() < 0.5 * outings[ages.between(25, 45)].mean()


def test_pupils_gather_in_schools():
    people = wm.generate("Reykjavik", people=20_000, days=1).people.query("status == 'student'")
    pupils = people.query("age < 20")
    students = people.query("age >= 20")
    assert pupils.school.nunique() < 0.3 * pupils.home.nunique()
    assert students.school.nunique() < 5


def test_fewer_commuters_make_no_more_pupils():
    usual, few = (wm.generate("Suva", people=10, commute=share).info["level"] for share in (None, 0.1))
    assert (few["commute"], few["study"]) == (0.1, usual["study"])


def test_staying_home_takes_nobodys_job():
    usual, quiet = (wm.generate("Suva", people=10, stay_home=share) for share in (None, 0.7))
    assert quiet.info["level"]["stay_home"] == pytest.approx(0.7, abs=1e-3)
    assert np.array_equal(usual.od, quiet.od)
