"""Cities' administrative boundaries from Who's On First."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import Boundary, mend
from worldmove_core.places.catalogue import City
from worldmove_core.progress import Progress
from worldmove_core.sources import web

RECORDS = web.Service("Who's On First", "WORLDMOVE_WOF_URL", "https://data.whosonfirst.org", keep_days=90)
INDEX = web.Service("Who's On First's index", "WORLDMOVE_WOF_INDEX_URL", "https://data.geocode.earth", keep_days=90)
PLACE_TYPES = ("locality", "localadmin", "county")
MOST_HOPS = 4
LARGEST_PARENT = 5  # times the area of the city's urban outline


def _links(body: Path) -> Path:
    places = pd.read_parquet(body, columns=["id", "gn_id", "placetype"]).dropna().astype(str)
    places[places.placetype.isin(PLACE_TYPES)].to_parquet(out := body.with_suffix(".parquet"))
    return out


def _sound(body: Path) -> Path:
    feature = json.loads(body.read_bytes())
    if not (feature["properties"]["wof:id"] and feature["geometry"]["type"]):
        raise ValueError("not a record")
    return body


def record(wof_id: int, progress: Progress) -> dict[str, Any]:
    """A record as a GeoJSON feature."""
    digits = str(wof_id)
    folders = "/".join(digits[at : at + 3] for at in range(0, len(digits), 3))
    return json.loads(web.fetch(RECORDS, f"/{folders}/{digits}.geojson", _sound, progress).read_bytes())


def _polygon(wof_id: int, outline: shapely.Geometry, progress: Progress) -> tuple[shapely.Geometry, str] | None:
    """A record's polygon and its description, following successors and, from a point, a parent of likely size."""
    largest = float("inf")
    for _ in range(MOST_HOPS):
        feature = record(wof_id, progress)
        facts = feature["properties"]
        shape = shapely.geometry.shape(feature["geometry"])
        retired = facts.get("mz:is_current") == 0 or facts.get("edtf:deprecated", "") not in ("", "uuuu")
        if facts.get("wof:superseded_by"):
            wof_id = int(facts["wof:superseded_by"][0])
        elif retired or facts["wof:placetype"] not in PLACE_TYPES or shape.area > largest:
            return None
        elif shape.area:
            return mend([shape]), f"Who's On First {facts['wof:placetype']} {facts['wof:name']} ({wof_id})"
        elif (wof_id := int(facts.get("wof:parent_id", -1))) > 0:
            largest = LARGEST_PARENT * outline.area
        else:
            return None
    return None


def boundary_of(city: City, progress: Progress) -> Boundary:
    """A city's polygon, or its bundled outline, saying so, if Who's On First has none."""
    path = f"/wof/dist/parquet/whosonfirst-data-admin-{city.country_code.lower()}-latest.parquet"
    links = pd.read_parquet(web.fetch(INDEX, path, _links, progress))
    bundled = Boundary.of_city(city)
    links = links[links.gn_id == str(city.id)].sort_values("placetype", key=lambda kinds: kinds.map(PLACE_TYPES.index))
    for wof_id in links.id.head(MOST_HOPS):
        if not wof_id.isdecimal():
            raise InputError(f"Who's On First's index has a damaged id for {city.name}.")
        if found := _polygon(int(wof_id), bundled.shape, progress):
            return replace(bundled, shape=found[0], source=found[1], status="measured", whole_town=False)
    return replace(bundled, source=f"{bundled.source}; Who's On First has no polygon of {city.name}")
