import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.analysis import summaries
from worldmove_core.profile.cells import km_between
from worldmove_core.run import flows


def test_every_trip_and_nothing_else_has_a_mode_and_a_time(city):
    stays = city.stays
    moved = (stays[["cell", "activity"]] != stays[["cell", "activity"]].shift()).any(axis=1) & (
        stays.person.diff() == 0
    )
    assert stays["mode"].notna().equals(moved)
    assert stays.travel_min.notna().equals(moved)
    assert stays.travel_min.min() >= 1


def test_whoever_drives_out_drives_home(city):
    stays = city.stays.assign(origin=city.stays.activity.shift()).dropna(subset="mode")
    tours = stays.groupby(((stays.origin == "home") | (stays.person.diff() != 0)).cumsum())
    ends = tours["mode"].agg(["first", "last"])[tours.origin.first() == "home"]
    for vehicle in ("car", "bike", "motorcycle"):
        assert (ends["first"] == vehicle).equals(ends["last"] == vehicle)
        assert (ends["first"] == vehicle).any()


def test_mode_and_time_follow_length(city):
    trips = flows.trips(city.stays)
    trips = trips.assign(km=km_between(city.cells, trips))
    short = trips.query("km < 1.5")
    long = trips.query("km > 8")
    assert (short["mode"] == "walk").mean() > 0.6
    assert "walk" not in set(long["mode"])
    minutes = trips.query("2 < km < 4").groupby("mode").travel_min.median()
    assert minutes["car"] < minutes["transit"] < 50
    assert minutes["car"] < minutes["walk"] < 60


def test_commuters_keep_their_mode(city):
    commutes = flows.trips(city.stays).query("purpose == 'work'").groupby("person")["mode"]
    assert (commutes.value_counts(normalize=True).groupby("person").max()[commutes.size() > 3]).mean() > 0.8


@pytest.mark.parametrize(
    ("place", "mode", "least"),
    [
        ("Hong Kong", "transit", 0.55),
        ("Houston", "car", 0.85),
        ("New York", "transit", 0.12),
        ("Hanoi", "motorcycle", 0.5),
        ("Amsterdam", "bike", 0.15),
    ],
)
def test_a_city_has_its_own_modes(place, mode, least):
    assert summaries.mode_shares(wm.generate(place, people=1500, days=1))[mode] > least


@given(st.floats(0, 0.45), st.floats(0, 0.5))
def test_given_shares_are_met(walk, car):
    run = wm.generate("Suva", people=2500, days=3, mode_shares={"walk": walk, "Car": car})
    assert summaries.mode_shares(run)[["walk", "car"]].tolist() == pytest.approx([walk, car], abs=0.03)
    assert run.inputs["modes"].status == "supplied"


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        ("tram=0.2", "no mode 'tram'"),
        ("walk=30", "between 0 and 1"),
        ("walk=70%,car=0.7", "add up to 140%"),
        ("walk=x", "not like"),
        ("walk=1", "of trips can be by walk"),
    ],
)
def test_shares_that_cannot_hold_are_refused(command, tmp_path, shares, cause):
    status, _, error = command(
        "generate", "Nairobi", "--people", 900, "--mode-shares", shares, "--out", tmp_path / "run"
    )
    assert (status, cause in error) == (2, True)


def test_emissions_follow_the_modes():
    driven, ridden = (wm.generate("Suva", people=500, mode_shares={mode: 1}) for mode in ("car", "transit"))
    tonnes = [wm.emissions(run).summary["Tonnes of CO2 a weekday"] for run in (driven, ridden)]
    assert tonnes[0] > 3 * tonnes[1]
    assert wm.emissions(ridden).tables["half_hours"].query("vehicle == 'taxi'").vehicle_km.sum() == 0


def test_exports_carry_the_modes_and_times(town, tmp_path):
    trips = flows.trips(town.stays)
    exported = pd.read_csv(
        wm.export(town, "trackintel", tmp_path / "out") / "trips.csv", parse_dates=["started_at", "finished_at"]
    )
    assert exported["mode"].tolist() == trips["mode"].tolist()
    minutes = (exported.finished_at - exported.started_at).dt.total_seconds() / 60
    assert np.isclose(minutes, trips.travel_min.astype(float), atol=0.1).mean() > 0.97
    drivers = trips[(trips["mode"] == "car") & (town.people.age.to_numpy()[trips.person] >= 20)]
    days = wm.export(town, "sumo", tmp_path / "sumo").glob("*.xml")
    assert sum(day.read_text().count("<trip ") for day in days) == len(drivers)
