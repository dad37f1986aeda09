"""Points of interest from OpenStreetMap's Overpass API. Its public server is for personal use only."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from worldmove_core.environment import overridden
from worldmove_core.errors import ServiceError
from worldmove_core.places.projection import Bounds, wrap
from worldmove_core.progress import Progress
from worldmove_core.sources import tags, web
from worldmove_core.sources.web import Answers

SERVICE = web.Service(
    "Overpass", "WORLDMOVE_OVERPASS_URL", "https://overpass-api.de/api/interpreter",
    stall_seconds=120, backoff_seconds=30, gap_seconds=1, keep_days=90,
)  # fmt: skip


def is_public() -> bool:
    """Whether requests would go to the public server, which a hosted portal or a batch may not use."""
    return not os.environ.get(SERVICE.variable)


BOX_DEGREES = 0.4  # about 2,000 km2 at most
SPLITS = 2  # times that a box which the server cannot finish is quartered
_UNFINISHED = 200  # the status with which it says so
_SPLIT = ".split"  # ends a kept file that says to ask for a box's quarters
_MOST_FAILURES = 3
_REFUSALS = (403, 406, 429)
MOST_MISSING = 0.5  # of an area, beyond which what did come is not worth having


@dataclass(frozen=True)
class Question:
    """Statements in Overpass QL, and what to keep of their answer."""

    statements: str
    digest: web.Digest


def union_of(kinds: str, values: Mapping[str, Iterable[str]]) -> str:
    """Statements that find objects by tags. Only key=value uses the server's index, so keys with "*" share one scan."""
    open_keys = [key for key in values if "*" in values[key]]
    exact = [f'{kinds}["{key}"="{value}"];' for key in values if key not in open_keys for value in values[key]]
    scan = f'{kinds}[~"^({"|".join(open_keys)})$"~"."];' if open_keys else ""
    return f"({''.join(exact)}{scan});"


def elements(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """A reply's objects. One with a remark is partial, although it comes with status 200."""
    if "remark" in reply:
        raise ServiceError(f"Overpass did not finish: {str(reply['remark'])[:200].rstrip('.')}", _UNFINISHED)
    return reply["elements"]


def _rows(objects: list[dict[str, Any]]) -> Iterator[tuple[str, float, float, int]]:
    nodes = {element["id"]: element for element in objects if element["type"] == "node"}
    for element in objects:
        if (category := tags.category_of(element.get("tags", {}))) is None:
            continue
        # A way comes with its centre, or else with its nodes.
        points = [element.get("center", element), *(nodes.get(node, {}) for node in element.get("nodes", ()))]
        if point := next((point for point in points if "lon" in point), None):
            yield f"{element['type'][0]}{element['id']}", point["lon"], point["lat"], category


def _points(body: Path) -> Path:
    pd.DataFrame(_rows(elements(json.loads(body.read_bytes()))), columns=["id", "lon", "lat", "category"]).to_parquet(
        out := body.with_suffix(".parquet")
    )
    return out


def _boxes(bounds: Bounds, pieces: tuple[int, int], shape: shapely.Geometry) -> list[Bounds]:
    """The parts of a box that touch a shape, none of which crosses the antimeridian."""
    west, south, east, north = bounds
    xs = np.union1d(np.linspace(west, east, pieces[0] + 1), [x for x in (-180, 180) if west < x < east])
    ys = np.linspace(south, north, pieces[1] + 1)
    boxes = [(xs[i], ys[j], xs[i + 1], ys[j + 1]) for i in range(len(xs) - 1) for j in range(len(ys) - 1)]
    return [box for box in boxes if shape.intersects(shapely.box(*box))]


def _ask(question: Question, box: Bounds, may_split: bool, progress: Progress) -> Path:
    def digest(body: Path) -> Path:
        try:
            return question.digest(body)
        except ServiceError as error:
            if error.status != _UNFINISHED or not may_split:
                raise
            (mark := body.with_suffix(_SPLIT)).touch()
            return mark

    turn = float(wrap((box[0] + box[2]) / 2)) - (box[0] + box[2]) / 2
    settings = f"[out:json][timeout:90][bbox:{box[1]:.4f},{box[0] + turn:.4f},{box[3]:.4f},{box[2] + turn:.4f}];"
    return web.fetch(SERVICE, "", digest, progress, {"data": settings + question.statements})


def answers(shape: shapely.Geometry, progress: Progress, question: Question | None = None) -> Answers:
    """By default, POIs as `id`, `lon`, `lat` and `category`. An object may be in two files."""
    question = question or Question(f"{union_of('nwr', tags.osm())}out center;", _points)
    west, south, east, north = np.round(shape.bounds, 2) + np.array([-0.01, -0.01, 0.01, 0.01])
    pieces = math.ceil((east - west) / BOX_DEGREES), math.ceil((north - south) / BOX_DEGREES)
    waiting = [(box, SPLITS) for box in _boxes((west, south, east, north), pieces, shape)]
    found: list[Path] = []
    failed: dict[Bounds, ServiceError] = {}

    def report(stage: str, _: float) -> None:
        progress(stage, len(found) / (len(found) + len(waiting) + 1))

    while waiting:
        box, splits = waiting.pop(0)
        report("Fetching from Overpass", 0)
        # A server that refuses, or fails again and again, is left in peace, and the rest comes from the cache.
        gave_up = len(failed) >= _MOST_FAILURES or any(error.status in _REFUSALS for error in failed.values())
        try:
            with overridden(**{"WORLDMOVE_OFFLINE": "1"} if gave_up else {}):
                file = _ask(question, box, splits > 0, report)
        except ServiceError as error:
            failed[box] = error
            continue
        if file.suffix == _SPLIT:
            waiting[:0] = [(part, splits - 1) for part in _boxes(box, (2, 2), shape)]
        else:
            found.append(file)
    if not failed:
        return Answers(found)
    gaps = shapely.union_all([shapely.box(*box) for box in failed])
    cause = next(iter(failed.values()))
    if (missing := (gaps & shape).area / shape.area) > MOST_MISSING:
        raise cause
    return Answers(found, gaps, f"{cause}, so {missing:.0%} of the area is missing. Run it again to fetch that part.")


def read(tables: list[Path]) -> pd.DataFrame:
    """The points of some answers, each once."""
    return (
        pd.concat(map(pd.read_parquet, tables))
        .drop_duplicates("id")
        .astype({"lon": float, "lat": float, "category": int})
    )
