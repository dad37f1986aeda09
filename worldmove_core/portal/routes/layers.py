"""The bulky data behind the maps, which the browser fetches by address. Recent results are kept in memory."""

import json
from functools import cache, lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.analysis import presence
from worldmove_core.analysis.selection import Selection
from worldmove_core.analysis.spots import Spots
from worldmove_core.analysis.zones import Zones, sizes
from worldmove_core.errors import InputError
from worldmove_core.model.day import SLOTS
from worldmove_core.places import catalogue
from worldmove_core.places.countries import countries
from worldmove_core.run import cache as run_cache
from worldmove_core.run import flows
from worldmove_core.run.folder import Run

ANIMATED_PEOPLE = 20_000
MAX_FRAME_VALUES = 5_000_000  # 20 MB; a finer heatmap would show only the noise of the sample
TIMED = {
    "present": presence.present,
    "arrivals": presence.arrivals,
    "departures": presence.departures,
    "day-minus-night": presence.day_minus_night,
}


_opened = lru_cache(maxsize=8)(run_cache.require)


def open_run(key: str) -> Run:
    """A cached run, whose tables stay in memory while it is in use."""
    if not run_cache.touch(key):
        _opened.cache_clear()
    return _opened(key)


@lru_cache(maxsize=16)
def zones_of(key: str, km: int) -> Zones:
    """A run's zones."""
    if km not in sizes(run := open_run(key)):
        raise InputError(f"Zones can be {', '.join(map(str, sizes(run)))} km wide, not {km}.")
    return Zones(run, km)


def rings(shapes: NDArray) -> list[list[list[float]]]:
    """The rings of polygons, as lists of [lon, lat]."""
    lines = shapely.get_rings(shapely.get_parts(shapes))
    return [
        part.tolist()
        for part in np.split(shapely.get_coordinates(lines).round(5), np.cumsum(shapely.get_num_coordinates(lines)))[
            :-1
        ]
    ]


@lru_cache(maxsize=8)
def zones_json(key: str, km: int) -> bytes:
    """Each zone's ring and name."""
    zones = zones_of(key, km)
    return json.dumps({"rings": rings(zones.shapes), "names": zones.names}, separators=(",", ":")).encode()


@lru_cache(maxsize=8)
def frames(key: str, km: int, measure: str, only: Selection) -> NDArray:
    """A measure a km2 in each zone, (moments, zones): one of `TIMED`, or a single moment of a column of the cells."""
    zones = zones_of(key, km)
    cells = zones.run.cells
    if measure in TIMED:
        if len(zones) * zones.run.info["days"] * SLOTS > MAX_FRAME_VALUES:
            raise InputError("That is too many zones for a heatmap. Choose wider ones.")
        values = TIMED[measure](zones, only)
    elif measure == "popularity":
        return (100 * zones.total(cells.popularity) / np.bincount(zones.of_cell))[None].astype("<f4")
    elif measure == "pois":
        values = zones.total(cells.filter(like="poi_").sum(axis=1))[None]
    elif measure in ("population", "jobs") or (measure.startswith("poi_") and measure in cells):
        values = zones.total(cells[measure])[None]
    else:
        raise InputError(f"There is no map of {measure!r}.")
    return (values / zones.area_km2).astype("<f4")


@lru_cache(maxsize=8)
def stays(key: str) -> bytes:
    """The first people's stays as float32 rows of (person, first slot of the run, east, north, activity, minutes).

    East and north are degrees from the area's middle, which float32 holds to the metre. Minutes are of the trip there.
    """
    run = open_run(key)
    table = run.stays[run.stays.person < ANIMATED_PEOPLE]
    person = table.person.to_numpy()
    cell = table.cell.to_numpy()
    activity = table.activity.cat.codes.to_numpy()
    moved = (np.diff(np.column_stack([person, cell, activity]), axis=0, prepend=-1) != 0).any(axis=1)
    person = person[moved]
    cell = cell[moved]
    activity = activity[moved]
    lonlat = Spots(run).locate(person, cell, activity)
    offsets = lonlat - [run.projection.lon, run.projection.lat]
    minutes = flows.modes_and_minutes(table[moved], np.abs(np.diff(run.projection.to_km(lonlat) @ [1, 1j], prepend=0)))[
        1
    ]
    start = (table.day.to_numpy(int) * SLOTS + table.start_slot.to_numpy())[moved]
    return np.column_stack([person, start, offsets, activity, minutes]).astype("<f4").tobytes()


@cache
def cities_json() -> bytes:
    """Every city as [id, name, country code, lon, lat, population, part of], and the countries' names."""
    rows = [
        [city.id, city.name, city.country_code, round(city.lon, 3), round(city.lat, 3), city.population, city.part_of]
        for city in catalogue.all_cities()
    ]
    names = {code: country.name for code, country in countries().items()}
    return json.dumps({"cities": rows, "countries": names}, separators=(",", ":"), ensure_ascii=False).encode()
