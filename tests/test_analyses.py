import json
import shutil
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import shapely

import worldmove_core as wm
from worldmove_core.analysis.emissions import speed
from worldmove_core.analysis.exposure import gini
from worldmove_core.analysis.fleet import kg_a_km

AROUND = (-22.3, 63.9, -21.5, 64.3)
EXAMPLES = Path(__file__).parents[1] / "examples"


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


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        (("0.5", "0.5"), None),
        (("50%", "50%"), None),
        (("50", "0.5"), "add up to 50.5"),
        (("1", "n/a"), "row 3: Share 'n/a'"),
    ],
)
def test_a_fleets_shares_make_a_whole(town, tmp_path, command, shares, cause):
    rows = "".join(f"=car{n},Petrol,{share},1,1\n" for n, share in enumerate(shares))
    (tmp_path / "fleet.csv").write_text(f"Vehicle,Fuel,Share,Occupancy,Size\n{rows}")
    status, _, error = command(
        "analyse", "emissions", town.folder, "--fleet", tmp_path / "fleet.csv", "--out", tmp_path / "out"
    )
    assert (status, (cause or "") in error) == (2 if cause else 0, True)
    if not cause:
        assert (tmp_path / "out" / "fleet.csv").read_text().splitlines()[1].startswith("'=car0,petrol,0.5,")


@pytest.mark.parametrize("analysis", ["epidemic", "emissions"])
def test_a_profile_cannot_be_analysed(analysis, command):
    status, _, error = command("analyse", analysis, wm.make_profile("Suva").folder)
    assert (status, "is a profile" in error) == (2, True)


def test_emissions(town):
    assert speed(np.array([1.0]), 46) == pytest.approx(40)
    assert kg_a_km("petrol", np.array(50.0)) == pytest.approx(2.31 * 0.0685, rel=0.01)
    found = wm.emissions(town)
    assert found.tables["half_hours"].vehicle.nunique() == 6
    assert found.tables["cells"].co2_tonnes.sum() == pytest.approx(found.summary["Tonnes of CO2 a weekday"])
    assert found.summary["Per cent less CO2 at the peaks"] > 30
    assert wm.emissions(town, wm.Traffic(peak_load=0)).summary["Per cent less CO2 at the peaks"] == pytest.approx(30)


def test_synthetic_people_help_to_predict_their_own_kind(tmp_path):
    real = wm.export(wm.generate("Nairobi", people=150, seed=1), "stays.csv", tmp_path / "real.csv")
    assert wm.prediction(wm.generate("Nairobi", people=5000), real).summary["Top-5 gain in points, 25% real"] > 2


@pytest.mark.skipif(not shutil.which("sumo"), reason="needs SUMO")
def test_las_palmas_through_sumo(data, tmp_path):
    arguments = [data / "samples" / "las_palmas_2023.osm.pbf", tmp_path, "--people", "100"]
    result = json.loads(
        subprocess.run(
            [sys.executable, EXAMPLES / "sumo_emissions.py", *arguments], check=True, stdout=subprocess.PIPE
        ).stdout
    )
    assert result["trips driven"] > 0.7 * result["trips exported"]
    assert 100 < result["grams of CO2 a km"] < 400


def test_the_notebook_runs():
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(EXAMPLES / "first_week.ipynb", 4))
    assert "lowers the peak by" in str(notebook.cells[-1].outputs)
