import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import worldmove_core as wm


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Xqzzyville"], "No city"),
        (["missing.geojson"], "no file"),
        (["empty.geojson"], "no polygon"),
        (["broken.geojson"], "Cannot read"),
        (["--bbox=-30,0,-29.9,0.1"], "no residents"),
        (["--bbox=0,40,5,45"], "limit is 50,000"),
        (["Suva", "--people", "0"], "people"),
        (["Suva", "--stay-home", "2"], "between 0 and 1"),
        (["Suva", "--population", "census"], "no source"),
    ],
)
def test_bad_input_gives_one_message_and_no_folder(command, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("empty.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    Path("broken.geojson").write_text("{")
    status, _, error = command("generate", *arguments, "--out", "new/run")
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error
    assert not Path("new").exists()


def test_cities_are_listed_as_json(command):
    assert json.loads(command("cities", "Bombay", "--json")[1])[0].keys() >= {
        "id",
        "name",
        "country",
        "lon",
        "lat",
        "population",
    }


def test_a_run_replaces_a_profile(command, tmp_path):
    assert "Also matched: Córdoba" in command("profile", "Cordoba", "--out", tmp_path / "p")[1]
    assert sorted(os.listdir(tmp_path / "p")) == ["boundary.geojson", "cells.parquet", "od.parquet", "run.json"]
    assert command("generate", "Suva", "--people", 30, "--out", tmp_path / "p")[0] == 0
    assert len(wm.Run(tmp_path / "p").people) == 30


@pytest.mark.skipif(not find_spec("triton"), reason="needs torch's CUDA build")
def test_a_command_that_has_loaded_triton_ends_quietly():
    code = "import triton; from worldmove_core.cli.main import main; main(['cities', 'Suva'])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""
