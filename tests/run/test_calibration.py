import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from tests.conftest import ROOT
from worldmove_core.analysis import summaries
from worldmove_core.profile.cells import km_between, mean_commute
from worldmove_core.run import flows


def figures(run):
    trips = flows.trips(summaries.residents_stays(run))
    workers = run.people[run.people.inside].dropna(subset="work")
    return {
        "residents": run.people.weight[run.people.inside].sum(),
        "mean_commute_km": km_between(run.cells, workers.assign(origin=workers.home, destination=workers.work)).mean(),
        "trips": (trips.day < 5).sum() / 5 / run.info["residents"],
    }


@given(st.integers(90_000, 400_000), st.floats(3, 6), st.floats(1, 3.5), st.floats(0.1, 0.4), st.integers(0, 99))
def test_all_figures_are_met_together(residents, km, trips, walk, seed):
    known = {"residents": residents, "mean_commute_km": km, "trips": trips}
    run = wm.generate("Suva", people=600, seed=seed, mode_shares={"walk": walk, "bike": 0.05}, **known)
    assert figures(run) == pytest.approx(known, rel=0.03)
    assert mean_commute(run.cells, run.od) == pytest.approx(km, rel=0.03)
    assert summaries.mode_shares(run)[["walk", "bike"]].tolist() == pytest.approx([walk, 0.05], rel=0.03)


def test_the_command_labels_what_it_was_given(command, tmp_path):
    known = "--residents", "150,000", "--mean-commute-km", 5, "--trips", 2.5, "--mode-shares", "walk=30%"
    assert command("generate", "Suva", "--people", 500, *known, "--out", tmp_path)[0] == 0
    run = wm.Run(tmp_path)
    supplied = {name for name, label in run.inputs.items() if label.status == "supplied"}
    assert (supplied, run.info["population"]) == ({"population", "mean_commute", "level", "modes"}, 150_000)


def test_a_mean_commute_keeps_homes_and_jobs_where_they_are(city):
    run = wm.generate("Nairobi", people=100, mean_commute_km=8)
    assert run.cells.population.equals(city.cells.population)
    assert (run.cells.jobs - city.cells.jobs).abs().sum() < 0.02 * city.cells.jobs.sum()


def test_trips_leave_a_given_share_at_home():
    run = wm.generate("Suva", people=2000, trips=2, stay_home=0.4)
    assert (run.info["level"]["stay_home"], figures(run)["trips"]) == (0.4, pytest.approx(2, rel=0.03))


def test_fewer_commuters_send_no_more_to_school():
    usual, fewer = (wm.generate("Suva", people=10, commute=share).info["level"] for share in (None, 0.1))
    assert fewer["study"] == usual["study"]


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        ({"trips": 3, "stay_home": 0.6}, "conflict with 60% staying home: residents can make at most"),
        ({"trips": 0.5, "commute": 0.4}, "conflict with 40% commuting: residents can make at least 0.[78]"),
        ({"trips": 9}, "at most"),
        ({"trips": 0}, "above 0"),
        ({"mean_commute_km": 90}, "conflicts with where people live and work in Suva, which allows at most"),
        ({"mean_commute_km": 9, "mode_shares": {"walk": 0.95}}, "conflict with the trips' lengths"),
        ({"residents": 10**8}, "conflict with the 116 km²"),
        ({"residents": -1}, "from 1 to"),
    ],
)
def test_a_conflict_is_named(known, cause):
    with pytest.raises(wm.InputError, match=cause):
        wm.generate("Suva", people=500, **known)


def test_supplied_flows_keep_their_own_mean(tmp_path):
    usual = wm.make_profile("Suva")
    ends = {
        f"{end}_{axis}": usual.cells[axis].to_numpy()[usual.od[end]]
        for end in ("origin", "destination")
        for axis in ("lon", "lat")
    }
    pd.DataFrame(ends | {"count": usual.od.commuters}).to_csv(od := tmp_path / "od.csv", index=False)
    with pytest.raises(wm.InputError, match="conflicts with the supplied flows, whose own is 4"):
        wm.generate("Suva", people=100, od=od, mean_commute_km=6)
    with pytest.raises(wm.InputError, match="residents conflict with the supplied flows"):
        wm.generate("Suva", people=100, od=od, residents=20_000)


def test_a_run_of_the_first_format_takes_a_mean_commute_that_moves_its_jobs():
    stored = wm.Run(ROOT / "tests" / "stored" / "format-1" / "run")
    km = 0.2
    run = wm.generate(stored, people=500, mean_commute_km=km)
    assert "which moves" in run.inputs["od"].note
    assert mean_commute(run.cells, run.od) == pytest.approx(km, rel=0.03)
