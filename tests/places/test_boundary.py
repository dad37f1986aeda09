import json
import zipfile

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

import worldmove_core as wm
from worldmove_core.places.boundary import Boundary, resolve
from worldmove_core.places.grid import cover

BOX = shapely.box(36.78, -1.32, 36.86, -1.25)


@given(st.sampled_from([0, 100, 179.97]), st.floats(-75, 75), st.sampled_from(["square", "h3"]))
def test_cells_tile_a_box_in_true_kilometres(lon, lat, kind):
    boundary = Boundary.of_box(lon, lat, lon + 0.1 - 360 * (lon > 179), lat + 0.05)
    grid = cover(boundary.shape_km, boundary.projection, kind)
    km2 = abs(Geod(ellps="WGS84").geometry_area_perimeter(boundary.shape)[0]) / 1e6
    assert shapely.area(grid.shapes).sum() == pytest.approx(km2, rel=1e-3)
    assert shapely.area(grid.shapes).max() <= 1 + 1e-9


def test_a_boundary_of_many_zones_with_slivers_between_them(data):
    boundary = resolve(data / "samples" / "worldmove_nairobi" / "adminstrative_areas.zip")
    for kind in ("square", "h3"):
        assert shapely.area(cover(boundary.shape_km, boundary.projection, kind).shapes).sum() == pytest.approx(
            boundary.shape_km.area
        )


def test_an_area_is_named_as_people_know_its_city():
    assert resolve((47.8, 29.0, 48.2, 29.4)).name == "Area near Kuwait City"


def test_crossed_and_wrapped_shapes_are_mended():
    bow = resolve(shapely.Polygon(np.array([(0, 0), (1, 1), (1, 0), (0, 1)]) / 10 + (36.8 - 360, -1.3)))
    assert bow.shape.area == pytest.approx(0.005)
    assert bow.time_zone == "Africa/Nairobi"


@pytest.mark.parametrize("name", ["area.geojson", "area.gpkg", "area.kml", "area.zip", "area.parquet"])
def test_boundary_files_in_any_crs(tmp_path, name):
    layer = gpd.GeoDataFrame(geometry=[BOX], crs=4326).to_crs(32737)
    path = tmp_path / name
    if name.endswith("zip"):
        layer.to_file(tmp_path / "inner.shp")
        with zipfile.ZipFile(path, "w") as archive:
            for part in tmp_path.glob("inner.*"):
                archive.write(part, f"folder/{part.name}")
    elif name.endswith("kml"):
        layer.to_file(path, driver="KML")
    else:
        layer.to_parquet(path) if name.endswith("parquet") else layer.to_file(path)
    assert resolve(path).shape.hausdorff_distance(BOX) < 1e-6


@pytest.mark.parametrize("name", ["area.geojson", "area.gpkg", "area.shp", "area.kml", "area.tif"])
def test_a_file_cannot_point_at_another(tmp_path, name):
    (secret := tmp_path / "secret.geojson").write_text(json.dumps(BOX.__geo_interface__))
    layer = f'<OGRVRTLayer name="secret"><SrcDataSource>{secret}</SrcDataSource></OGRVRTLayer>'
    (tmp_path / name).write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    with pytest.raises(wm.InputError, match=name):
        wm.make_profile(BOX, population=tmp_path / name)
