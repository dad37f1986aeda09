import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.countries import countries
from worldmove_core.places.grid import cover
from worldmove_core.profile.cells import features
from worldmove_core.sources import tags
from worldmove_core.sources.categories import POI_CATEGORIES
from worldmove_core.sources.estimate import estimate
from worldmove_core.sources.overlap import sum_over
from worldmove_core.sources.raster import service_counts

BOX = (36.78, -1.32, 36.86, -1.25)


def test_a_profile_has_the_papers_features_and_conserves_commuters():
    profile = wm.make_profile("Nairobi")
    assert features(profile.cells).shape == (len(profile.cells), 38)
    assert 3.5e6 < profile.info["population"] < 8e6
    outflow = np.bincount(profile.od.origin, profile.od.commuters, len(profile.cells))
    assert np.abs(outflow - countries()["KE"].employed * profile.cells.population).max() <= 1.01
    assert (profile.inputs["population"].status, profile.inputs["pois"].status) == ("estimated", "absent")


def test_a_megacity_has_sparse_flows_and_a_centre():
    tokyo = wm.make_profile("Tokyo")
    assert len(tokyo.od) < 0.05 * len(tokyo.cells) ** 2
    middle = tokyo.cells[np.hypot(tokyo.cells.lon - 139.72, tokyo.cells.lat - 35.68) < 0.07]
    assert middle.jobs.sum() > 1.8 * countries()["JP"].employed * middle.population.sum()


@given(st.sampled_from([(36.8, -1.3), (18.95, 69.65), (-74, 40.7), (179.95, -16.8)]), st.sampled_from(["square", "h3"]))
def test_cells_hold_the_bundled_rasters_people(corner, kind):
    west, south = corner
    boundary = Boundary.of_box(west, south, west + 0.15, south + 0.1)
    expected = sum_over(*estimate(boundary.shape.bounds), np.array([boundary.shape]))[0]
    assert wm.make_profile(boundary, grid=kind).info["population"] == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("town", "least", "most"), [("Tartu", 70_000, 130_000), ("Béchar", 120_000, 250_000)])
def test_a_town_that_kontur_leaves_empty_has_its_people(town, least, most):
    assert least < wm.make_profile(town).info["population"] < most


def test_an_estimate_far_from_a_citys_known_size_says_so():
    assert "about 2,400,000 people by a model-labelled figure" in wm.make_profile("Abu Dhabi").inputs["population"].note
    assert not wm.make_profile("Nairobi").inputs["population"].note


def test_nobody_lives_in_the_sea():
    cells = wm.make_profile((-17.7, 14.6, -17.3, 14.8), surroundings=False).cells
    assert cells.population.sum() > 1e6
    assert cells.population[cells.lon < -17.56].sum() == 0


@given(st.integers(0, 99), st.sampled_from(["square", "h3"]), st.sampled_from([(10, 50), (179.95, -16.8), (19, 69.6)]))
def test_a_raster_keeps_its_total(tmp_path_factory, seed, kind, corner):
    import rasterio

    values = np.random.default_rng(seed).exponential(50, (9, 13))
    west, south = corner
    path = tmp_path_factory.mktemp("r") / "r.tif"
    transform = rasterio.transform.from_origin(west, south + 0.09, 0.01, 0.01)
    with rasterio.open(path, "w", "GTiff", 13, 9, 1, "EPSG:4326", transform, "float64") as file:
        file.write(values, 1)
    area = Boundary.of_box(west, south, west + 0.13, south + 0.09)
    assert service_counts([path], cover(area.shape_km, area.projection, kind)).sum() == pytest.approx(
        values.sum(), rel=1e-3
    )


@pytest.mark.parametrize("pattern", ["sgp*", "lux*", "gmb*", "sen*", "ken*", "*R12_C8.tif", "*R7_C18.tif", "ghsl_sao*"])
def test_real_rasters_keep_their_totals(data, pattern):
    import rasterio
    from pyproj import Transformer

    with rasterio.open(path := next((data / "population" / "originals").glob(pattern))) as file:
        blocks = [window for _, window in file.block_windows(1)]
        busiest = max(blocks, key=lambda window: file.read(1, window=window).clip(min=0).sum())
        block = file.read(1, window=busiest)
        row, column = np.add(np.unravel_index(block.argmax(), block.shape), (busiest.row_off, busiest.col_off))
        reach = round((0.25 if file.crs.is_geographic else 25_000) / file.res[0])
        window = rasterio.windows.Window(column - reach, row - reach, 2 * reach, 2 * reach).crop(*file.shape)
        expected = file.read(1, window=window).clip(min=0).sum(dtype=float)
        box = shapely.box(*file.window_bounds(window))
        to_degrees = Transformer.from_crs(file.crs, 4326, always_xy=True).transform
    area = shapely.transform(box.segmentize(box.length / 100), to_degrees, interleaved=False)
    boundary = Boundary.of_shapes([area])
    assert service_counts([path], cover(boundary.shape_km, boundary.projection)).sum() == pytest.approx(
        expected, rel=0.005
    )


