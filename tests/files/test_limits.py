"""Small files that stand for much work, and a full disk. Each runs as a command under a cap on its memory."""

import gzip
import io
import json
import subprocess
import sys
import time
import zipfile

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import worldmove_core as wm

CAP_BYTES = 2e9
BOX = "--bbox=36.76,-1.34,36.88,-1.24"


def capped(*arguments, before="", cap=CAP_BYTES):
    """A command's status and message. It is killed once it holds more than the cap."""
    code = f"import sys; {before}from worldmove_core.cli.main import main; sys.exit(main(sys.argv[1:]))"
    with psutil.Popen([sys.executable, "-c", code, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        while process.status() != psutil.STATUS_ZOMBIE:
            if process.memory_info().rss > cap:
                process.kill()
                pytest.fail(f"It took more than {cap / 1e9:g} GB.")
            time.sleep(0.02)
        return process.wait(), process.stderr.read()


def scribble(path, vertices):
    ring = (36.77, -1.34) + 0.1 * np.random.default_rng(0).random((vertices, 2))
    path.write_text(json.dumps(shapely.Polygon(ring).__geo_interface__))
    return path


@pytest.mark.parametrize("vertices", [1000, 150_000])
@pytest.mark.parametrize("option", [[], [BOX, "--population"]])
def test_a_scribble_is_refused(tmp_path, vertices, option):
    path = scribble(tmp_path / "s.geojson", vertices)
    status, error = capped("profile", *option, path, "--out", tmp_path / "out", cap=1e9)
    assert (status, "too tangled" in error) == (2, True)


@pytest.mark.parametrize("grid", ["square", "h3"])
def test_a_scribble_within_the_limit_is_profiled(tmp_path, grid):
    assert capped("profile", scribble(tmp_path / "s.geojson", 280), "--grid", grid, "--out", tmp_path / "out")[0] == 0


def test_a_small_parquet_of_many_shapes_or_much_text_is_refused_unread(tmp_path):
    geo = {"primary_column": "geometry", "version": "1.0.0", "columns": {"geometry": {"encoding": "WKB"}}}
    for rows, shape in ((21_000_000, shapely.box(0, 0, 1, 1)), (500_000, shapely.Point(0, 0).buffer(1, 2000))):
        column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), pa.array([shape.wkb]))
        with pq.ParquetWriter(
            tmp_path / "b.parquet", (table := pa.table({"geometry": column})).schema, store_schema=False
        ) as file:
            file.write_table(table)
            file.add_key_value_metadata({"geo": json.dumps(geo)})
        status, error = capped("profile", tmp_path / "b.parquet", "--out", tmp_path / "out", cap=6e8)
        assert (status, "limit" in error) == (2, True)


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    (path := tmp_path / "p.csv.gz").write_bytes(gzip.compress(b"lon,lat,pop\n" + b"36.8,-1.3,1\n" * 10_001_000, 1))
    status, error = capped("profile", BOX, "--population", path, "--out", tmp_path / "out", cap=6e8)
    assert (status, "limit of 10,000,000 rows" in error) == (2, True)


def test_traces_at_the_limit_fit(town, tmp_path):
    row = np.arange(10_000_000)
    start = np.datetime64("2025-03-17T00:00:00") + row % 21 * np.timedelta64(8, "h")
    stays = {"uid": row // 21, "lon": -21.9 + row % 3 / 100, "lat": row * 0 + 64.13, "start": start}
    pq.write_table(pa.table(stays | {"end": start + np.timedelta64(8, "h")}), tmp_path / "t.parquet")
    assert capped("validate", town.folder, "--against", tmp_path / "t.parquet") == (0, "")


def test_a_published_city_of_too_many_people_is_refused_before_it_is_unpacked(town, tmp_path):
    from worldmove_core.portal import uploads
    from worldmove_core.portal.jobs import run_requests

    source = zipfile.ZipFile(wm.export(town, "worldmove", tmp_path / "small.zip"))
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "|i1", "fortran_order": False, "shape": (10**6, 48)}
    )
    with zipfile.ZipFile(made := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, header.getvalue() if name.startswith("traj") else source.read(name))
    with pytest.raises(wm.InputError, match="1,000,000 people, and the limit is 200,000"):
        run_requests.Opening(uploads.store("city.zip", made.getvalue())).execute(print)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", ["omx", "gpkg", "parquet", "skmob"])
def test_an_export_that_cannot_be_written_says_so_and_leaves_nothing(town, tmp_path, name):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); "
    status, error = capped("export", town.folder, "--format", name, "--out", tmp_path / "out", before=full)
    assert (status, error.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
