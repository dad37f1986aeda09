import hashlib
import json
import os
import socket
import subprocess
import sys
import threading

import pytest
from distributed import Client

import worldmove_core as wm
from worldmove_core.environment import is_offline
from worldmove_core.run import cluster
from worldmove_core.run.batch import select

SETTINGS = wm.Settings(people=60, days=2)


def test_selection():
    assert [city.name for city in select(country="Kenya", top=2)] == ["Nairobi", "Mombasa"]
    assert len({city.country_code for city in select(top=10, per_country=1)}) > 200


def test_a_real_cluster_loses_a_worker_and_a_batch_resumes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    online = os.environ | {"WORLDMOVE_OFFLINE": "0"}  # which a run of bundled data never uses
    processes = [
        subprocess.Popen([*dask, *command, *local], stderr=subprocess.DEVNULL, env=online) for command in commands
    ]
    cities = select(country="IS") + select(country="Namibia", top=6)
    out = tmp_path / "out"
    try:
        killed = threading.Event()

        def kill(*_):
            processes[1].kill()
            killed.set()

        entries = wm.batch(cities, f"file://{out}", SETTINGS, scheduler=address, progress=kill)
        assert killed.is_set()
        assert {entry["status"] for entry in entries.values()} == {"done"}
        kept, cut = (out / str(city.id) / "stays.parquet" for city in cities[:2])
        written = kept.stat().st_mtime_ns
        cut.write_bytes(b"cut")
        edited = out / str(cities[2].id) / "run.json"
        edited.write_text(edited.read_text().replace('"people": 60', '"people": 6000'))
        assert wm.batch(cities, out, SETTINGS, scheduler=address) == entries
        with Client(address) as client:
            assert list(client.run(is_offline).values()) == [False]
        # Each process has its own memory://, as machines have their own disks.
        assert (
            "its own" in wm.batch(cities[:1], "memory://runs", SETTINGS, scheduler=address)[str(cities[0].id)]["error"]
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert kept.stat().st_mtime_ns == written
    listed = json.loads((out / "manifest.json").read_text())["cities"][str(cities[1].id)]
    assert listed["sha256"]["stays.parquet"] == hashlib.sha256(cut.read_bytes()).hexdigest()
    assert wm.Run(cut.parent).info == wm.generate(cities[1], people=60, days=2).info
    with pytest.raises(wm.InputError, match="other settings"):
        wm.batch(cities, out, wm.Settings(people=61))


def test_a_failed_city_stops_no_other_and_the_rest_are_served(command, raster, tmp_path, monkeypatch):
    from worldmove_core.portal.jobs.run_requests import RunRequest
    from worldmove_core.progress import silent
    from worldmove_core.run.cache import find

    fiji = raster([[9000]], (178.3, -18.3, 178.7, -17.9))
    status, out, _ = command(
        "batch", "Nairobi", "Suva", "--population", fiji, "--people", 10, "--workers", 1, "--out", tmp_path / "out"
    )
    assert status == 1
    assert "Failed: Nairobi" in out
    monkeypatch.setenv("WORLDMOVE_READY", str(tmp_path / "out"))
    assert find(RunRequest("Suva").execute(silent)).info["people"] == 10
    (manifest := next((tmp_path / "out").glob("*/run.json"))).write_text(
        manifest.read_text().replace("supplied", "measured")
    )
    assert find(RunRequest("Suva").execute(silent)).info["people"] == 10_000


def test_a_plain_script_can_run_a_batch_and_other_default_pois_do_not_resume_it(tmp_path, monkeypatch):
    (script := tmp_path / "script.py").write_text(
        "import worldmove_core as wm\n"
        'print(*(entry["status"] for entry in wm.batch(wm.search("Suva")[:1], "out", wm.Settings(60, 2)).values()))'
    )
    assert subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True).stdout == "done\n"
    (tmp_path / "pois.csv").write_text("lon,lat,category\n178.44,-18.13,cafe\n")
    monkeypatch.setenv("WORLDMOVE_POIS", str(tmp_path / "pois.csv"))
    with pytest.raises(wm.InputError, match="other settings"):
        wm.batch(wm.search("Suva")[:1], tmp_path / "out", SETTINGS)


def test_the_local_cluster_fits_in_memory(monkeypatch):
    monkeypatch.setattr("dask.system.CPU_COUNT", 32)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 8e9)
    assert cluster.default_workers() == 4
