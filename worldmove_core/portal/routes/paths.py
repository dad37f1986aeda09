"""The portal's own HTTP routes: the maps' code and data, downloads and the API.

Handlers import what they need, so that the server listens before the scientific libraries have loaded.
"""

import asyncio
import math
import re
import secrets
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from worldmove_core.environment import ASSETS
from worldmove_core.errors import InputError
from worldmove_core.portal.addresses import LOOPBACK
from worldmove_core.portal.jobs import queue, rate_limits
from worldmove_core.portal.messages import explain

if TYPE_CHECKING:
    from worldmove_core.analysis.selection import Selection

type Handler = Callable[[Request], Response]
_DAY = {"Cache-Control": "private, max-age=86400"}
# Marked as already encoded, these pass the compressor by: it would take longer than sending them.
_RAW = {"Content-Encoding": "identity"}


def _client(request: Request) -> str:
    return request.client.host if request.client else ""


def refusal(error: Exception, status: int = 400) -> Response:
    """An error as JSON. `status` is that of bad input."""
    if isinstance(error, rate_limits.BusyError):
        return JSONResponse({"error": str(error)}, error.status, {"Retry-After": "10"})
    message, own = explain(error)
    return JSONResponse({"error": message}, status if own == 400 else own)


def refusing(status: int, allowance: rate_limits.Allowance | None = None) -> Callable[[Handler], Handler]:
    """Answer an `InputError` with its message and a status, and a client past an allowance with 429."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def answer(request: Request) -> Response:
            try:
                if allowance:
                    allowance.spend(_client(request))
                return handler(request)
            except Exception as error:
                return refusal(error, status)

        return answer

    return decorate


class _WebFiles(StaticFiles):
    """The maps' code. A browser asks whether it has changed, so that it never mixes two releases."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(
            {"Cache-Control": "no-cache"} | (_RAW if Request(scope).url.hostname in LOOPBACK else {})
        )
        return response


@refusing(404)
def _tile(request: Request) -> Response:
    from worldmove_core.portal.routes import basemap

    zoom, x, y = (request.path_params[name] for name in "zxy")
    if zoom > basemap.MAX_ZOOM or max(x, y) >= 2**zoom:
        raise InputError("There is no such tile.")
    return Response(basemap.tile(zoom, x, y), media_type="image/png", headers=_DAY | _RAW)


@refusing(400)
def _labels(request: Request) -> Response:
    from worldmove_core.portal.routes import basemap

    try:
        west, south, east, north, zoom = (
            min(max(float(n), -720), 720) for n in request.query_params["view"].split(",")
        )
    except KeyError, ValueError:
        raise InputError("The view must be west,south,east,north,zoom.") from None
    return JSONResponse(basemap.labels((west, south, east, north), zoom))


def _world(request: Request) -> Response:
    from worldmove_core.portal.routes import layers

    return Response(layers.cities_json(), media_type="application/json")


def _selection(request: Request) -> Selection:
    from worldmove_core.analysis.selection import OPTIONS, Selection

    return Selection(*(request.query_params.get(name, "") for name in OPTIONS))


@refusing(404)
def _layer(request: Request) -> Response:
    from worldmove_core.portal.routes import layers

    key, km, name = (request.path_params[part] for part in ("key", "km", "name"))
    if name == "zones":
        return Response(layers.zones_json(key, km), media_type="application/json", headers=_DAY)
    content = layers.stays(key) if name == "stays" else layers.frames(key, km, name, _selection(request)).tobytes()
    return Response(content, media_type="application/octet-stream", headers=_DAY | _RAW)


@refusing(400)
def _flows(request: Request) -> Response:
    from worldmove_core.portal.routes.flow_maps import Window, flows_json

    asked = re.fullmatch(r"(\d\d?),(\d\d?),([01])", request.query_params.get("window", ""))
    window = Window(int(asked[1]), int(asked[2]), asked[3] == "1") if asked else None
    key, zoning, km = (request.path_params[part] for part in ("key", "zoning", "km"))
    return Response(
        flows_json(key, zoning, km, window, _selection(request)), media_type="application/json", headers=_DAY
    )


def _submit_download(request: Request) -> queue.Job:
    from worldmove_core.portal.jobs.exporting import Download

    rate_limits.DOWNLOADS.spend(_client(request))
    download = Download(
        request.path_params["key"], request.path_params["format"], request.query_params.get("zones", "")
    )
    return (queue.LARGE_DOWNLOADS if download.is_large() else queue.DOWNLOADS).submit(download)


async def _download(request: Request) -> Response:
    """Waiting takes no thread, so that no number of waiting visitors can keep the pages from theirs."""
    try:
        job = await run_in_threadpool(_submit_download, request)
    except Exception as error:
        return refusal(error)
    job.watch(visitor := secrets.token_hex(8), math.inf)
    try:
        while not (job.ended.is_set() or await request.is_disconnected()):
            await asyncio.sleep(0.02)
    finally:
        job.leave(visitor)
    if job.result is None:
        return JSONResponse({"error": job.error}, job.status)
    return FileResponse(job.result, media_type="application/octet-stream", filename=job.result.name, headers=_RAW)


def _api(name: str) -> Handler:
    return lambda request: getattr(import_module("worldmove_core.portal.routes.api"), name)(request)


async def _start(request: Request) -> Response:
    try:
        rate_limits.RUNS.spend(_client(request))
        return await (await run_in_threadpool(import_module, "worldmove_core.portal.routes.api")).start(request)
    except Exception as error:
        return refusal(error)


ROUTES = [
    Mount("/web", _WebFiles(directory=ASSETS / "web")),
    Route("/tiles/{z:int}/{x:int}/{y:int}.png", _tile),
    Route("/labels", _labels),
    Route("/world", _world),
    Route("/runs/{key}/layers/{km:int}/{name}", _layer),
    Route("/runs/{key}/flows/{zoning}/{km:int}", _flows),
    Route("/cities", refusing(400, rate_limits.QUERIES)(_api("cities"))),
    Route("/runs", _start, methods=["POST"]),
    Route("/jobs/{id}", refusing(404, rate_limits.QUERIES)(_api("poll"))),
    Route("/runs/{key}/download/{format}", _download),
]
