"""The portal's own HTTP routes: the maps' code and data, downloads and the API.

Handlers import what they need, so that the server listens before the scientific libraries have loaded.
"""

import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from worldmove_core.environment import ASSETS
from worldmove_core.errors import InputError
from worldmove_core.portal import pacing

Handler = Callable[[Request], Response]
_EXPORTS = threading.Semaphore(2)  # at once, which bounds their memory
_DAY = {"Cache-Control": "private, max-age=86400"}
# Marked as already encoded, these pass the compressor by: it would take longer than sending them.
_RAW = {"Content-Encoding": "identity"}


def refusing(status: int, allowance: pacing.Allowance | None = None) -> Callable[[Handler], Handler]:
    """Answer an `InputError` with its message and a status, and a client past an allowance with 429."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def answer(request: Request) -> Response:
            try:
                if allowance:
                    allowance.spend(request.client.host if request.client else "")
                return handler(request)
            except pacing.BusyError as error:
                return JSONResponse({"error": str(error)}, 429, {"Retry-After": "5"})
            except InputError as error:
                return JSONResponse({"error": str(error)}, status)

        return answer

    return decorate


def _deck(request: Request) -> Response:
    spec = find_spec("pydeck")
    assert spec is not None
    bundle = Path(str(spec.origin)).parent / "nbextension" / "static" / "index.js"
    local = request.url.hostname in ("127.0.0.1", "localhost")
    return FileResponse(bundle, media_type="text/javascript", headers=_DAY | (_RAW if local else {}))


@refusing(404)
def _tile(request: Request) -> Response:
    from worldmove_core.portal import basemap

    zoom, x, y = (request.path_params[name] for name in "zxy")
    if zoom > basemap.MAX_ZOOM or max(x, y) >= 2**zoom:
        raise InputError("There is no such tile.")
    return Response(basemap.tile(zoom, x, y), media_type="image/png", headers=_DAY | _RAW)


@refusing(400)
def _labels(request: Request) -> Response:
    from worldmove_core.portal import basemap

    try:
        west, south, east, north, zoom = (
            min(max(float(n), -720), 720) for n in request.query_params["view"].split(",")
        )
    except (KeyError, ValueError):
        raise InputError("The view must be west,south,east,north,zoom.") from None
    return JSONResponse(basemap.labels((west, south, east, north), zoom))


def _world(request: Request) -> Response:
    from worldmove_core.portal import layers

    return Response(layers.cities_json(), media_type="application/json")


@refusing(404)
def _layer(request: Request) -> Response:
    from worldmove_core.portal import layers

    key, km, name = (request.path_params[part] for part in ("key", "km", "name"))
    if name == "zones":
        return Response(layers.zones_json(key, km), media_type="application/json", headers=_DAY)
    content = layers.stays(key) if name == "stays" else layers.frames(key, km, name).tobytes()
    return Response(content, media_type="application/octet-stream", headers=_DAY | _RAW)


def _chunks(path: Path, scratch: tempfile.TemporaryDirectory[str]) -> Iterator[bytes]:
    # If the visitor leaves half-way, the folder goes when this generator is collected.
    with scratch, path.open("rb") as file:
        while chunk := file.read(1 << 20):
            yield chunk


@refusing(400, pacing.DOWNLOADS)
def _download(request: Request) -> Response:
    from worldmove_core.exports.formats import export, file_name
    from worldmove_core.portal import layers, uploads

    run, name, zones = (
        layers.open_run(request.path_params["key"]),
        request.path_params["format"],
        request.query_params.get("zones"),
    )
    scratch = tempfile.TemporaryDirectory(dir=run.folder.parent, prefix=".download-")
    by = uploads.path_of(zones) if zones and not re.fullmatch(r"h3:\d{1,2}", zones) else zones
    with _EXPORTS:
        path = export(run, name, Path(scratch.name, file_name(run, name)), by)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.name)}",
        "Content-Length": str(path.stat().st_size),
    }
    return StreamingResponse(_chunks(path, scratch), media_type="application/octet-stream", headers=headers | _RAW)


def _api(name: str) -> Handler:
    return lambda request: getattr(import_module("worldmove_core.portal.api"), name)(request)


async def _start(request: Request) -> Response:
    refusal = refusing(400, pacing.RUNS)(lambda _: Response())(request)
    if refusal.status_code != 200:
        return refusal
    return await (await run_in_threadpool(import_module, "worldmove_core.portal.api")).start(request)


ROUTES = [
    Route("/web/deck.js", _deck),
    Mount("/web", StaticFiles(directory=ASSETS / "web")),
    Route("/tiles/{z:int}/{x:int}/{y:int}.png", _tile),
    Route("/labels", _labels),
    Route("/world", _world),
    Route("/runs/{key}/layers/{km:int}/{name}", _layer),
    Route("/cities", refusing(400, pacing.QUERIES)(_api("cities"))),
    Route("/runs", _start, methods=["POST"]),
    Route("/jobs/{id}", refusing(404, pacing.QUERIES)(_api("poll"))),
    Route("/runs/{key}/download/{format}", _download),
]
