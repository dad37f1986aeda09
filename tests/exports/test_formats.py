import copy
import json
import zipfile
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

import worldmove_core as wm
from worldmove_core.exports.formats import TOOLS
from worldmove_core.exports.tables import TABLES


@pytest.fixture
def exported(town, tmp_path):
    return lambda name, zones=None: wm.export(town, name, tmp_path / name, zones)


@pytest.mark.parametrize("zones", [None, "h3:7"])
@pytest.mark.parametrize(
    ("kind", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet), ("gpkg", gpd.read_file)]
)
def test_tables_add_up(town, exported, kind, read, zones):
    folder = exported(kind, zones)
    total = town.cells.population.sum()
    tables = {name: read(folder / f"{name}.{kind}") for name in TABLES}
    assert tables["presence"].groupby(["day", "slot"]).people.sum().tolist() == pytest.approx([total] * 336)
    assert np.allclose(tables["time-share"].groupby("home").share.sum(), 1)
    assert tables["cells"].population.sum() == pytest.approx(total)
    assert tables["od"].commuters.sum() == town.od.commuters.sum()
    assert tables["od-by-period"].query("day_type == 'weekday'").trips.sum() == pytest.approx(
        tables["trips"].query("day < 5").weight.sum() / 5
    )
    assert pd.Timestamp(tables["stays"].start_time[0]) == pd.Timestamp("2025-01-06T00:00Z")
    assert "population: estimated" in (folder / "README.md").read_text()


def test_times_are_local(tmp_path):
    path = wm.export(wm.generate("Kathmandu", people=3, days=1), "stays.csv", tmp_path / "stays.csv")
    assert pd.read_csv(path).start_time[0] == "2025-01-06T00:00:00+05:45"


def test_a_geopackages_times_are_times(tmp_path):
    path = wm.export(wm.generate("Kathmandu", people=3, days=1), "stays.gpkg", tmp_path / "stays.gpkg")
    assert gpd.read_file(path).start_time[0] == pd.Timestamp("2025-01-06T00:00:00+05:45")


@pytest.mark.parametrize("table", ["stays", "trips", "people", "cells"])
def test_a_geopackage_holds_what_parquet_does_where_it_belongs(town, exported, table):
    layer = gpd.read_file(path := exported(f"{table}.gpkg"))
    plain = pd.read_parquet(exported(f"{table}.parquet")).select_dtypes(exclude="datetimetz")
    assert layer[plain.columns].convert_dtypes().to_csv() == plain.convert_dtypes().to_csv()
    cells = town.cells.iloc[layer[(TABLES[table].places or ["cell"])[0]]]
    assert shapely.dwithin(layer.geometry.to_numpy(), shapely.points(cells[["lon", "lat"]]), 0.02).all()
    about = pyogrio.read_info(path)
    assert (about["crs"], json.loads(about["dataset_metadata"]["worldmove"])) == ("EPSG:4326", town.info)
    assert shapely.box(*about["total_bounds"]).buffer(0.02).covers(shapely.box(*layer.total_bounds))


def test_own_zones_and_their_names_stay_text(town, exported, tmp_path):
    gpd.GeoDataFrame({"name": ["=1+1"]}, geometry=[shapely.box(-22.1, 64.0, -21.88, 64.2)], crs=4326).to_file(
        path := tmp_path / "z.gpkg"
    )
    cells = pd.read_csv(exported("cells.csv", path))
    assert cells.zone.tolist() == ["'=1+1", "outside"]
    assert cells.population.sum() == pytest.approx(town.cells.population.sum())


@pytest.mark.parametrize("name", TOOLS)
def test_every_format_copes_with_one_person_at_home(name, tmp_path):
    run = wm.generate((179.9, -16.9, -179.85, -16.7), people=1, days=1, stay_home=1)
    assert {"README.md", "provenance.json"} < set(
        zipfile.ZipFile(wm.export(run, name, tmp_path / "out.zip")).namelist()
    )


def test_worldmove_layouts_and_back(town, exported, tmp_path):
    folder = exported("worldmove")
    paper = exported("worldmove-paper")
    pop, poi, traj = (np.load(next((folder / name).iterdir())) for name in ("pop", "poi", "traj"))
    grid = json.loads(next((folder / "grid").iterdir()).read_text())
    assert (poi.shape, traj.shape, traj.dtype, len(grid)) == ((*pop.shape, 34), (2800, 48), np.int64, pop.size)
    assert grid[str(traj[0, 0])] == town.stays[["lon", "lat"]].iloc[0].tolist()
    assert grid["0"][1] > grid[str(pop.size - 1)][1]
    assert len(json.loads((paper / "trajectories.json").read_text())["399"]) == 336
    assert np.load(paper / "od.npy").sum() == town.od.commuters.sum()
    back = wm.open_published(wm.export(town, "worldmove", tmp_path / "city.zip"))
    assert (back.info["people"], back.info["population"]) == (2800, round(town.cells.population.sum()))


