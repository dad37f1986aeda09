"""The portal's own HTTP routes: the maps' code and data, and downloads.

Handlers import what they need, so that the server listens before the scientific libraries have loaded.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import IO
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from worldmove_core.environment import ASSETS, cache_dir
from worldmove_core.errors import InputError

Handler = Callable[[Request], Response]
_DAY = {"Cache-Control": "private, max-age=86400"}
# Marked as already encoded, these pass the compressor by: it would take longer than sending them.
_RAW = {"Content-Encoding": "identity"}


def refusing(status: int) -> Callable[[Handler], Handler]:
    """Answer an `InputError` with its message and a status."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def answer(request: Request) -> Response:
            try:
                return handler(request)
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


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


@refusing(404)
def _download(request: Request) -> Response:
    from worldmove_core.exports.formats import format_named
    from worldmove_core.portal import layers

    run, chosen = layers.open_run(request.path_params["key"]), format_named(request.path_params["format"])
    # A file with no name goes away when it is closed, even if the visitor leaves half-way.
    file = tempfile.TemporaryFile(dir=cache_dir())  # noqa: SIM115 (`_chunks` closes it)
    chosen.write(run, file)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(chosen.file_name(run))}",
        "Content-Length": str(file.seek(0, 2)),
    }
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers | _RAW)


ROUTES = [
    Route("/web/deck.js", _deck),
    Mount("/web", StaticFiles(directory=ASSETS / "web")),
    Route("/tiles/{z:int}/{x:int}/{y:int}.png", _tile),
    Route("/labels", _labels),
    Route("/world", _world),
    Route("/runs/{key}/layers/{km:int}/{name}", _layer),
    Route("/runs/{key}/download/{format}", _download),
]
