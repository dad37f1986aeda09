import geopandas as gpd
import numpy as np
import pytest
import shapely

import worldmove_core as wm
from worldmove_core.analysis.exposure import gini

AROUND = (-22.3, 63.9, -21.5, 64.3)


def test_exposure_by_hand(town, raster):
    assert (gini(np.ones(4)), gini(np.array([0, 0, 0, 8]))) == (0, 0.75)
    assert wm.exposure(town, raster([[7]], AROUND)).summary["Mean along the week"] == pytest.approx(7)
    people = wm.exposure(town, raster([np.linspace(*AROUND[::2], 1600) + 22], AROUND, name="east.tif")).tables["people"]
    own = town.stays.query("person == 3")
    assert people.along_week[3] == pytest.approx(
        np.average(own.lon + 22, weights=own.end_slot - own.start_slot), abs=1e-3
    )


def test_a_layer_that_misses_or_has_no_crs(town, raster, tmp_path):
    with pytest.raises(wm.InputError, match="misses Reykjav"):
        wm.exposure(town, raster([[1]], (0, 0, 1, 1)))
    with pytest.raises(wm.InputError, match="no coordinate system"):
        wm.exposure(town, raster([[1]], AROUND, None, "bare.tif"))
    gpd.GeoDataFrame({"value": [3.0]}, geometry=[shapely.box(*AROUND)], crs=4326).to_file(
        path := tmp_path / "noise.gpkg"
    )
    assert wm.exposure(town, path).summary["Mean at home"] == pytest.approx(3)
    with pytest.raises(wm.InputError, match="misses Suva"):
        wm.exposure(wm.generate("Suva", people=20), path)


def test_travel_evens_out_the_parks_of_las_palmas(data):
    summary = wm.exposure(wm.generate("Las Palmas", people=3000), data / "samples" / "las_palmas_2023.osm.pbf").summary
    assert 1 < summary["Mean at home"] < 20
    assert summary["Gini along the week"] < summary["Gini at home"]
