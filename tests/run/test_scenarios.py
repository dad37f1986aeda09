import json
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from tests.conftest import ROOT
from worldmove_core.model.modes import FASTEST, LONGEST_KM
from worldmove_core.profile.cells import km_between
from worldmove_core.run import flows

CBD = (36.80, -1.30, 36.84, -1.27)
AIRPORT = (36.93, -1.32)
IN_TOWN = (-21.85, 64.12)


def trips_to(run, purpose):
    return flows.trips(run.stays).query("purpose == @purpose")


def weeks_of(run, people):
    return run.stays[run.stays.person.isin(people)].reset_index(drop=True)


def nearest_cell(run, point):
    return np.hypot(run.cells.lon - point[0], run.cells.lat - point[1]).argmin()


def test_an_empty_scenario_is_its_base(town, command, tmp_path):
    assert command("scenario", town.folder, "--out", tmp_path / "same", "--work-from-home", 0)[0] == 0
    assert wm.Run(tmp_path / "same").info == town.info


def test_half_of_workdays_at_home_halves_trips_to_work(city):
    run = wm.scenario(city, work_from_home=0.5)
    assert len(trips_to(run, "work")) / len(trips_to(city, "work")) == pytest.approx(0.5, abs=0.01)


def test_working_from_home_leaves_homes_jobs_and_everyone_else(city):
    run = wm.scenario(city, work_from_home=0.5)
    others = city.people.person[city.people.status != "employed"]
    assert run.people.equals(city.people)
    assert run.od.equals(city.od)
    pd.testing.assert_frame_equal(weeks_of(run, others), weeks_of(city, others))
    assert len(trips_to(run, "education")) == len(trips_to(city, "education")) > 0


def test_a_day_at_home_stays_one_as_the_share_grows(city):
    fewer, more = (
        set(trips_to(wm.scenario(city, work_from_home=s), "work").eval("person * 7 + day")) for s in (0.6, 0.3)
    )
    assert fewer < more


def test_a_home_workers_errands_start_from_home(city):
    run = wm.scenario(city, work_from_home=1)
    before, after = (trips_to(some, "shop") for some in (city, run))
    assert not (run.stays.activity == "work").any()
    assert 0.97 < len(after) / len(before) <= 1
    assert km_between(run.cells, after).mean() < 1.05 * km_between(city.cells, before).mean()


def test_closed_schools_keep_only_students_home(city):
    run = wm.scenario(city, close_schools=True)
    others = city.people.person[city.people.status != "student"]
    assert not (run.stays.activity == "education").any()
    pd.testing.assert_frame_equal(weeks_of(run, others), weeks_of(city, others))


def test_a_closed_zone_holds_only_its_residents(city):
    run = wm.scenario(city, close_zone=CBD)
    closed = shapely.contains_xy(shapely.box(*CBD), city.cells[["lon", "lat"]].to_numpy())
    visitors = city.stays.person[closed[city.stays.cell] & ~closed[city.people.home][city.stays.person]]
    untouched = np.setdiff1d(city.people.person, visitors)
    assert visitors.nunique() > 500
    assert closed[city.people.home][run.stays.person[closed[run.stays.cell]]].all()
    pd.testing.assert_frame_equal(weeks_of(run, untouched), weeks_of(city, untouched))
    assert len(trips_to(run, "shop")) > 0.98 * len(trips_to(city, "shop"))


def test_a_zone_stays_closed_under_later_changes(city):
    run = wm.scenario(wm.scenario(city, close_zone=CBD), add_homes=(36.85, -1.28, 200_000), work_from_home=0.5)
    closed = run.cells.closed.to_numpy() > 0
    assert closed[run.people.home][run.stays.person[closed[run.stays.cell]]].all()
    assert run.info["scenario"]["base"]["scenario"]["base"]["sha256"] == city.info["sha256"]


def test_new_jobs_draw_that_many_commuters_mostly_from_nearby(city):
    run = wm.scenario(city, add_jobs=(*AIRPORT, 50_000))
    site = nearest_cell(city, AIRPORT)
    hired = run.people[run.people.work.ne(city.people.work).fillna(False)]
    km = km_between(run.cells, hired.assign(origin=hired.home, destination=site))
    everyones = km_between(run.cells, city.people.assign(origin=city.people.home, destination=site))
    assert (run.cells.jobs - city.cells.jobs)[site] == pytest.approx(50_000, abs=50)
    assert hired.weight.sum() == pytest.approx(50_000, rel=0.02)
    assert (hired.work == site).all()
    assert np.median(km) < 0.6 * np.median(everyones)
    others = np.setdiff1d(city.people.person, hired.person)
    pd.testing.assert_frame_equal(weeks_of(run, others), weeks_of(city, others))


def test_new_homes_add_people_and_move_nobody(city):
    run = wm.scenario(city, add_homes=(*AIRPORT, 100_000))
    new = run.people[len(city.people) :]
    assert run.info["population"] - city.info["population"] == round(new.weight.sum()) == 100_000
    assert (new.home == nearest_cell(city, AIRPORT)).all()
    assert run.people[: len(city.people)].drop(columns="copy_of").equals(city.people)
    pd.testing.assert_frame_equal(weeks_of(run, city.people.person), city.stays)


