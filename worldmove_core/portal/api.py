"""The HTTP API: search cities, start a run, and poll it. It shares the portal's queue and limits."""

import json
from dataclasses import asdict
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.search import choose, search
from worldmove_core.portal import layers, uploads
from worldmove_core.portal.addresses import is_hosted, prefix
from worldmove_core.portal.jobs import QUEUE, Job
from worldmove_core.portal.orders import Order
from worldmove_core.portal.pacing import BusyError
from worldmove_core.run.settings import Settings

MAX_BODY_BYTES = 5_000_000
_SETTINGS = {"people": int, "days": int, "seed": int, "stay_home": int | float, "commute": int | float}
_INPUTS = {"grid": str, "boundary": str, "population": str, "pois": str, "surroundings": bool}
_PLACES = {"place": str | int, "bbox": list, "geometry": dict}


def cities(request: Request) -> Response:
    """Cities that match `q`, best first; all of them without it."""
    return JSONResponse(
        [{**asdict(city), "country": city.country} for city in search(request.query_params.get("q", ""))]
    )


def _order(body: Any, hosted: bool) -> Order:
    fields: dict[str, Any] = _SETTINGS | _INPUTS | _PLACES
    if not isinstance(body, dict) or sum(name in body for name in _PLACES) != 1:
        raise InputError("Send a JSON object with one of place, bbox and geometry.")
    for name, value in body.items():
        if name not in fields:
            raise InputError(f"There is no field {name[:40]!r}. The fields are {', '.join(fields)}.")
        if not isinstance(value, fields[name]) or isinstance(value, bool) != (fields[name] is bool):
            raise InputError(f"The field {name} has the wrong type.")
    if "place" in body:
        place = {"city": str(choose(str(body["place"]))[0].id)}
    else:
        box = body.get("bbox")
        if box is not None and (len(box) != 4 or not all(isinstance(edge, int | float) for edge in box)):
            raise InputError("The bbox must be four numbers: west, south, east, north.")
        shape = json.dumps(body["geometry"]) if box is None else Boundary.of_box(*box).to_geojson()
        place = {"area": uploads.store("area.geojson", shape.encode())}
    settings = Settings(**{name: body[name] for name in _SETTINGS if name in body})
    chosen: dict[str, Any] = {name: body[name] for name in _INPUTS if name in body} | place
    return Order(**chosen, settings=settings, hosted=hosted)


def _state(job: Job) -> dict[str, Any]:
    state: dict[str, Any] = {"id": job.id, "url": f"{prefix()}/jobs/{job.id}"}
    if not job.ended.is_set():
        return state | {"status": "running", "stage": job.stage, "progress": round(job.share, 3)}
    if job.error:
        return state | {"status": "failed", "error": job.error}
    return state | {
        "status": "done",
        "download": f"{prefix()}/runs/{job.result}/download/zip",
        "run": layers.open_run(job.result).info,
    }


async def start(request: Request) -> Response:
    """Start a run, or join the job that is making it."""
    # A web page on another site cannot send this type without the server's consent.
    if not request.headers.get("content-type", "").startswith("application/json"):
        return JSONResponse({"error": "Send JSON, with the header Content-Type: application/json."}, 415)
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            return JSONResponse({"error": f"The request is above the limit of {MAX_BODY_BYTES / 1e6:.0f} MB."}, 413)

    def submit() -> dict[str, Any]:
        job = QUEUE.submit(_order(json.loads(content), is_hosted(request.headers)))
        job.watch("api", forever=True)
        return _state(job)

    try:
        return JSONResponse(await run_in_threadpool(submit), 202)
    except BusyError as error:
        return JSONResponse({"error": str(error)}, 503, {"Retry-After": "10"})
    except InputError as error:
        return JSONResponse({"error": str(error)}, 400)
    except (ValueError, RecursionError):
        return JSONResponse({"error": "The request is not JSON."}, 400)


def poll(request: Request) -> Response:
    """A job's progress, or its run."""
    if (job := QUEUE.find(request.path_params["id"])) is None:
        raise InputError("There is no such job. Start the run again.")
    return JSONResponse(_state(job))
