import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

EXAMPLES = ROOT / "examples"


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
