"""Points of interest from files: an OpenStreetMap extract, Overture places, or a user's own points."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import numbers, roles
from worldmove_core.files.located import read_located
from worldmove_core.files.table import Table
from worldmove_core.files.user_file import UserFile
from worldmove_core.places.grid import Grid
from worldmove_core.sources import tags
from worldmove_core.sources.categories import POI_CATEGORIES

LEAST_CONFIDENCE = 0.5  # of an Overture place; below it lie most of the duplicates and junk
_OVERTURE = "taxonomy|basic_category|categories"
_ROWS_A_PART = 200_000


class Pois(NamedTuple):
    """`points` has `lon`, `lat` and `category`, which is NaN for one that fits none."""

    points: pd.DataFrame
    account: str = ""
    has_jobs: bool = False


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


def _of_labels(column: pd.Series) -> NDArray:
    if isinstance(column.dtype, pd.StringDtype):
        codes, labels = pd.factorize(column)
        return np.array([*map(_overture_category, labels), None], float)[codes]
    parts = (column[first : first + _ROWS_A_PART].tolist() for first in range(0, len(column), _ROWS_A_PART))
    return np.concatenate([np.array(list(map(_overture_category, part)), float) for part in parts])


def _of_tags(pairs: pd.DataFrame, are_keys: bool) -> NDArray:
    """From columns that are OpenStreetMap's keys, or else from a key and a value."""
    groups = pairs.astype("str").fillna("").apply(lambda column: column.str.lower()).groupby(list(pairs), sort=False)
    distinct = groups.size().index.to_frame().to_dict("records")
    found = [tags.category_of(row if are_keys else {row["key"]: row["value"]}) for row in distinct]
    return np.array(found, float)[groups.ngroup()]


def _categories(table: Table) -> NDArray:
    named = table.candidates("category")
    if not table.is_chosen("category"):
        if table.candidates("key") and table.candidates("value"):
            return _of_tags(pd.DataFrame({role: table.column(role) for role in ("key", "value")}), False)
        is_vague = not named or roles.fits("fclass|type|class|kind", named[0])
        if is_vague and (keys := [key for key in tags.osm() if table.candidates(key)]):
            return _of_tags(pd.DataFrame({key: table.column(key) for key in keys}), True)
    category = _of_labels(table.column("category"))
    if roles.fits(_OVERTURE, table.taken["category"]):
        if table.find("confidence"):
            table.dropped(doubtful := numbers.numbers(table, table.column("confidence")) < LEAST_CONFIDENCE, "in doubt")
            category[doubtful] = -1
        if table.find("operating_status"):
            table.dropped(closed := table.column("operating_status").isin(["permanently_closed"]), "as closed")
            category[closed] = -1
    return category


@lru_cache(maxsize=2)
def read(file: UserFile, checksum: str) -> Pois:
    """A file's points. The `checksum` keys the memory."""
    if file.ending == ".pbf":
        try:
            return Pois(pd.DataFrame(_osm_points(file.path), columns=["lon", "lat", "category"], dtype=float))
        except RuntimeError as error:
            raise InputError(f"Cannot read {file.name}: it is not a whole OpenStreetMap extract.") from error
    rows = read_located(file)
    points = pd.DataFrame(rows.lonlat, columns=["lon", "lat"]).assign(category=_categories(rows.table))
    points = points[rows.placed & (points.category != -1)]
    if points.category.isna().all():
        raise InputError(f"No point in {file.name} has a known category, such as {', '.join(POI_CATEGORIES[:7])}.")
    return Pois(points, rows.table.account, bool(rows.table.candidates("jobs")))


def count(points: pd.DataFrame, grid: Grid) -> tuple[NDArray, int]:
    """Points in each cell and category, (cells, 34), and how many more in the cells have no category."""
    cell = grid.locate(points[["lon", "lat"]].to_numpy())
    category = points.category.fillna(len(POI_CATEGORIES)).to_numpy(int)[cell >= 0]
    width = len(POI_CATEGORIES) + 1
    counts = np.bincount(cell[cell >= 0] * width + category, minlength=len(grid) * width).reshape(-1, width)
    return counts[:, :-1].astype(np.int32), int(counts[:, -1].sum())
