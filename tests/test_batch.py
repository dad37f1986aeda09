import hashlib
import json
import socket
import subprocess
import sys
import threading

import pytest

import worldmove_core as wm
from worldmove_core.run.batch import select

SETTINGS = wm.Settings(people=60, days=2)


def test_selection():
    assert [city.name for city in select(country="Kenya", top=2)] == ["Nairobi", "Mombasa"]
    assert len({city.country_code for city in select(top=10, per_country=1)}) > 200


def test_a_real_cluster_loses_a_worker_and_a_batch_resumes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [subprocess.Popen([*dask, *command, *local], stderr=subprocess.DEVNULL) for command in commands]
    cities, out = select(country="IS") + select(country="Namibia", top=6), tmp_path / "out"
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
        assert wm.batch(cities, out, SETTINGS, scheduler=address) == entries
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
    from worldmove_core.portal.orders import Order
    from worldmove_core.progress import silent
    from worldmove_core.run.cache import find

    fiji = raster([[9000]], (178.3, -18.3, 178.7, -17.9))
    status, out, _ = command(
        "batch", "Nairobi", "Suva", "--population", fiji, "--people", 10, "--workers", 1, "--out", tmp_path / "out"
    )
    assert status == 1
    assert "Failed: Nairobi" in out
    monkeypatch.setenv("WORLDMOVE_READY", str(tmp_path / "out"))
    assert find(Order("Suva").fulfil(silent)).info["people"] == 10
