"""A user's file decides the part of an area that it covers, and the model the rest."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm

BOX = (36.7, -1.35, 36.94, -1.23)
STRIPS = [shapely.box(36.7 + 0.04 * n, -1.35, 36.74 + 0.04 * n, -1.23) for n in range(6)]


def write(path, shapes, **columns):
    gpd.GeoDataFrame(columns, geometry=shapes, crs=4326).to_file(path)
    return path


def flows_file(folder, rows):
    pd.DataFrame(rows, columns=["origin", "destination", "count"]).to_csv(folder / "od.csv", index=False)
    return {"od": folder / "od.csv", "zones": write(folder / "strips.geojson", STRIPS, zone=list("ABCDEF"))}


def by_strip(run, zones, out):
    table = pd.read_csv(wm.export(run, "od.csv", out, zones))
    return table.set_index(["origin", "destination"]).commuters


@pytest.mark.parametrize("form", ["zones", "blank count", "raster", "no-data", "points"])
def test_a_population_of_half_the_area_leaves_the_other_half_its_people(tmp_path, raster, form):
    lon, lat = np.meshgrid(np.arange(36.7025, 36.82, 0.005), np.arange(-1.3475, -1.23, 0.005))
    pd.DataFrame({"lon": lon.ravel(), "lat": lat.ravel(), "pop": 3000 / lon.size}).to_csv(tmp_path / "points.csv")
    path = {
        "zones": write(tmp_path / "a.geojson", STRIPS[:3], population=[1000] * 3),
        "blank count": write(tmp_path / "b.geojson", STRIPS, population=["1000"] * 3 + ["n/a"] * 3),
        "raster": raster([[3000]], (36.7, -1.35, 36.82, -1.23)),
        "no-data": raster([[3000, np.nan]], BOX, name="half.tif"),
        "points": tmp_path / "points.csv",
    }[form]
    usual, run = (wm.make_profile(BOX, population=file, surroundings=False) for file in (None, path))
    east, west = (
        run.cells[side].set_index(["lon", "lat"]).population for side in (run.cells.lon > 36.835, run.cells.lon < 36.81)
    )
    assert east.tolist() == pytest.approx(usual.cells.set_index(["lon", "lat"]).population[east.index].tolist())
    assert 2500 < west.sum() <= 3000
    assert "of its residents; the rest are estimated" in run.inputs["population"].note


def test_zones_that_follow_a_coast_gain_nobody_from_the_sea(tmp_path):
    from worldmove_core.places import land

    box = (-17.55, 14.62, -17.42, 14.8)
    shore = shapely.union_all(land.polygons(box)) & shapely.box(*box)
    run = wm.make_profile(box, population=write(tmp_path / "z.gpkg", [shore], population=[50_000]), surroundings=False)
    assert run.info["population"] == pytest.approx(50_000, rel=0.002)


def test_flows_of_a_part_leave_the_rest_to_the_model(tmp_path):
    files = flows_file(tmp_path, [("A", "B", 700), ("B", "A", 300), ("A", "A", 5000)])
    usual = wm.make_profile(BOX)
    run = wm.make_profile(BOX, **files)
    before, after = (by_strip(some, files["zones"], tmp_path / f"{n}.csv") for n, some in enumerate((usual, run)))
    assert [after["A", "B"], after["B", "A"], after["A", "A"]] == pytest.approx([700, 300, 5000])
    assert after["E", "D"] == pytest.approx(before["E", "D"], rel=0.3)
    far = usual.cells.index[usual.cells.lon > 36.8]
    assert run.od.commuters[run.od.origin.isin(far)].sum() == usual.od.commuters[usual.od.origin.isin(far)].sum()
    assert run.inputs["od"].share == pytest.approx(6000 / run.od.commuters.sum(), abs=1e-4)
    assert str(run.inputs["od"]).startswith("partly supplied")


def test_flows_to_one_workplace_do_not_become_everyones(tmp_path):
    points = [(36.705 + 0.02 * x, -1.34 + 0.03 * y, 36.75, -1.3, 10) for x in range(12) for y in range(4)]
    pd.DataFrame(points, columns=["home_lon", "home_lat", "work_lon", "work_lat", "n"]).to_csv(
        path := tmp_path / "od.csv"
    )
    cells = wm.make_profile(BOX, od=path).cells
    assert cells.jobs.max() < 0.1 * cells.jobs.sum()


@given(st.lists(st.tuples(*[st.sampled_from("ABCDEF")] * 2, st.sampled_from([1, 900, 3e6])), min_size=1, max_size=8))
def test_homes_follow_the_population_whatever_the_flows(tmp_path_factory, rows):
    run = wm.generate(BOX, **flows_file(tmp_path_factory.mktemp("od"), rows), surroundings=False, people=3000, days=1)
    homes = np.bincount(run.people.home, run.people.weight, len(run.cells))
    assert np.abs(homes - run.cells.population).max() < 1.1 * run.weights.max()
    assert run.people.weight[run.people.work.notna()].sum() == pytest.approx(run.od.commuters.sum(), rel=0.05, abs=2e4)


def test_a_zone_that_the_area_cuts_gives_only_its_share(tmp_path):
    files = flows_file(tmp_path, [(a, b, 10_000) for a in "ABCDEF" for b in "ABCDEF"])
    part = wm.make_profile((36.7, -1.35, 36.94, -1.29), surroundings=False, **files)
    assert 0.1 < part.od.commuters.sum() / 360_000 < 0.5
    assert "outside the area" in part.inputs["od"].note


def test_a_row_number_is_not_taken_for_the_zones_id(tmp_path):
    (tmp_path / "od.csv").write_text("from,to,flow\n1,2,900\n2,1,50\n")
    files = {"od": tmp_path / "od.csv", "zones": write(tmp_path / "z.geojson", STRIPS[:2], FID_1=[1, 2], TAZ=[2, 1])}
    with pytest.raises(wm.InputError, match="FID_1, TAZ"):
        wm.make_profile(BOX, **files)
    run = wm.make_profile(shapely.union_all(STRIPS[:2]), **files, columns={"zone": "TAZ"})
    assert run.cells.jobs[run.cells.lon < 36.74].sum() == pytest.approx(900)


def test_census_flows_of_leeds_on_the_whole_city(data):
    run = wm.generate("Leeds", od=data / "commuting" / "leeds" / "flows.parquet", people=20_000, days=1)
    zones = gpd.read_parquet(data / "commuting" / "leeds" / "zones.parquet").union_all()
    covered = shapely.contains_xy(zones, run.cells[["lon", "lat"]])[run.people.home]
    assert run.people.work.notna().groupby(covered).mean().between(0.35, 0.6).tolist() == [True, True]


def test_pois_of_one_district_steer_only_that_district(tmp_path):
    corners = [(36.72, -1.33), (36.76, -1.33), (36.72, -1.29), (36.76, -1.29)]
    pd.DataFrame(corners + corners[:1] * 300, columns=["lon", "lat"]).assign(category="office").to_csv(
        tmp_path / "p.csv"
    )
    usual = wm.make_profile(BOX)
    run = wm.make_profile(BOX, pois=tmp_path / "p.csv")
    mapped = run.cells.mapped
    assert 15 < mapped.sum() < 60
    assert run.cells.jobs[mapped].sum() == pytest.approx(usual.cells.jobs[mapped].sum(), rel=0.05)
    assert (run.cells.jobs / usual.cells.jobs)[run.cells.poi_office.idxmax()] > 1.05
    assert "steer travel only there" in run.inputs["pois"].note
