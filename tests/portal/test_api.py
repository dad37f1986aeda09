import errno
import io
import re
import socket
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import requests

import worldmove_core as wm
from worldmove_core.environment import cache_dir
from worldmove_core.portal import messages, uploads
from worldmove_core.portal.jobs.queue import Job, Queue
from worldmove_core.portal.jobs.rate_limits import Allowance, BusyError


def test_search_start_poll_and_download(portal):
    city = requests.get(f"{portal}/api/cities", {"q": "suva"}).json()[0]
    job, twin = (requests.post(f"{portal}/api/runs", json={"place": city["id"], "people": 77}).json() for _ in range(2))
    assert job["id"] == twin["id"]
    while (state := requests.get(portal + job["url"]).json())["status"] == "running":
        time.sleep(0.1)
    table = requests.get(portal + state["download"].replace("/zip", "/people.csv"), {"zones": "h3:6"})
    assert len(pd.read_csv(io.BytesIO(table.content))) == 77


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "one of place"),
        ({"place": "Suva", "people": 10**7}, "at most"),
        ({"place": "Suva", "people": "many"}, "field people is wrong"),
        ({"place": "README.md"}, "No city"),
        ({"bbox": [0, 40, 5, 45]}, "limit"),
        ({"bbox": [0, 40, 10**400, 45]}, "field bbox|not JSON|invalid JSON"),
        ({"bbox": [0, 40, 1]}, "field bbox"),
        ({"place": "Suva", "stay_home": 7}, "between 0 and 1"),
        ({"place": "Suva", "stay_home": 0.8, "commute": 0.8}, "over 1"),
        ({"place": "Suva", "grid": "triangles"}, "'square' or 'h3'"),
        ({"place": "Suva", "population": "/etc/hostname"}, "field population"),
        ({"place": "Suva", "colour": 1}, "The fields are"),
        ({"geometry": {"type": "Point", "coordinates": [0, 0]}}, "no polygon"),
        ({"geometry": {"type": "Polygon"}}, "Cannot read"),
        ([], "The request is wrong"),
    ],
)
def test_bad_requests(portal, body, cause):
    reply = requests.post(f"{portal}/api/runs", json=body)
    assert reply.status_code == 400
    assert re.search(cause, reply.json()["error"])


def test_large_downloads_hold_up_nobody_and_stop_when_abandoned(portal, town):
    large = wm.generate("Lagos", people=60_000).folder.name
    port = int(portal.rsplit(":", 1)[1])

    def exporters():
        return [child for child in psutil.Process().children(True) if "exporting" in " ".join(child.cmdline())]

    waiting = [socket.create_connection(("127.0.0.1", port)) for _ in range(45)]
    for number, visitor in enumerate(waiting):
        path = f"/api/runs/{large}/download/gpkg?zones=h3:{8 - number % 3}"
        visitor.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
    while not (running := exporters()):
        time.sleep(0.05)
    assert requests.get(f"{portal}/api/cities?q=suva").ok
    assert requests.get(f"{portal}/api/runs/{town.folder.name}/download/od.csv").text.startswith("origin,")
    assert exporters() == running
    for visitor in waiting:
        visitor.close()
    running[0].wait(30)
    assert not list(cache_dir().glob("exports/*/*lagos*"))


def test_a_large_download_arrives_and_its_errors_are_told(portal, town):
    address = f"{portal}/api/runs/{town.folder.name}/download"
    assert requests.get(f"{address}/presence.gpkg").content.startswith(b"SQLite")
    reply = requests.get(f"{address}/presence.gpkg", {"zones": "h3:12"})
    assert (reply.status_code, "finer than a cell" in reply.json()["error"]) == (400, True)


def test_errors_show_no_path_of_the_server():
    error = wm.InputError(f"{cache_dir()}/runs/0f/od.parquet is damaged. Choose one (--layer NAME).")
    assert messages.explain(error) == (
        'od.parquet is damaged. Choose one, under "How it is read" beside the file.',
        400,
    )
    message, status = messages.explain(OSError(errno.ENOSPC, "No space left", "/srv/cache/x"))
    assert (status, "disk is full" in message, "/srv" in message) == (507, True, False)


def test_sending_a_damaged_upload_again_repairs_it():
    uploads.path_of(token := uploads.store("a.csv", b"whole")).write_bytes(b"whale")
    with pytest.raises(wm.InputError, match="Upload or draw it again"):
        uploads.path_of(token)
    assert uploads.path_of(uploads.store("a.csv", b"whole")).read_bytes() == b"whole"


def test_only_a_new_job_counts_against_a_visitors_rate():
    from worldmove_core.portal.jobs.run_requests import RunRequest

    queue = Queue()
    admit = partial(Allowance("runs", 1).spend, "a")
    assert queue.submit(RunRequest("Suva"), admit) is queue.submit(RunRequest("Suva"), admit)
    with pytest.raises(BusyError, match="1 runs a minute"):
        queue.submit(RunRequest("Apia"), admit)
    queue.close()


def test_a_request_cannot_name_a_file_on_the_server(raster):
    from worldmove_core.portal.jobs.run_requests import RunRequest
    from worldmove_core.progress import silent

    with pytest.raises(ValueError, match="no longer on the server"):
        RunRequest("Suva", population=str(raster([[9]], (178.3, -18.3, 178.7, -17.9)))).execute(silent)


def test_a_hosted_portal_keeps_off_the_public_overpass_server():
    from worldmove_core.portal.jobs.run_requests import RunRequest

    with pytest.raises(ValueError, match="public Overpass"):
        RunRequest("Suva", pois="osm", hosted=True)


@dataclass(frozen=True)
class Endless:
    number: int

    def execute(self, progress):
        while not threading.Event().wait(0.01):
            progress("Working", 0.5)


def test_the_queue_is_bounded():
    with closing(Queue(workers=1, capacity=2)) as queue:
        _ = [queue.submit(Endless(number)) for number in range(2)]
        with pytest.raises(BusyError, match="queue is full"):
            queue.submit(Endless(2))


def test_a_job_is_cancelled_only_by_its_last_visitor():
    with closing(Queue()) as queue:
        job = queue.submit(Endless(1))
        job.watch("a")
        job.watch("b")
        job.leave("a")
        assert job.is_wanted()
        job.leave("b")
        assert job.ended.wait(5)


def test_a_job_stops_once_nobody_waits_or_a_reloaded_page_cancels(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("worldmove_core.portal.jobs.queue.time", SimpleNamespace(monotonic=lambda: clock[0]))
    forgotten, cancelled, kept = (Job(began_at=0) for _ in range(3))
    for job in (forgotten, cancelled, kept):
        job.watch("before the reload")
    cancelled.leave("after the reload")
    for clock[0], wanted in ((3, [True, False, True]), (11, [True, False, True]), (13, [False, False, True])):
        kept.watch("a")
        assert [job.is_wanted() for job in (forgotten, cancelled, kept)] == wanted


def test_an_allowance_is_for_each_client():
    allowance = Allowance("runs", 2)
    for client in "aab":
        allowance.spend(client)
    with pytest.raises(BusyError, match="2 runs a minute"):
        allowance.spend("a")