@given(
    st.sampled_from([0, 0.3, 1]),
    st.booleans(),
    st.sampled_from([None, (-21.96, 64.12, -21.88, 64.16)]),
    st.sampled_from([None, (*IN_TOWN, 7), [(*IN_TOWN, 9000), (-21.95, 64.06, 400_000)]]),
    st.sampled_from([None, (*IN_TOWN, 8000)]),
)
def test_any_scenario_is_a_whole_run(town, share, schools, zone, homes, jobs):
    run = wm.scenario(
        town, work_from_home=share, close_schools=schools, close_zone=zone, add_homes=homes, add_jobs=jobs
    )
    stays, people = run.stays, run.people
    assert (stays.start_slot == stays.end_slot.shift(fill_value=0) % 48).all()
    assert (stays.end_slot == 48).sum() == 7 * len(people) == 7 * run.info["people"]
    assert people.weight[people.inside].sum() == pytest.approx(run.info["population"], abs=1)
    assert stays.dtypes.equals(town.stays.dtypes)
    for activity, anchor in (("home", "home"), ("work", "work"), ("education", "school")):
        there = stays[stays.activity == activity]
        assert (there.cell.to_numpy() == people[anchor].to_numpy(float)[there.person]).all()
    moved = stays[["cell", "activity"]].ne(stays[["cell", "activity"]].shift()).any(axis=1) & (stays.person.diff() == 0)
    assert (moved == stays["mode"].notna()).all()
    assert (moved == stays.travel_min.notna()).all()
    workers = people.dropna(subset="work")
    assert set(zip(workers.home, workers.work, strict=True)) <= set(zip(run.od.origin, run.od.destination, strict=True))
    assert run.od.commuters.sum() == run.cells.jobs.sum() == pytest.approx(workers.weight.sum(), rel=0.03)
    trips = flows.trips(stays)
    km = km_between(run.cells, trips) - 1.5  # the base's trips run between points within the cells
    assert (km <= LONGEST_KM[trips["mode"].cat.codes]).all()
    assert (60 * km / trips.travel_min <= FASTEST[trips["mode"].cat.codes]).all()


def test_the_same_changes_give_the_same_run(town, monkeypatch, tmp_path):
    changes = {"work_from_home": 0.3, "add_homes": (*IN_TOWN, 9000), "add_jobs": (*IN_TOWN, 8000)}
    first = wm.scenario(town, **changes)
    monkeypatch.setenv("WORLDMOVE_CACHE", str(tmp_path))
    assert wm.scenario(town, **changes).info == first.info


def test_a_scenario_outlives_its_base_and_exports(town, command, tmp_path):
    base = town.save(tmp_path / "base").folder
    (zone := tmp_path / "zone.geojson").write_text(shapely.to_geojson(shapely.box(-21.96, 64.12, -21.88, 64.16)))
    changes = "--work-from-home", "40%", "--close-schools", "--close-zone", zone, "--add-homes=-21.85,64.12,9000"
    out = tmp_path / "out"
    assert command("scenario", base, "--out", out, *changes)[0] == 0
    shutil.rmtree(base)
    recorded = json.loads((out / "run.json").read_text())["scenario"]
    assert recorded["base"]["sha256"] == town.info["sha256"]
    assert (recorded["changes"]["work_from_home"], recorded["changes"]["add_homes"][0]["count"]) == (0.4, 9000)
    for name in ("csv", "matsim", "omx", "npy"):
        assert "40% of workdays at home" in (wm.export(out, name, tmp_path / name) / "README.md").read_text()
    assert wm.validate(out).laws is not None


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_has_scenarios(version):
    base = wm.Run(ROOT / "tests" / "stored" / f"format-{version}" / "run")
    home = base.cells.loc[base.cells.population.idxmax()]
    run = wm.scenario(base, work_from_home=1, add_homes=(home.lon, home.lat, 5000))
    assert list(run.stays) == list(base.stays)
    assert not (run.stays.activity == "work").any()
    assert wm.compare(base, run).summary["Change in hours at home a resident"] > 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"add_jobs": (-22.3, 64.25, 5000)}, "in the sea"),
        ({"add_homes": (-19, 64.5, 5000)}, "outside Reykjav"),
        ({"add_homes": (64.12, -21.85, 5000)}, "longitude, then latitude"),
        ({"add_homes": (-21.85, 64.12)}, "longitude, latitude and a number"),
        ({"add_homes": (*IN_TOWN, -5)}, "whole number from 1"),
        ({"add_jobs": (*IN_TOWN, 10)}, "one synthetic person stands"),
        ({"add_jobs": (*IN_TOWN, 10**6)}, "more than the area's other workers"),
        ({"close_zone": (0, 51, 0.2, 51.2)}, "misses Reykjav"),
        ({"close_zone": (-21.9, 64.13, -21.8999, 64.1301)}, "centre of no cell"),
        ({"close_zone": (-23, 63.5, -21, 64.6)}, "nobody is a visitor"),
        ({"work_from_home": 50}, "between 0 and 1"),
    ],
)
def test_a_change_that_cannot_be_made_names_its_cause(town, changes, cause):
    with pytest.raises(wm.InputError, match=cause):
        wm.scenario(town, **changes)


def test_a_scenario_never_replaces_its_base(town, tmp_path):
    with pytest.raises(wm.InputError, match="is the base"):
        wm.scenario(town.save(tmp_path), out=tmp_path, close_schools=True)


def test_a_scenario_is_not_a_profile(town):
    with pytest.raises(wm.InputError, match="Give its base"):
        wm.generate(wm.scenario(town, close_schools=True))
