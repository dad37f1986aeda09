import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.analysis.regions import regions_of

BOX = (36.78, -1.32, 36.82, -1.28)


@pytest.fixture(scope="module")
def run(_isolated):
    return wm.generate(BOX, people=3000, days=1, surroundings=False)


def blocks(path, side, **columns):
    step = 0.04 / side
    corners = BOX[:2] + step * np.indices((side, side)).reshape(2, -1).T
    shapes = shapely.box(*corners.T, *(corners + step).T)
    gpd.GeoDataFrame(columns or {"zone": range(len(shapes))}, geometry=shapes, crs=4326).to_file(path)
    return path


@given(st.integers(1, 14))
def test_every_zone_gets_its_people_however_small(run, tmp_path_factory, side):
    regions = regions_of(run, blocks(tmp_path_factory.mktemp("zones") / "z.geojson", side))
    people = regions.total(run.cells.population)
    assert (len(regions), people.sum()) == (side**2, pytest.approx(run.cells.population.sum()))
    assert regions.total(run.cells.area_km2) == pytest.approx(run.cells.area_km2.sum() / side**2, rel=0.01)
    drawn = np.bincount(regions.of(run.people.home, run.people.person), run.weights, len(regions))
    assert np.abs(drawn - people).sum() < 0.25 * people.sum()


def test_a_persons_home_is_in_one_zone_in_every_table(run, tmp_path):
    folder = wm.export(run, "csv", tmp_path / "out", blocks(tmp_path / "z.geojson", 12))
    people, stays, od = (pd.read_csv(folder / f"{name}.csv") for name in ("people", "stays", "od"))
    at_home = stays.query("activity == 'home'")
    assert (at_home.zone == people.home[at_home.person].to_numpy()).all()
    assert (od.origin.nunique(), od.commuters.sum()) == (144, run.od.commuters.sum())
    assert "shared by area among 144 zones" in (folder / "README.md").read_text()


def test_zones_keep_their_ids_and_names(run, tmp_path, command):
    path = blocks(
        tmp_path / "z.gpkg", 2, OBJECTID=range(4), GEOID=["01", "02", "03", "04"], NAME=["A", "A", "-1+1", "São"]
    )
    _, out, _ = command("export", run.folder, "--format", "csv", "--zones", path, "--out", tmp_path / "out")
    cells, od = (pd.read_csv(tmp_path / "out" / f"{name}.csv", dtype=str) for name in ("cells", "od"))
    assert dict(zip(cells.zone, cells["name"], strict=True)) == {"01": "A", "02": "A", "03": "'-1+1", "04": "São"}
    assert set(od.destination_name[od.destination == "04"]) == {"São"}
    assert "GEOID as zone, NAME as name" in out


def test_equal_values_of_a_chosen_column_make_one_zone(run, tmp_path):
    path = blocks(tmp_path / "z.gpkg", 2, side_of=["west", "west", "east", "east"])
    cells = pd.read_csv(wm.export(run, "cells.csv", tmp_path / "c.csv", path, columns={"zone": "side_of"}))
    assert (cells.zone.tolist(), cells.area_km2[0]) == (["west", "east"], pytest.approx(cells.area_km2[1], rel=0.01))


def test_exposure_lists_every_zone_and_takes_the_only_numbers(run, tmp_path):
    layer = blocks(tmp_path / "air.gpkg", 2, OBJECTID=range(4), no2=[10, 10, 30, 30], Shape_Area=[1.5] * 4)
    found = wm.exposure(run, layer, zones=blocks(tmp_path / "z.geojson", 40))
    homes = found.tables["homes"]
    assert (len(homes), homes.people.sum()) == (1600, pytest.approx(run.info["population"], abs=1))
    assert (homes.at_home.min(), homes.at_home.max()) == pytest.approx((10, 30))
    assert homes.along_week.between(9.99, 30.01).all()
    assert "the mean of no2" in found.assumptions[0]


def test_exposure_asks_which_of_several_numbers(run, tmp_path, command):
    layer = blocks(tmp_path / "air.gpkg", 1, no2=[10], pm25=[4])
    with pytest.raises(wm.InputError, match="no2, pm25"):
        wm.exposure(run, layer)
    assert wm.exposure(run, layer, "").summary["Mean at home"] > 50  # their cover
    out = command("analyse", "exposure", run.folder, "--layer", layer, "--layer", "air", "--columns", "value=pm25")[1]
    assert "Mean at home: 4" in out
