import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.analysis import summaries
from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load
from worldmove_core.model.day import MAX_STAYS, SLOTS, Activity
from worldmove_core.model.repetition import UsualHours
from worldmove_core.model.timetable import Timetable
from worldmove_core.run import flows


def unbroken(run):
    """Stays joined across midnight."""
    stays = run.stays.assign(hours=(run.stays.end_slot - run.stays.start_slot) / 2)
    visit = (stays["mode"].notna() | (stays.person.diff() != 0)).cumsum()
    return stays.groupby(visit).agg({"person": "first", "activity": "first", "hours": "sum", "day": "nunique"})


def test_nobody_stays_out_for_twenty_hours_and_a_night_shift_is_one_stay(city):
    stays = unbroken(city)
    nights = stays.query("activity == 'work' and day == 2")
    assert stays.hours[stays.activity != "home"].max() < 20
    assert 6 <= nights.hours.median() <= 13
    assert len(nights) > 2 * nights.person.nunique() > 40


def test_an_errand_of_the_morning_does_not_last_until_midnight(city):
    errands = city.stays.query("activity in ['shop', 'leisure', 'other'] and 0 < start_slot < 22")
    assert len(errands) > 3000
    assert errands.end_slot.max() < 48


@pytest.mark.parametrize(
    ("starts", "cells"),
    [([0, 18, 40], [0, 1, 1]), ([0, 18, 30, 47], [0, 1, 1, 1]), (list(range(10)), list(range(10)))],
    ids=["two in a cell", "three in a cell", "a full day"],
)
def test_a_morning_of_errands_ends_at_home(starts, cells):
    timetable = Timetable(np.zeros(1), np.zeros(1), days=1)
    rest = MAX_STAYS - len(starts)
    activities = [Activity.HOME] + [Activity.OTHER] * (MAX_STAYS - 1)
    timetable.fill([0], 0, starts + [SLOTS] * rest, 0, cells + [0] * rest, activities)
    timetable.carry_nights(np.array(load(BUNDLED_MODEL, "").frequencies.returns), np.random.default_rng(0))
    assert timetable.activity[timetable.start < SLOTS][-1] == Activity.HOME


@pytest.mark.parametrize(("purpose", "least", "most"), [("work", 15, 35), ("education", 5, 35)])
def test_people_keep_their_hours(city, purpose, least, most):
    starts = flows.trips(city.stays).query("purpose == @purpose and day < 5").groupby(["person", "day"]).slot.min()
    regulars = starts.groupby("person").agg(["std", "size"]).query("size >= 3")
    assert least <= 30 * regulars["std"].median() <= most


def test_children_keep_to_their_timetable_and_nobody_shops_overnight(city):
    lessons = flows.trips(city.stays).merge(city.people).query("purpose == 'education' and age < 20")
    starts = lessons.groupby(["person", "day"]).slot.min().groupby("person")
    assert (starts.max() - starts.min()).quantile(0.99) <= 2
    assert city.stays.query("activity == 'shop' and end_slot == 48").empty


def test_people_move_around_midnight(city):
    trips = flows.trips(city.stays).slot.value_counts()
    assert trips[1] < trips[0] < 2 * trips[47]


@given(st.integers(0, 99), st.floats(0, 1))
def test_a_days_hours_have_the_spread_of_the_usual_ones(seed, correlation):
    rng = np.random.default_rng(seed)
    group = np.arange(4000) % 2
    usual = rng.poisson([16, 34], (4000, 2))
    usual[group == 1] = 40, 48
    today = UsualHours(usual, group, rng).on_a_day(np.full(4000, correlation), np.full(4000, np.inf), rng)
    assert (today[group == 1] == [40, 48]).all()
    assert today[group == 0].std(axis=0) == pytest.approx(usual[group == 0].std(axis=0), rel=0.06)


def test_tokyo_lagos_and_jakarta_keep_their_own_hours_and_weeks():
    runs = {name: wm.generate(name, people=2500) for name in ("Tokyo", "Lagos, Nigeria", "Jakarta")}
    tokyo, lagos, jakarta = (summaries.rhythm(run, [0, 1, 2, 3, 4]) for run in runs.values())
    assert tokyo.work[38] > 1.5 * jakarta.work[38]  # at 19:00
    assert jakarta.education[13] > 3 * tokyo.education[13]  # at 06:30
    assert lagos.education[22] > 1.3 * tokyo.education[22]
    saturdays = [summaries.rhythm(run, [5]).work[22] / summaries.rhythm(run, [2]).work[22] for run in runs.values()]
    assert saturdays[0] + 0.2 < min(saturdays[1:])
