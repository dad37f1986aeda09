"""Points of interest from files: an OpenStreetMap extract, Overture places, or a user's own points."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.sources import tags
from worldmove_core.sources.categories import POI_CATEGORIES
from worldmove_core.sources.layers import read_located
from worldmove_core.sources.tables import Table

LEAST_CONFIDENCE = 0.5  # of an Overture place; below it lie most of the duplicates and junk
CATEGORY = ("category", "basic_category", "taxonomy", "categories", "type", "fclass", "class", "kind")
_OVERTURE = ("taxonomy", "basic_category", "categories")


def _osm_points(path: Path) -> Iterator[tuple[float, float, int]]:
    import osmium

    reader = osmium.FileProcessor(osmium.io.File(str(path.resolve()), "pbf")).with_areas(
        osmium.filter.KeyFilter(*tags.osm())
    )
    for thing in reader.with_filter(osmium.filter.KeyFilter(*tags.osm())):
        if (category := tags.category_of(thing.tags)) is None:  # type: ignore[arg-type]
            continue
        if isinstance(thing, osmium.osm.Node):
            points = [thing.location]
        elif isinstance(thing, osmium.osm.Way):
            points = [node.location for node in thing.nodes]
        elif isinstance(thing, osmium.osm.Area) and not thing.from_way():
            points = [node.location for ring in thing.outer_rings() for node in ring]
        else:
            continue
        if known := [(point.lon, point.lat) for point in points if point.valid()]:
            lon, lat = zip(*known, strict=True)
            yield (min(lon) + max(lon)) / 2, (min(lat) + max(lat)) / 2, category


def _overture_category(value: Any) -> int | None:
    """From a label, or from a struct of them, the most specific first."""
    if isinstance(value, dict):
        hierarchy = value.get("hierarchy")
        labels = [value.get("primary"), *([] if hierarchy is None else hierarchy[::-1])]
    else:
        labels = [value]
    found = (tags.category_named(label) for label in labels if isinstance(label, str))
    return next((category for category in found if category is not None), None)


def _categories(table: Table) -> pd.Series:
    rows = table.rows
    if "key" in rows and "value" in rows:
        pairs = zip(rows["key"].astype(str).str.lower(), rows["value"].astype(str).str.lower(), strict=True)
        return pd.Series([tags.category_of({key: value}) for key, value in pairs], dtype=float)
    if not table.find(CATEGORY[:4]) and (keys := [key for key in tags.osm() if key in rows]):
        objects = rows[keys].astype("str").fillna("").to_dict("records")
        return pd.Series(map(tags.category_of, objects), dtype=float)
    if not table.find(_OVERTURE):
        return pd.Series(map(_overture_category, table.column(CATEGORY)), dtype=float)
    category = pd.Series(map(_overture_category, table.column(_OVERTURE)), dtype=float)
    doubtful = table.numbers(("confidence",), grouped=False) < LEAST_CONFIDENCE if "confidence" in rows else False
    closed = (rows["operating_status"] == "permanently_closed").to_numpy() if "operating_status" in rows else False
    return category.mask(np.zeros(len(rows), bool) | doubtful | closed)


@lru_cache(maxsize=2)
def read(path: Path, checksum: str) -> pd.DataFrame:
    """`lon`, `lat` and `category`, which is NaN for a point that fits none. The `checksum` keys the memory."""
    if path.suffix.lower() == ".pbf":
        try:
            return pd.DataFrame(_osm_points(path), columns=["lon", "lat", "category"], dtype=float)
        except RuntimeError as error:
            raise InputError(f"Cannot read {path.name} as an OpenStreetMap extract: {error}.") from error
    table, shapes = read_located(path, [*CATEGORY, "key", "value", *tags.osm()])
    lon, lat = shapely.get_coordinates(shapely.centroid(shapes)).T
    points = pd.DataFrame({"lon": lon, "lat": lat, "category": _categories(table)})
    if points.category.isna().all():
        raise InputError(f"No point in {path.name} has a known category, such as {', '.join(POI_CATEGORIES[:7])}.")
    return points


def count(points: pd.DataFrame, grid: Grid) -> tuple[NDArray, int]:
    """Points in each cell and category, (cells, 34), and how many more in the cells have no category."""
    cell = grid.locate(points[["lon", "lat"]].to_numpy())
    category = points.category.fillna(len(POI_CATEGORIES)).to_numpy(int)[cell >= 0]
    width = len(POI_CATEGORIES) + 1
    counts = np.bincount(cell[cell >= 0] * width + category, minlength=len(grid) * width).reshape(-1, width)
    return counts[:, :-1].astype(np.int32), int(counts[:, -1].sum())
