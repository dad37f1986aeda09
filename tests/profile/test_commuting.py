import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.places.barriers import Barriers
from worldmove_core.places.borders import countries_at
from worldmove_core.places.countries import countries
from worldmove_core.places.projection import LocalProjection
from worldmove_core.profile.cells import km_between
from worldmove_core.run.flows import trips


def km_from(cells, lon, lat):
    return (np.hypot((cells.lon - lon) * np.cos(np.radians(lat)), cells.lat - lat) * 111.2).to_numpy()


def crossings(run):
    """The share of commuters, and of each purpose's trips, that change country."""
    country = countries_at(run.cells[["lon", "lat"]].to_numpy())
    moves = trips(run.stays)
    commuters = np.average(country[run.od.origin] != country[run.od.destination], weights=run.od.commuters)
    crossed = moves.assign(crossed=country[moves.origin] != country[moves.destination])
    return commuters, crossed.groupby("purpose").crossed.mean()


@pytest.mark.parametrize(
    "box", [(-117.25, 32.4, -116.8, 32.8), (15.15, -4.5, 15.45, -4.15)], ids=["Tijuana", "Kinshasa"]
)
def test_few_trips_of_any_purpose_cross_a_closed_border(box):
    commuters, by_purpose = crossings(wm.generate(box, people=5000, days=3))
    assert commuters < 0.002
    assert (by_purpose < 0.003).all()


def test_an_open_border_is_crossed():
    commuters, by_purpose = crossings(wm.generate((7.45, 47.47, 7.75, 47.65), people=3000, days=3))  # Basel
    assert commuters > 0.1
    assert (by_purpose > 0.02).all()


def test_an_island_is_one_country_with_its_shore():
    assert set(countries_at(wm.make_profile("Fort-de-France").cells[["lon", "lat"]].to_numpy())) == {"MQ"}


@pytest.mark.parametrize(
    ("one", "other", "least", "most"),
    [
        ((-73.98, 40.75), (-74.04, 40.75), 1.5, 5),  # over the Hudson
        ((126.98, 37.55), (126.98, 37.48), 0.5, 3),  # over the Han
        ((-122.42, 37.76), (-122.25, 37.77), 8, 40),  # over San Francisco Bay
        ((36.75, -1.3), (36.9, -1.25), 0, 0),  # across Nairobi
    ],
)
def test_water_costs_its_detour(one, other, least, most):
    projection = LocalProjection(*one)
    xy = np.vstack([projection.to_km(np.array([one, other])), np.mgrid[-25:25, -25:25].reshape(2, -1).T + 0.5])
    barriers = Barriers.among(projection, xy)
    assert least <= barriers.between(np.array(0), np.array(1))[0] <= most
    assert np.allclose(barriers.detour_km, barriers.detour_km.T, atol=1e-3)


def test_a_strait_is_seldom_crossed():
    run = wm.generate((15.5, 38.05, 15.75, 38.3), people=4000, days=3, surroundings=False)  # Messina and Reggio
    sicily = (run.cells.lon < 15.6 + (run.cells.lat - 38.2).clip(lower=0) * 1.1).to_numpy()
    moves = trips(run.stays)
    assert np.average(sicily[run.od.origin] != sicily[run.od.destination], weights=run.od.commuters) < 0.12
    assert (sicily[moves.origin] != sicily[moves.destination]).mean() < 0.06


def test_each_town_of_a_country_has_its_own_jobs():
    rwanda = wm.make_profile("Rwanda")
    cells = rwanda.cells
    od = rwanda.od
    assert np.average(km_between(rwanda.cells, od), weights=od.commuters) < 8
    from_kigali = km_from(cells, 30.06, -1.95)
    assert od.commuters[(from_kigali[od.origin] > 100) & (from_kigali[od.destination] < 15)].sum() < 100
    for lon, lat in [(29.74, -2.6), (29.63, -1.5), (29.26, -1.7)]:  # Butare, Musanze, Gisenyi
        town = km_from(cells, lon, lat) < 2.5
        assert cells.jobs[town].sum() > 1.2 * od.commuters[town[od.origin]].sum()


