import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse

import worldmove_core as wm
from worldmove_core.analysis.sampling_error import Tally, differences


def totals(found, basis="everyone"):
    return found.tables["totals"].query("basis == @basis").set_index("measure")


def test_a_paired_error_by_hand():
    before = np.arange(20.0)
    change = np.r_[np.ones(5), np.zeros(15)]
    tallies = (Tally(sparse.csr_array(x[:, None]), np.full(20, 10.0), np.arange(20)) for x in (before, before + change))
    row = differences(*tallies).iloc[0]
    assert (row["first"], row.difference, row.error) == pytest.approx(
        (1900, 50, 10 * np.sqrt(5 * 0.75**2 + 15 * 0.25**2))
    )


def test_a_run_does_not_differ_from_itself(town):
    found = wm.compare(town, town)
    for name in ("totals", "districts", "flows"):
        assert not found.tables[name][["difference", "error", "clear"]].to_numpy().any()


def test_errors_match_the_spread_between_seeds_and_noise_is_not_clear():
    runs = [wm.generate("Suva", people=1000, seed=seed) for seed in range(16)]
    found = [wm.compare(*pair) for pair in zip(runs[::2], runs[1::2], strict=True)]
    table = pd.concat(map(totals, found))
    assert 0.7 < (table.difference / table.error).std() < 1.25
    for name in ("totals", "districts", "flows"):
        assert pd.concat(some.tables[name] for some in found).clear.mean() < 0.02


def test_working_from_home_empties_the_centre(city):
    found = wm.compare(city, wm.scenario(city, work_from_home=0.5))
    table = totals(found)
    by_day = found.tables["districts"].query("period == 'day'")
    assert table.difference["Trips to work"] == pytest.approx(-table["first"]["Trips to work"] / 2, rel=0.03)
    assert table.clear[["Trips", "Km by transit", "Kg of CO2", "Hours at home"]].all()
    assert table.difference["Trips to school"] == 0
    assert (by_day["name"].iloc[-1], by_day.clear.iloc[-1]) == ("Nairobi CBD", True)
    assert by_day.difference.sum() == pytest.approx(0, abs=1e-3)
    assert found.tables["flows"].difference.sum() == pytest.approx(table.difference["Trips"])


def test_the_co2_is_that_of_the_emissions_on_the_bases_roads(town):
    run = wm.scenario(town, work_from_home=0.8)
    found = [wm.emissions(some) for some in (town, run)]
    tonnes = [some.summary["Tonnes of CO2 a weekday"] for some in found]
    slowest = [some.tables["half_hours"].km_an_hour.min() for some in found]
    assert totals(wm.compare(town, run)).loc["Kg of CO2", ["first", "second"]].tolist() == pytest.approx(
        1000 * np.array(tonnes)
    )
    assert slowest[1] > 1.3 * slowest[0]


def test_two_cities_get_the_table_and_their_rhythms(town, city, command, tmp_path):
    status, printed, _ = command("compare", town.folder, city.folder, "--json", "--out", tmp_path)
    described = json.loads(printed)
    assert (status, described["second"]["place"]) == (0, "Nairobi")
    assert {row["basis"] for row in described["totals"]} == {"each resident"}
    assert {path.name for path in tmp_path.iterdir()} == {"totals.csv", "rhythms.csv", "summary.json"}
    assert set(pd.read_csv(tmp_path / "rhythms.csv").run) == {"first", "second"}


def test_a_users_zones_hold_the_change(town, command, tmp_path):
    halves = [shapely.box(-22.5, 63.8, -21.87, 64.5), shapely.box(-21.87, 63.8, -21.2, 64.5)]
    gpd.GeoDataFrame({"name": ["West", "=East"]}, geometry=halves, crs=4326).to_file(zones := tmp_path / "zones.gpkg")
    run = wm.scenario(town, add_homes=(-21.8, 64.11, 30_000))
    status, printed, _ = command("compare", town.folder, run.folder, "--zones", zones, "--out", tmp_path / "out")
    by_night = pd.read_csv(tmp_path / "out" / "districts.csv").query("period == 'night'").set_index("name")
    assert (status, "Districts that gain most people" in printed) == (0, True)
    assert by_night.difference["'=East"] == pytest.approx(30_000, rel=0.1)  # a few of them work nights


def test_runs_whose_cells_differ_at_the_edge_share_districts(town):
    found = wm.compare(wm.generate("Reykjavik", people=400, surroundings=False), town)
    by_night = found.tables["districts"].query("period == 'night'")
    assert by_night.difference.sum() == pytest.approx(town.weights[~town.people.inside].sum())


@pytest.mark.parametrize(
    ("other", "more", "cause"),
    [
        (lambda: wm.make_profile("Reykjavik"), (), "is a profile"),
        (lambda: wm.generate("Reykjavik", people=20, grid="h3"), (), "same grid"),
        (lambda: wm.generate("Suva", people=20), ("--zones", "h3:7"), "different boundaries"),
    ],
)
def test_runs_that_cannot_be_compared_are_told_why(town, command, other, more, cause):
    status, _, error = command("compare", town.folder, other().folder, *more)
    assert (status, cause in error) == (2, True)
