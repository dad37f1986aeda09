"""Points of interest from OpenStreetMap's Overpass API. Its public server is for personal use only."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from worldmove_core.errors import ServiceError
from worldmove_core.places.frame import Bounds, wrap
from worldmove_core.progress import Progress
from worldmove_core.sources import tags, web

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


@dataclass(frozen=True)
class Question:
    """Statements in Overpass QL, and what to keep of their answer."""

    statements: str
    digest: web.Digest


def _pois() -> Question:
    selectors = (
        f'nwr["{key}"];' if "*" in values else f'nwr["{key}"~"^({"|".join(values)})$"];'
        for key, values in tags.osm().items()
    )
    return Question(f"({''.join(selectors)});out center;", _points)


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


def _fetch(question: Question, box: Bounds, shape: shapely.Geometry, splits: int, progress: Progress) -> list[Path]:
    turn = float(wrap((box[0] + box[2]) / 2)) - (box[0] + box[2]) / 2
    settings = f"[out:json][timeout:90][bbox:{box[1]:.4f},{box[0] + turn:.4f},{box[3]:.4f},{box[2] + turn:.4f}];"
    try:
        return [web.fetch(SERVICE, "", question.digest, progress, {"data": settings + question.statements})]
    except ServiceError as error:
        if error.status != _UNFINISHED or not splits:
            raise
    return [file for part in _boxes(box, (2, 2), shape) for file in _fetch(question, part, shape, splits - 1, progress)]


def files(shape: shapely.Geometry, progress: Progress, question: Question | None = None) -> list[Path]:
    """Answers that cover an area: by default, POIs as `id`, `lon`, `lat` and `category`. An object may be in two."""
    west, south, east, north = np.round(shape.bounds, 2) + np.array([-0.01, -0.01, 0.01, 0.01])
    pieces = math.ceil((east - west) / BOX_DEGREES), math.ceil((north - south) / BOX_DEGREES)
    boxes, found = _boxes((west, south, east, north), pieces, shape), []
    for done, box in enumerate(boxes):

        def report(stage: str, _: float, done: int = done) -> None:
            progress(stage, done / len(boxes))

        report("Fetching from Overpass", 0)
        found += _fetch(question or _pois(), box, shape, SPLITS, report)
    return found


def read(tables: list[Path]) -> pd.DataFrame:
    """The points of `files`, each once."""
    return (
        pd.concat(map(pd.read_parquet, tables))
        .drop_duplicates("id")
        .astype({"lon": float, "lat": float, "category": int})
    )