def test_a_wrong_crs_tag_is_named(data):
    with pytest.raises(wm.InputError, match="wrong CRS tag"):
        wm.make_profile("Jakarta", population=data / "population" / "originals" / "population_jakarta_WGS84.tif")


def test_zones_with_counts_and_supplied_flows(data):
    import geopandas as gpd

    folder = data / "commuting" / "leeds"
    zones = gpd.read_parquet(folder / "zones.parquet")
    flows = pd.read_parquet(folder / "flows.parquet")
    run = wm.generate(
        folder / "zones.parquet",
        population=folder / "zones.parquet",
        od=folder / "flows.parquet",
        people=40_000,
        days=1,
    )
    assert run.info["population"] == pytest.approx(zones.population.sum(), rel=0.001)
    assert run.od.commuters.sum() == pytest.approx(flows["count"].sum())

    centres = gpd.GeoDataFrame(geometry=shapely.points(run.cells[["lon", "lat"]]), crs=4326)
    zone = centres.sjoin(zones, how="left").groupby(level=0).zone.first()
    workers = run.people.dropna(subset="work")
    truth = flows.set_index(["origin", "destination"])["count"]

    def cpc(pairs):
        return np.minimum(
            pairs.value_counts(normalize=True, dropna=False).reindex(truth.index, fill_value=0), truth / truth.sum()
        ).sum()

    generated = pd.DataFrame({"origin": zone[workers.home].to_numpy(), "destination": zone[workers.work].to_numpy()})
    sampled = flows.sample(len(workers), replace=True, weights="count", random_state=0)[["origin", "destination"]]
    assert cpc(generated) > cpc(sampled) - 0.03


def test_worldod_matrix(tmp_path):
    import geopandas as gpd

    halves = [shapely.box(36.78, -1.32, 36.82, -1.25), shapely.box(36.82, -1.32, 36.86, -1.25)]
    gpd.GeoDataFrame(geometry=halves, crs=4326).to_crs(32737).to_file(tmp_path / "regions.shp")
    np.save(tmp_path / "generation.npy", np.array([[0, 900.0], [0, 0]]))
    run = wm.generate(BOX, od=tmp_path, people=300, days=1)
    workers = run.people.dropna(subset="work")
    assert run.cells.lon[workers.home].max() < 36.82 < run.cells.lon[workers.work].min()
    np.save(tmp_path / "generation.npy", np.ones((3, 3)))
    with pytest.raises(wm.InputError, match="2 zones"):
        wm.make_profile(BOX, od=tmp_path)


def test_an_extract_and_overture_places(data):
    cells = wm.make_profile("Las Palmas", pois=data / "samples" / "las_palmas_2023.osm.pbf").cells
    assert cells.poi_restaurant.sum() == pytest.approx(428, rel=0.1)  # the same extract, read by another tool
    mostar = wm.make_profile("Mostar", pois=data / "samples" / "overture_places_mostar.geojson")
    assert mostar.cells.filter(like="poi_").to_numpy().sum() > 80
    with pytest.raises(wm.InputError, match="no point of interest in Nairobi"):
        wm.make_profile("Nairobi", pois=data / "samples" / "overture_places_mostar.geojson")


def test_pois_of_one_district_do_not_steer_the_city(data):
    partial = wm.make_profile("Helsinki", pois=data / "samples" / "helsinki_centre.osm.pbf")
    usual = wm.make_profile("Helsinki")
    assert "steer travel only there" in partial.inputs["pois"].note
    elsewhere = ~partial.cells.mapped
    assert partial.cells.jobs[elsewhere].sum() == pytest.approx(usual.cells.jobs[elsewhere].sum(), rel=0.01)


@pytest.mark.parametrize(
    ("label", "category"),
    [
        ("travel_service", "travel_agency"),
        ("tour_operator", "travel_agency"),
        ("attorney_or_law_firm", "office"),
        ("veterinarian", "health"),
        ("martial_arts_club", "sport"),
        ("apartment", "residential"),
        ("food_bank", "public"),
        ("blood_banks", "health"),
        ("bank_or_credit_union", "finance"),
        ("golf_club", "sport"),
    ],
)
def test_overtures_categories(label, category):
    assert POI_CATEGORIES[tags.category_named(label)] == category


@pytest.mark.parametrize(
    ("town", "doubt"),
    [("Kavar", "35,000 people by a model"), ("Sarvestan", "18,000 people by GeoNames"), ("Tartu", "")],
)
def test_a_small_town_that_the_grid_swells_is_flagged(town, doubt):
    label = str(wm.make_profile(town).info["inputs"]["population"])
    assert ("may be far off" in label, doubt in label) == (bool(doubt), True)
