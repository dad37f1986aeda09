import os
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote_plus

import numpy as np
import pytest
import rasterio
from hypothesis import settings

import worldmove_core as wm
import worldmove_core.model.training  # which says how torch's threads wait, before a test loads it
from worldmove_core.cli.main import main

settings.register_profile("quick", max_examples=12, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers fill the cores, so torch's threads would only wait on each other
    os.environ.setdefault("OMP_NUM_THREADS", "1")

ROOT = Path(__file__).parents[1]
SERVICES = ("WORLDPOP", "WORLDPOP_INDEX", "GHS", "OVERPASS", "WOF", "WOF_INDEX")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    for name in [name for name in os.environ if name.startswith("WORLDMOVE_")]:
        del os.environ[name]
    os.environ.update(WORLDMOVE_OFFLINE="1", WORLDMOVE_CACHE=str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def data():
    if not (folder := ROOT.parent / "shared" / "data").is_dir():
        pytest.skip("needs the reference data")
    return folder


@pytest.fixture(scope="session")
def town(_isolated):
    return wm.generate("Reykjavik", people=400)


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture
def command(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def raster(tmp_path):
    def write(values, bounds, crs="EPSG:4326", name="raster.tif"):
        values = np.asarray(values, "float32")
        transform = rasterio.transform.from_bounds(*bounds, *values.shape[::-1])
        with rasterio.open(tmp_path / name, "w", "GTiff", *values.shape[::-1], 1, crs, transform, "float32") as file:
            file.write(values, 1)
        return tmp_path / name

    return write


class Replay(BaseHTTPRequestHandler):
    """Answers from `server.replies`: a path's ending to a list of bodies, statuses, "stall" or ("cut", body).

    It honours a range while `server.tag` is the one that it sent.
    """

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers["User-Agent"], unquote_plus(body.decode())))
        queue = next((replies for ending, replies in self.server.replies.items() if self.path.endswith(ending)), [404])
        reply = queue.pop(0) if len(queue) > 1 else queue[0]
        if reply == "stall":
            time.sleep(0.6)
            return
        content = b"" if isinstance(reply, int) else reply[1] if isinstance(reply, tuple) else reply
        first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.headers["If-Range"] == self.server.tag else 0
        self.send_response(reply if isinstance(reply, int) else 206 if first else 200)
        self.server.sent.append(len(content) - first)
        headers = {"Content-Length": len(content) - first, "Retry-After": 0, "Access-Control-Allow-Origin": "*"}
        headers |= {"Content-Range": f"bytes {first}-{len(content) - 1}/{len(content)}"} if first else {}
        for name, value in (headers | {"ETag": '"1"'}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[first : len(content) // 2 if isinstance(reply, tuple) else None])

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def replaying(cache):
    """Every outside service, on loopback. The server's `environment` points WorldMove at it, with an empty cache."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Replay) as server:
        server.replies = {}
        server.requests = []
        server.sent = []
        server.tag = '"1"'
        settings = {f"{name}_URL": f"http://127.0.0.1:{server.server_port}/{name.lower()}" for name in SERVICES}
        settings |= {"OFFLINE": "0", "TIMEOUT": "0.3", "CACHE": str(cache)}
        server.environment = {f"WORLDMOVE_{name}": value for name, value in settings.items()}
        server.environment["no_proxy"] = "127.0.0.1"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def services(monkeypatch, tmp_path):
    with replaying(tmp_path / "cache") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.pauses = []
        monkeypatch.setattr("worldmove_core.sources.web._pause", lambda seconds, *_: server.pauses.append(seconds))
        yield server


@pytest.fixture(scope="session")
def city(_isolated):
    return wm.generate("Nairobi", people=6000)
