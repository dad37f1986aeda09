"""What only a trained denoiser gets right."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.analysis import summaries
from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model import day
from worldmove_core.model.bundle import load
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.networks.timing import TIMINGS
from worldmove_core.model.scheduler import Scheduler
from worldmove_core.profile.cells import km_between
from worldmove_core.run import flows


def checks(run):
    rhythm = summaries.rhythm(run, [0, 1, 2, 3, 4])
    trips = flows.trips(run.stays).query("day < 5")
    hours = ((run.stays.end_slot - run.stays.start_slot) / 2).groupby(run.stays.activity).median()
    to_school = trips[trips.purpose == "education"]
    km = km_between(run.cells, to_school)
    age = run.people.age.to_numpy()[to_school.person]
    return {
        "most workers are in by ten": rhythm.work[20] > 0.85 * rhythm.work.max() > 0.2,
        "pupils go in the morning": to_school.slot.between(12, 17).mean() > 0.6,
        "a working day is long": 7 <= hours["work"] <= 11,
        "shopping is briefer than leisure": hours["shop"] <= hours["leisure"] - 1,
        "students go farther than children": np.median(km[age >= 20]) > 1.5 * np.median(km[age < 15])
        and np.mean(km[age < 15]) < 0.8 * np.mean(km[age == 15]),
    }


def test_days_have_their_shape(city):
    assert all(checks(city).values()), checks(city)


def test_noise_in_the_denoisers_place_has_none_of_it(monkeypatch, tmp_path):
    monkeypatch.setenv("WORLDMOVE_CACHE", str(tmp_path))
    monkeypatch.setattr(Scheduler, "denoise", lambda _, days, noise: noise)
    found = checks(wm.generate("Nairobi", people=6000))
    assert not any(found.values()), found


@pytest.fixture(scope="module")
def days(town):
    tokens = day.tokens_of(load(BUNDLED_MODEL, "").frequencies.chains)
    zeros = np.zeros(len(tokens), int)
    ends = np.zeros((len(tokens), 2), int)
    known = dict.fromkeys(("role", "weekday", "segment", "status"), zeros)
    return CellIndex(town.cells).conditioning(ends + 0j, ends, 3, tokens=tokens, hours=ends, **known)


@pytest.mark.parametrize("timing", TIMINGS.values())
@given(seed=st.integers(0, 999))
def test_starts_come_back_from_their_coding_and_any_vector_gives_a_day(days, timing, seed):
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.permuted(np.tile(np.arange(1, 48), (len(days), 1)), axis=1)[:, : day.MAX_STAYS])
    starts[:, 0] = 0
    starts = np.where(days.tokens >= 0, starts, day.SLOTS)
    days = replace(days, hours=day.anchor_hours(days.tokens, starts))
    assert np.array_equal(timing.decode(days, timing.encode(days, starts)), starts)
    wild = timing.decode(days, rng.normal(0, 20, (len(days), timing.width)))
    assert (np.diff(wild, append=day.SLOTS)[days.tokens >= 0] > 0).all()
    assert not wild[:, 0].any()
