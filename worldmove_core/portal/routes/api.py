"""The HTTP API: search cities, start a run, and poll it. It shares the portal's queue and limits."""

import json
import math
from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import GridKind
from worldmove_core.places.search import choose, search
from worldmove_core.portal import uploads
from worldmove_core.portal.addresses import is_hosted, prefix
from worldmove_core.portal.jobs.queue import QUEUE, Job
from worldmove_core.portal.jobs.run_requests import RunRequest, boundary_of
from worldmove_core.portal.routes import layers
from worldmove_core.profile.inputs import POI_SERVICES, POPULATION_SERVICES
from worldmove_core.run.api import Outline
from worldmove_core.run.settings import Settings

MAX_BODY_BYTES = 5_000_000


class RunBody(BaseModel):
    """The body of a request for a run."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    place: str | int | None = None
    bbox: tuple[float, float, float, float] | None = None
    geometry: dict[str, Any] | None = None
    people: int | None = None
    days: int = 7
    seed: int = 0
    stay_home: float | None = None
    commute: float | None = None
    mode_shares: dict[str, float] | None = None
    mean_commute_km: float | None = None
    trips: float | None = None
    residents: int | None = None
    grid: GridKind = "square"
    boundary: Outline = "urban"
    population: Literal["", "estimate", *POPULATION_SERVICES] = ""  # type: ignore[valid-type]
    pois: Literal["", "none", *POI_SERVICES] = ""  # type: ignore[valid-type]
    surroundings: bool = True

    def checked(self, hosted: bool) -> RunRequest:
        """The request, once its place is known to be sound."""
        settings = Settings(**self.model_dump(include=set(vars(Settings()))))
        if sum(place is not None for place in (self.place, self.bbox, self.geometry)) != 1:
            raise InputError("Send a JSON object with one of place, bbox and geometry.")
        city = "" if self.place is None else str(choose(str(self.place))[0].id)
        area = ""
        if not city:
            shape = Boundary.of_box(*self.bbox).to_geojson() if self.bbox else json.dumps(self.geometry)
            boundary_of("", area := uploads.store("geometry.geojson", shape.encode()))
        inputs = self.model_dump(include={"grid", "boundary", "population", "pois", "surroundings", "residents"})
        return RunRequest(city, area, **inputs, settings=settings, hosted=hosted)


def cities(request: Request) -> Response:
    """Cities that match `q`, best first; all of them without it."""
    return JSONResponse(
        [{**asdict(city), "country": city.country} for city in search(request.query_params.get("q", ""))]
    )


def _parsed(content: bytes) -> RunBody:
    try:
        return RunBody.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = f"The field {str(fault['loc'][0])[:40]}" if fault["loc"] else "The request"
        fields = f" The fields are {', '.join(RunBody.model_fields)}." * (fault["type"] == "extra_forbidden")
        raise InputError(f"{where} is wrong: {fault['msg'][0].lower()}{fault['msg'][1:]}.{fields}") from None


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
        job = QUEUE.submit(_parsed(bytes(content)).checked(is_hosted(request.headers)))
        job.watch("api", math.inf)
        return _state(job)

    return JSONResponse(await run_in_threadpool(submit), 202)


def poll(request: Request) -> Response:
    """A job's progress, or its run."""
    if (job := QUEUE.find(request.path_params["id"])) is None:
        raise InputError("There is no such job. Start the run again.")
    return JSONResponse(_state(job))
