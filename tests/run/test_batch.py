import hashlib
import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from distributed import Client

import worldmove_core as wm
from worldmove_core.environment import is_offline
from worldmove_core.portal.jobs.run_requests import RunRequest
from worldmove_core.progress import silent
from worldmove_core.run import cluster
from worldmove_core.run.batch import select
from worldmove_core.run.cache import find

SETTINGS = wm.Settings(people=60, days=2)


def test_selection():
    assert [city.name for city in select(country="Kenya", top=2)] == ["Nairobi", "Mombasa"]
    assert len({city.country_code for city in select(top=10, per_country=1)}) > 200


@pytest.fixture(scope="module")
def dask(free_port):
    """A scheduler's address, and the processes of its two workers."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    online = os.environ | {"WORLDMOVE_OFFLINE": "0"}  # which a run of bundled data never uses
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *local], stderr=subprocess.DEVNULL, env=online)
        for command in commands
    ]
    yield SimpleNamespace(address=address, workers=processes[1:])
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def done(dask, tmp_path_factory):
    """A batch during which a worker was killed."""
    cities = select(country="IS") + select(country="Namibia", top=6)
    out = tmp_path_factory.mktemp("batch")
    entries = wm.batch(
        cities, f"file://{out}", SETTINGS, scheduler=dask.address, progress=lambda *_: dask.workers[0].kill()
    )
    return SimpleNamespace(cities=cities, out=out, entries=entries)


def test_a_batch_outlives_a_worker(dask, done):
    assert dask.workers[0].wait(10) != 0
    assert {entry["status"] for entry in done.entries.values()} == {"done"}


def test_a_city_of_a_batch_is_the_run_that_generate_gives(done):
    assert wm.Run(done.out / str(done.cities[1].id)).info == wm.generate(done.cities[1], people=60, days=2).info


def test_a_resumed_batch_remakes_only_what_is_damaged(dask, done):
    kept, cut = (done.out / str(city.id) / "stays.parquet" for city in done.cities[:2])
    written = kept.stat().st_mtime_ns
    cut.write_bytes(b"cut")
    edited = done.out / str(done.cities[2].id) / "run.json"
    edited.write_text(edited.read_text().replace('"people": 60', '"people": 6000'))
    assert wm.batch(done.cities, done.out, SETTINGS, scheduler=dask.address) == done.entries
    assert kept.stat().st_mtime_ns == written
    listed = json.loads((done.out / "manifest.json").read_text())["cities"][str(done.cities[1].id)]
    assert listed["sha256"]["stays.parquet"] == hashlib.sha256(cut.read_bytes()).hexdigest()
    assert wm.Run(cut.parent).info == wm.generate(done.cities[1], people=60, days=2).info


def test_a_batch_leaves_a_workers_environment_as_it_was(dask, done):
    with Client(dask.address) as client:
        assert list(client.run(is_offline).values()) == [False]


def test_a_location_that_workers_do_not_share_is_named(dask, done):
    # Each process has its own memory://, as machines have their own disks.
    [entry] = wm.batch(done.cities[:1], "memory://runs", SETTINGS, scheduler=dask.address).values()
    assert "its own" in entry["error"]


def test_other_settings_do_not_resume_a_batch(done):
    with pytest.raises(wm.InputError, match="other settings"):
        wm.batch(done.cities, done.out, wm.Settings(people=61))


def test_other_default_pois_do_not_resume_a_batch(done, tmp_path, monkeypatch):
    (tmp_path / "pois.csv").write_text("lon,lat,category\n178.44,-18.13,cafe\n")
    monkeypatch.setenv("WORLDMOVE_POIS", str(tmp_path / "pois.csv"))
    with pytest.raises(wm.InputError, match="other settings"):
        wm.batch(done.cities, done.out, SETTINGS)


def people_served(city, ready, monkeypatch):
    monkeypatch.setenv("WORLDMOVE_READY", str(ready))
    return find(RunRequest(str(city.id)).execute(silent)).info["people"]


def test_the_portal_serves_a_batchs_city(done, monkeypatch):
    assert people_served(done.cities[0], done.out, monkeypatch) == 60


def test_the_portal_passes_over_a_city_that_was_edited(done, tmp_path, monkeypatch):
    manifest = shutil.copytree(done.out, tmp_path / "out") / str(done.cities[0].id) / "run.json"
    manifest.write_text(manifest.read_text().replace("estimated", "measured"))
    assert people_served(done.cities[0], tmp_path / "out", monkeypatch) == 10_000


def test_a_failed_city_stops_no_other(command, raster, tmp_path, monkeypatch):
    fiji = raster([[9000]], (178.3, -18.3, 178.7, -17.9))
    status, out, _ = command(
        "batch", "Nairobi", "Suva", "--population", fiji, "--people", 10, "--workers", 1, "--out", tmp_path / "out"
    )
    assert (status, "Failed: Nairobi" in out) == (1, True)
    assert people_served(wm.search("Suva")[0], tmp_path / "out", monkeypatch) == 10


def test_a_plain_script_can_run_a_batch(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import worldmove_core as wm\n"
        'print(*(entry["status"] for entry in wm.batch(wm.search("Suva")[:1], "out", wm.Settings(60, 2)).values()))'
    )
    assert subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True).stdout == "done\n"


def test_the_local_cluster_fits_in_memory(monkeypatch):
    monkeypatch.setattr("dask.system.CPU_COUNT", 32)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 8e9)
    assert cluster.default_workers() == 4