@pytest.mark.parametrize(("lon", "lat"), [(30.06, -1.95), (-1.55, 47.22), (-89.65, 39.8)])
def test_commutes_do_not_lengthen_with_the_drawing(lon, lat):
    means = []
    for reach in (0.2, 0.7):
        profile = wm.make_profile((lon - reach, lat - reach, lon + reach, lat + reach))
        central = km_from(profile.cells, lon, lat)[profile.od.origin] < 6
        means.append(np.average(km_between(profile.cells, profile.od), weights=profile.od.commuters * central))
    assert means[1] == pytest.approx(means[0], rel=0.15)


def test_commuters_come_into_a_town_from_beyond_its_outline():
    profile = wm.make_profile("Oxford")
    inside = profile.cells.inside.to_numpy()
    od = profile.od
    arriving, leaving = (
        od.commuters[inside[a] & ~inside[b]].sum()
        for a, b in ([od.destination, od.origin], [od.origin, od.destination])
    )
    assert arriving > max(leaving, 0.1 * profile.cells.jobs[inside].sum())
    assert wm.make_profile("Oxford", surroundings=False).cells.inside.all()


def test_the_surroundings_stop_at_a_closed_border():
    cells = wm.make_profile("Brazzaville").cells
    assert (
        cells.population[countries_at(cells[["lon", "lat"]].to_numpy()) != "CG"].sum() < 0.01 * cells.population.sum()
    )


@pytest.mark.parametrize("city", ["Herat", "Nantes", "Doha"])
def test_how_many_work_follows_the_country(city):
    run = wm.generate(city, people=3000, days=1)
    employed = countries()[run.info["place"]["country_code"]].employed
    assert np.average(run.people.work.notna(), weights=run.weights) == pytest.approx(employed, abs=0.01)


@given(st.sampled_from([None, 0, 0.1, 0.6, 1]), st.sampled_from([None, 0, 0.4]), st.sampled_from(["Suva", "Oxford"]))
def test_flows_workplaces_and_trips_agree(commute, stay_home, place):
    stay_home = None if commute == 1 else stay_home
    run = wm.generate(place, people=4000, days=1, commute=commute, stay_home=stay_home)
    workers = run.people.dropna(subset="work")
    everyone = run.cells.population.sum()
    assert run.od.commuters.sum() / everyone == pytest.approx(workers.weight.sum() / everyone, abs=0.01)
    assert (run.cells.jobs == np.bincount(run.od.destination, run.od.commuters, len(run.cells))).all()
    assert set(zip(workers.home, workers.work, strict=True)) <= set(zip(run.od.origin, run.od.destination, strict=True))
    went = run.stays.person[run.stays.activity == "work"].unique()
    assert run.weights[went].sum() / everyone == pytest.approx(run.info["level"]["commute"], abs=0.03)


def test_a_run_in_which_nobody_commutes_has_no_flows(tmp_path):
    run = wm.generate("Suva", people=200, commute=0)
    assert (len(run.od), run.cells.jobs.sum(), run.people.work.count()) == (0, 0, 0)
    for name in ("csv", "gpkg", "skmob", "omx", "worldmove-paper"):
        assert wm.export(run, name, tmp_path / f"{name}.zip").stat().st_size
    with pytest.raises(wm.InputError, match="Nobody in Suva has a workplace"):
        wm.generate(run, commute=0.3)


def test_supplied_flows_set_how_many_work_unless_they_are_a_sample(tmp_path):
    box = (36.78, -1.32, 36.86, -1.25)
    path = tmp_path / "od.csv"
    (tmp_path / "zones.geojson").write_text(
        json.dumps({"type": "Feature", "id": "A", "geometry": shapely.box(*box).__geo_interface__})
    )
    people = wm.make_profile(box).info["population"]
    for commuters, expected in ((round(0.3 * people), 0.3), (50, countries()["KE"].employed)):
        path.write_text(f"origin,destination,count\nA,A,{commuters}")
        run = wm.generate(box, od=path, people=2000, days=1)
        assert run.od.commuters.sum() / people == pytest.approx(expected, abs=0.001)
        assert run.people.work.notna().mean() == pytest.approx(expected, abs=0.01)
