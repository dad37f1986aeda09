import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

import worldmove_core as wm
from worldmove_core.analysis import seir

EXPECTED = wm.Disease(ensemble=0)


def final_size(r0):
    return brentq(lambda z: 1 - z - np.exp(-r0 * z), 0.01, 1)


def well_mixed(seed, disease):
    people = np.random.default_rng(seed).integers(1e4, 1e6, 5).astype(float)
    return (
        np.full((5, 5), disease.r0 / disease.infectious_days / people.sum()),
        people,
        np.r_[disease.first_cases, np.zeros(4)],
        disease,
    )


@given(st.integers(0, 99), st.floats(1.3, 4), st.sampled_from([0.5, 3]))
def test_an_epidemic_conserves_people_and_reaches_the_known_final_size(seed, r0, latent):
    _, people, *_ = terms = well_mixed(seed, wm.Disease(r0=r0, latent_days=latent))
    outbreak = seir.expected(*terms)
    assert np.allclose(outbreak.totals.sum(axis=1), people.sum())
    assert outbreak.infected / people == pytest.approx(final_size(r0), abs=2e-3)


def test_stochastic_outbreaks_conserve_people_and_die_out_as_a_branching_process_does():
    _, people, *_ = terms = well_mixed(0, wm.Disease(r0=2, first_cases=1, infectious_days=10, ensemble=400))
    states = seir.ensemble(*terms)
    tolls = states[-1, 3] / people.sum()
    assert (states.sum(axis=1) == people.sum()).all()
    assert (tolls < 0.01).mean() == pytest.approx(1 / 2, abs=0.07)
    assert np.median(tolls[tolls > 0.01]) == pytest.approx(final_size(2), abs=0.005)


def test_the_band_holds_the_expected_outbreak_and_follows_its_seed(town):
    curves, again, other = (wm.epidemic(town, disease=wm.Disease(seed=seed)).tables["curves"] for seed in (0, 0, 1))
    rising = curves.query("scenario == 'as usual' and 20 < day < 70")
    assert ((rising.infectious_low < rising.infectious) & (rising.infectious < rising.infectious_high)).all()
    assert (curves.equals(again), curves.equals(other)) == (True, False)


def test_closing_schools_lowers_the_peak_and_spares_children_most(city):
    found = wm.epidemic(wm.scenario(city, close_schools=True), disease=EXPECTED, base=city)
    ages = found.tables["ages"].pivot_table("infected", "age", "scenario")
    assert found.summary["Infectious at the peak, as usual"] < 0.8 * found.summary["Infectious at the peak, base"]
    assert (ages["as usual"] / ages.base).idxmin() == "Under 15"


def test_a_scenario_keeps_the_transmission_of_its_base_without_being_given_it(town):
    run = wm.scenario(wm.scenario(town, work_from_home=0.5), close_schools=True)
    alone, with_base = (wm.epidemic(run, disease=EXPECTED, base=base).summary for base in (None, town))
    assert alone == pytest.approx({name: with_base[name] for name in alone})
    assert (
        with_base["Per cent infected, base"]
        == wm.epidemic(town, disease=EXPECTED).summary["Per cent infected, as usual"]
    )


def test_the_toll_follows_how_many_stay_home():
    runs = (wm.generate("Suva", people=1000, stay_home=share) for share in (0, None, 0.9))
    everyone, usual, few = (wm.epidemic(run, disease=EXPECTED).summary["Per cent infected, as usual"] for run in runs)
    assert usual == pytest.approx(100 * final_size(2), abs=2)
    assert everyone > usual + 2 > few + 30


def test_a_chosen_level_can_be_taken_as_the_real_one():
    run = wm.generate("Suva", people=1000, stay_home=0.5)
    usual, own = (
        wm.epidemic(run, disease=EXPECTED, base=base).summary["Per cent infected, as usual"] for base in (None, run)
    )
    assert usual + 5 < own == pytest.approx(100 * final_size(2), abs=4)


def test_the_time_shared_fills_each_day_and_is_mutual(town):
    table = wm.epidemic(town, disease=EXPECTED, zones="h3:6").tables["time_shared"]
    table = table.assign(minutes=table.minutes_at_home + table.minutes_away)
    totals = (table.minutes * table.people).groupby([table.age, table.other_age]).sum().unstack().to_numpy()
    assert table.groupby(["zone", "age"]).minutes.sum().to_numpy() == pytest.approx(1440, abs=0.5)
    assert totals == pytest.approx(totals.T, rel=1e-3)
    assert (table.minutes_at_home[table.zone != table.other_zone] == 0).all()


def test_children_spend_their_time_out_with_children(city):
    table = wm.epidemic(city, disease=EXPECTED).tables["time_shared"].query("age == 'Under 15'")
    minutes = (table.minutes_away * table.people).groupby(table.other_age).sum()
    assert minutes["Under 15"] > 0.6 * minutes.sum()


def test_cutting_trips_shrinks_an_epidemic(town, command, tmp_path):
    assert (
        command("analyse", "epidemic", town.folder, "--start=-21.95,64.07", "--trips-cut", 0.5, "--out", tmp_path)[0]
        == 0
    )
    summary = json.loads((tmp_path / "summary.json").read_text())["summary"]
    assert summary["Per cent infected, trips cut"] < summary["Per cent infected, as usual"] - 10
    assert len(pd.read_csv(tmp_path / "ensemble.csv")) == 80


def test_a_slow_epidemic_runs_to_its_end_however_few_days_are_shown(town):
    whole, brief = (wm.epidemic(town, disease=wm.Disease(trips_cut=0.7, days=days, ensemble=2)) for days in (None, 30))
    assert whole.summary == brief.summary
    # Those who are out least carry a little less than their share of R0.
    assert whole.summary["Per cent infected, trips cut"] == pytest.approx(
        100 * final_size(2 * (0.4 + 0.6 * 0.3)), abs=5
    )
    assert whole.summary["Day of the peak, trips cut"] > 240
    assert (whole.tables["curves"].infectious.iloc[-1] < 1, brief.tables["curves"].day.max()) == (True, 30)


def test_cutting_trips_does_nothing_when_nobody_travels():
    summary = wm.epidemic(wm.generate("Suva", people=200, stay_home=1), disease=wm.Disease(r0=5)).summary
    assert summary["Per cent infected, trips cut"] == summary["Per cent infected, as usual"] > 0


def test_a_base_of_another_area_is_refused(town, city):
    with pytest.raises(wm.InputError, match="same area"):
        wm.epidemic(town, base=city)
