"""Green space from OpenStreetMap, as polygons in EPSG:4326."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.progress import Progress, silent
from worldmove_core.sources import overpass
from worldmove_core.sources.web import Answers

TAGS = {
    "leisure": ("park", "garden", "nature_reserve"),
    "landuse": ("forest", "grass", "recreation_ground", "village_green"),
    "natural": ("wood",),
}


@lru_cache(maxsize=2)
def of_extract(path: Path, checksum: str) -> NDArray:
    """From an .osm.pbf. The `checksum` keys the memory."""
    import osmium

    def green() -> osmium.filter.TagFilter:
        return osmium.filter.TagFilter(*((key, value) for key, values in TAGS.items() for value in values))

    factory = osmium.geom.WKBFactory()
    shapes = []
    try:
        for thing in (
            osmium.FileProcessor(osmium.io.File(str(path.resolve()), "pbf")).with_areas(green()).with_filter(green())
        ):
            if isinstance(thing, osmium.osm.Area):
                with suppress(RuntimeError):  # a ring that the extract cuts open
                    shapes.append(factory.create_multipolygon(thing))
    except RuntimeError as error:
        raise InputError(f"Cannot read {path.name}: it is not a whole OpenStreetMap extract.") from error
    return shapely.from_wkb(np.array(shapes, object))


def _areas(body: Path) -> Path:
    shapes = []
    for element in overpass.elements(json.loads(body.read_bytes())):
        ways = [part.get("geometry") or [] for part in element.get("members", [element])]
        lines = [
            shapely.LineString([(point["lon"], point["lat"]) for point in way if point]) for way in ways if len(way) > 1
        ]
        shapes.append(shapely.build_area(shapely.MultiLineString(lines)).wkb)
    pd.DataFrame({"wkb": shapes}).to_parquet(out := body.with_suffix(".parquet"))
    return out


def of_overpass(shape: shapely.Geometry, progress: Progress = silent) -> tuple[NDArray, Answers]:
    """From the Overpass API, with the answers, which may have gaps."""
    found = overpass.answers(shape, progress, overpass.Question(f"{overpass.union_of('wr', TAGS)}out geom;", _areas))
    return shapely.from_wkb(pd.concat(map(pd.read_parquet, found.files)).wkb.unique().astype(object)), found
