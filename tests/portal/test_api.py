import io
import threading
import time
from dataclasses import dataclass

import pandas as pd
import pytest
import requests

from worldmove_core.portal.jobs import Queue
from worldmove_core.portal.pacing import Allowance, BusyError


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
        ({"place": "Suva", "people": "many"}, "wrong type"),
        ({"place": "README.md"}, "No city"),
        ({"bbox": [0, 40, 5, 45]}, "limit"),
    ],
)
def test_bad_requests(portal, body, cause):
    reply = requests.post(f"{portal}/api/runs", json=body)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


def test_a_request_cannot_name_a_file_on_the_server(raster):
    from worldmove_core.portal.orders import Order
    from worldmove_core.progress import silent

    with pytest.raises(ValueError, match="no longer on the server"):
        Order("Suva", population=str(raster([[9]], (178.3, -18.3, 178.7, -17.9)))).fulfil(silent)


def test_a_hosted_portal_keeps_off_the_public_overpass_server():
    from worldmove_core.portal.orders import Order

    with pytest.raises(ValueError, match="public Overpass"):
        Order("Suva", pois="osm", hosted=True)


def test_the_queue_is_bounded_and_cancels_only_for_the_last_visitor():
    @dataclass(frozen=True)
    class Endless:
        number: int

        def fulfil(self, progress):
            while not threading.Event().wait(0.01):
                progress("Working", 0.5)

    queue = Queue(workers=1, capacity=2)
    job, _ = queue.submit(Endless(1)), queue.submit(Endless(2))
    try:
        with pytest.raises(BusyError, match="queue is full"):
            queue.submit(Endless(3))
        job.watch("a")
        job.watch("b")
        job.leave("a")
        assert not job.cancelled
        job.leave("b")
        assert job.ended.wait(5)
    finally:
        queue.close()


def test_an_allowance_is_for_each_client():
    allowance = Allowance("runs", 2)
    for client in "aab":
        allowance.spend(client)
    with pytest.raises(BusyError, match="2 runs a minute"):
        allowance.spend("a")
