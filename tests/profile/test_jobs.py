import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.places import catalogue, land
from worldmove_core.sources import centres

BOX = (36.78, -1.32, 36.86, -1.25)
WEST = shapely.box(36.78, -1.32, 36.82, -1.25)
EAST = shapely.box(36.82, -1.32, 36.86, -1.25)


def km_from(cells, lon, lat):
    return np.hypot((cells.lon - lon) * np.cos(np.radians(lat)), cells.lat - lat) * 111.2


def write_zones(path, shapes, **columns):
    gpd.GeoDataFrame(columns, geometry=shapes, crs=4326).to_file(path)
    return path


def share_east(profile):
    return profile.cells.jobs[profile.cells.lon > 36.82].sum() / profile.cells.jobs.sum()


def test_the_table_covers_every_city_of_a_million_and_is_sound():
    table = centres.labelled()
    large = {city.id for city in wm.search() if city.population >= 1e6 and not city.part_of}
    assert large <= set(table.city)
    assert set(table.kind) == set(centres.KINDS)
    assert (table.jobs > 0).all()
    assert table.radius_km.between(0.3, 5).all()
    outlines = shapely.from_wkb([catalogue.outline_wkb(city) for city in table.city])
    assert shapely.contains_xy(outlines, table.lon, table.lat).all()


@pytest.mark.parametrize(
    ("city", "lon", "lat"),
    [
        ("New York", -73.98, 40.756),  # Midtown
        ("Beijing", 116.46, 39.91),  # Guomao, 6 km from the Forbidden City
        ("London", -0.09, 51.514),  # the City
        ("Lagos", 3.39, 6.455),  # Lagos Island
        ("Brasília", -47.88, -15.795),  # the Plano Piloto
        ("Ghent", 3.722, 51.05),  # which the table lacks
    ],
)
def test_the_largest_job_cell_is_downtown(city, lon, lat):
    cells = wm.make_profile(city).cells
    assert km_from(cells, lon, lat)[cells.jobs.idxmax()] < 1.5


def test_la_defense_imports_workers():
    paris = wm.make_profile("Paris")
    there = (km_from(paris.cells, 2.238, 48.892) < 1.2).to_numpy()
    assert paris.cells.jobs[there].sum() > 4 * paris.od.commuters[there[paris.od.origin]].sum()
    assert paris.inputs["jobs"].status == "estimated"
    assert "Model-labelled" in paris.inputs["jobs"].source


def test_no_job_lies_on_water():
    profile = wm.make_profile((-74.1, 40.6, -73.9, 40.85), surroundings=False)
    cells = profile.cells[profile.cells.jobs > 0]
    shores = shapely.union_all(land.polygons(profile.boundary.shape.bounds))
    assert shapely.dwithin(shores, shapely.points(cells[["lon", "lat"]]), 0.005).all()


def test_shops_and_leisure_follow_the_centres():
    run = wm.generate("Nairobi", people=4000)
    downtown = (km_from(run.cells, 36.825, -1.285) < 2).to_numpy()
    visits = run.stays.query("activity in ['shop', 'leisure']")
    assert downtown[visits.cell].mean() > 2 * downtown[run.people.home].mean()


@given(st.floats(0.1, 0.9), st.sampled_from([1, 1e3, 1e7]))
def test_zones_decide_where_the_jobs_are_whatever_their_total(tmp_path_factory, east, total):
    path = tmp_path_factory.mktemp("jobs") / "jobs.geojson"
    zones = write_zones(path, [WEST, EAST], jobs=[(1 - east) * total, east * total])
    profile = wm.make_profile(BOX, jobs=zones, surroundings=False)
    assert share_east(profile) == pytest.approx(east, abs=0.05)
    assert profile.cells.jobs.sum() == pytest.approx(wm.make_profile(BOX, surroundings=False).cells.jobs.sum(), abs=1)
    assert (profile.inputs["jobs"].status, "scaled by" in profile.inputs["jobs"].note) == ("supplied", True)


def test_a_raster_of_jobs_on_the_command_line(command, raster, tmp_path):
    box = f"--bbox={','.join(map(str, BOX))}"
    assert command("profile", box, "--island", "--jobs", raster([[1000, 9000]], BOX), "--out", tmp_path / "p")[0] == 0
    assert share_east(wm.Run(tmp_path / "p")) == pytest.approx(0.9, abs=0.03)


def test_a_few_employers_keep_their_counts_and_the_model_places_the_rest(tmp_path):
    (path := tmp_path / "employers.csv").write_text("Name;Lon;Lat;Jobs\nMill;36,95;-1,25;30000\n")
    before = wm.make_profile("Nairobi")
    after = wm.make_profile("Nairobi", jobs=path)
    mill = km_from(after.cells, 36.95, -1.25).idxmin()
    assert after.cells.jobs[mill] == pytest.approx(30_000, rel=0.01)
    assert after.cells.jobs.drop(mill).to_numpy() == pytest.approx(before.cells.jobs.drop(mill), rel=0.05, abs=60)
    assert "the rest are estimated" in after.inputs["jobs"].note


def test_a_register_of_points_holds_all_the_jobs(tmp_path):
    pd.DataFrame({"lon": [36.8, 36.84], "lat": -1.28, "employees": [1e5, 3e5]}).to_csv(path := tmp_path / "j.csv")
    jobs = wm.make_profile(BOX, jobs=path, surroundings=False).cells.jobs
    assert (jobs.nlargest(2) / jobs.sum()).tolist() == pytest.approx([0.75, 0.25], abs=0.01)


def test_a_jobs_column_beside_the_population_is_used(tmp_path):
    zones = write_zones(tmp_path / "zones.geojson", [WEST, EAST], population=[90_000, 10_000], jobs=[4000, 36_000])
    profile = wm.make_profile(BOX, population=zones, surroundings=False)
    assert share_east(profile) == pytest.approx(0.9, abs=0.04)
    assert profile.inputs["jobs"].source == "File zones.geojson, column jobs"


def test_a_users_jobs_on_water_go_ashore(tmp_path):
    (path := tmp_path / "pier.csv").write_text("lon,lat,jobs\n-17.44,14.62,20000\n")
    cells = wm.make_profile((-17.55, 14.6, -17.3, 14.8), jobs=path, surroundings=False).cells
    assert cells.lat[(cells.jobs - 20_000).abs() < 200].between(14.64, 14.68).any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lon,lat,staff,floors\n36.8,-1.3,5,2", "no column named jobs"),
        ("lon,lat,jobs\n-1.3,36.8,5", "no job in"),
        ("lon,lat,jobs\n36.8,-1.3,-5", "not a count"),
    ],
)
def test_a_bad_file_of_jobs_is_refused(tmp_path, text, cause):
    (path := tmp_path / "jobs.csv").write_text(text)
    with pytest.raises(wm.InputError, match=cause):
        wm.make_profile(BOX, jobs=path)


def test_the_flows_of_melbourne_which_no_fit_saw(data, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(data.parent / "tools")
    import score_flows

    for areas in (["Greater Melbourne"], ["Greater Melbourne", "Around Melbourne"]):
        zones, truth = score_flows.read_truth(data / "commuting" / "australia", areas)
        profile = wm.make_profile(score_flows.boundary(zones))
        figures = score_flows.compare(score_flows.read_run(profile.folder, zones), truth, zones)
        assert figures["cpc"] > 0.68
        assert 0.17 < figures["top_jobs"] < 0.23
        assert figures["mean_km"] == pytest.approx(figures["true_mean_km"], rel=0.15)