def test_a_city_from_worldmoves_site_opens(data, tmp_path):
    with zipfile.ZipFile(tmp_path / "nairobi.zip", "w") as archive:
        for file in (data / "samples" / "worldmove_nairobi").iterdir():
            archive.write(file, file.name)
    city = wm.open_published(tmp_path / "nairobi.zip")
    assert (city.info["population"], city.inputs["pois"].status) == (20_754_780, "absent")
    assert len(wm.generate(city, people=50).people) == 50


def test_trackintel(exported):
    import trackintel

    folder = exported("trackintel")
    stays = trackintel.io.read_staypoints_csv(folder / "staypoints.csv", index_col="id", crs="EPSG:4326")
    trips = trackintel.io.read_trips_csv(folder / "trips.csv", index_col="id")
    assert len(trips) == len(stays) - 400
    assert (stays.finished_at > stays.started_at).all()
    assert (trips.started_at.to_numpy() == stays.finished_at[trips.origin_staypoint_id].to_numpy()).all()


def test_movingpandas(exported):
    import movingpandas

    points = pd.read_csv(exported("movingpandas") / "points.csv").query("person < 20")
    assert len(movingpandas.TrajectoryCollection(points, "person", t="t", x="lon", y="lat", crs="EPSG:4326")) == 20


def test_scikit_mobility(exported):
    folder = exported("skmob")
    tiles = gpd.read_file(folder / "tessellation.geojson").tile_ID
    assert pd.read_csv(folder / "trajectories.csv").columns[:4].tolist() == ["uid", "lat", "lng", "datetime"]
    assert pd.read_csv(folder / "flows.csv", dtype=str).origin.isin(tiles).all()


def test_flowmap(exported):
    flows = pd.read_csv((folder := exported("flowmap")) / "flows.csv")
    assert flows.dest.isin(pd.read_csv(folder / "locations.csv").id).all()
    assert flows.time.str.fullmatch(r"2025-01-\d\d \d\d:00").all()


def test_kepler(exported):
    features = json.loads((exported("kepler") / "trips.geojson").read_text())["features"]
    assert len(features) == 400
    for line in (feature["geometry"]["coordinates"] for feature in features):
        assert len(line) >= 3
        assert isinstance(line[1][3], int)
        assert (np.diff(line, axis=0)[:, 3] > 0).all()


def test_omx(town, exported):
    import openmatrix

    with openmatrix.open_file(str(exported("omx") / "od.omx")) as file:
        assert tuple(file.shape()) == (len(town.cells),) * 2
        assert np.array(file["commuters"]).sum() == town.od.commuters.sum()
        assert len(file.mapping("zone")) == len(town.cells)


def test_the_largest_city_fits_in_omx(tmp_path):
    import h5py

    run = wm.generate("Tokyo", people=100, days=1)
    with h5py.File(wm.export(run, "omx", tmp_path / "out") / "od.omx") as file:
        assert file["data/commuters"][5000].sum() == run.od.commuters[run.od.origin == 5000].sum() > 0


def test_matsim(town, exported):
    import matsim

    folder = exported("matsim")
    plans = [(person, copy.deepcopy(plan)) for person, plan in matsim.plan_reader(str(folder / "plans.xml.gz"))]
    limit = ElementTree.parse(folder / "config.xml").find("module[@name='travelTimeCalculator']/param[@name='maxTime']")
    assert int(limit.get("value")) > 7 * 86_400
    assert len(plans) == 400
    for _, plan in plans:
        assert [step.tag for step in plan] == ["activity", "leg"] * (len(plan) // 2) + ["activity"]
        assert len({(step.get("x"), step.get("y")) for step in plan if step.get("type") == "home"}) <= 1
    assert 400_000 < float(plans[0][1][0].get("x")) < 500_000


def test_sumo_trips_are_sorted_and_spread(exported):
    departures = [int(trip.get("depart")) for trip in ElementTree.parse(exported("sumo") / "day1.trips.xml").getroot()]
    assert departures == sorted(departures)
    assert len(set(departures)) > 0.9 * len(departures) > 200
