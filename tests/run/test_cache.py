import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import worldmove_core as wm

COMMAND = [sys.executable, "-m", "worldmove_core", "generate", "Suva"]


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("WORLDMOVE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "runs"


def test_out_never_overwrites_what_is_not_its_own(town, tmp_path):
    (mine := tmp_path / "out" / "stays.parquet").parent.mkdir()
    mine.write_text("mine")
    for write in (town.save, lambda out: wm.export(town, "csv", out), lambda _: wm.export(town, "stays.parquet", mine)):
        with pytest.raises(wm.InputError):
            write(mine.parent)
    assert mine.read_text() == "mine"


def test_a_corrupt_entry_is_made_again():
    run = wm.generate("Suva", people=50)
    stays = run.stays
    (run.folder / "stays.parquet").write_bytes(b"PAR1")
    assert wm.generate("Suva", people=50).stays.equals(stays)


def test_out_never_overwrites_a_file_that_was_edited(town, tmp_path):
    (edited := town.save(tmp_path / "run").folder / "boundary.geojson").write_text("mine")
    with pytest.raises(wm.InputError, match=r"boundary\.geojson was changed"):
        wm.generate("Suva", people=5, out=edited.parent)
    assert edited.read_text() == "mine"


@pytest.mark.parametrize(
    "edit", [('"people": 50', '"people": 5000'), ('"estimated"', '"measured"'), ('"days"', '"dais"')]
)
def test_an_edited_manifest_in_the_cache_is_made_again(edit):
    run = wm.generate("Suva", people=50)
    (run.folder / "run.json").write_text((run.folder / "run.json").read_text().replace(*edit))
    assert wm.generate("Suva", people=50).info == run.info


def test_a_killed_export_does_not_block_its_retry(town, tmp_path):
    (out := tmp_path / "out").mkdir()
    with subprocess.Popen([*COMMAND[:3], "export", town.folder, "--format", "gpkg", "--out", out]) as process:
        while process.poll() is None and not list(out.glob(".worldmove-*/work/*")):
            time.sleep(0.005)
        process.kill()
    assert [name[:11] for name in os.listdir(out)] == [".worldmove-"]
    assert not list(wm.export(town, "csv", out).glob(".*"))


def test_a_full_disk_loses_no_saved_run(tmp_path, monkeypatch):
    saved = wm.generate("Suva", people=50, out=tmp_path / "run")
    other = wm.generate("Suva", people=60)

    def full(source, target):
        Path(target).write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", full)
    for attempt in (lambda: other.save(saved.folder), lambda: wm.generate("Suva", people=70)):
        with pytest.raises(OSError, match="No space"):
            attempt()
    monkeypatch.undo()
    assert len(wm.Run(saved.folder).people) == 50
    assert not list(tmp_path.rglob(".worldmove-*"))


def test_a_kill_and_two_processes_on_one_cache(cache, tmp_path):
    command = [*COMMAND, "--people", "45000", "--out"]
    with subprocess.Popen([*command, tmp_path / "killed"]) as process:
        while process.poll() is None and not list(cache.glob(".worldmove-*/work/stays.parquet")):
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed").exists()
    processes = [subprocess.Popen([*command, tmp_path / name]) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert wm.Run(tmp_path / "a").info == wm.Run(tmp_path / "b").info
    assert wm.Run(tmp_path / "a").stays.person.nunique() == 45_000


def test_the_number_of_threads_changes_nothing(tmp_path):
    for threads in "12":
        environment = os.environ | {"OMP_NUM_THREADS": threads, "WORLDMOVE_CACHE": str(tmp_path / f"cache{threads}")}
        subprocess.run(
            [*COMMAND[:-1], "Lagos", "--people", "9000", "--out", tmp_path / threads], env=environment, check=True
        )
    assert wm.Run(tmp_path / "1").info == wm.Run(tmp_path / "2").info
