"""National borders from OpenStreetMap, out to sea, in EPSG:4326; and which of them people cross freely."""

from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray

from worldmove_core.environment import ASSETS
from worldmove_core.places import gazetteer
from worldmove_core.places.projection import wrap

PATH = ASSETS / "world" / "borders.parquet"
# Groups within which nobody needs papers to go to work. Small states count with the area that surrounds them.
_FREE_MOVEMENT = (
    "AT BE BG CH CZ DE DK EE ES FI FR GR HR HU IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK AD AX GI MC SM VA",
    "GB IE GG IM JE",
    "BT IN NP",
    "BY RU",
    "MF SX",
)


def are_open(one: str, other: str) -> bool:
    """Whether people move freely between two countries, by their codes."""
    return one == other or any(one in group and other in group for group in _FREE_MOVEMENT)


@cache
def table() -> pa.Table:
    """One row a polygon, with its `country` and bounds. No two countries overlap."""
    return pq.ParquetFile(PATH).read()


@lru_cache(maxsize=64)
def _polygon(row: int) -> shapely.Polygon:
    return shapely.from_wkb(table()["wkb"][row].as_py())


def territory(code: str) -> shapely.Geometry:
    """A country's land and territorial waters."""
    return shapely.union_all([_polygon(row) for row in np.flatnonzero(table()["country"].to_numpy() == code)])


def countries_at(lonlat: NDArray) -> NDArray:
    """The country code of each of a compact set of points, (n, 2). On the high seas it is the nearest place's."""
    stored = table()
    lon = wrap(lonlat[:, 0])
    lat = lonlat[:, 1]
    west, south, east, north = (stored[edge].to_numpy() for edge in ("west", "south", "east", "north"))
    codes = np.full(len(lon), "", "U2")
    for row in np.flatnonzero((west <= lon.max()) & (east >= lon.min()) & (south <= lat.max()) & (north >= lat.min())):
        left = np.flatnonzero(codes == "")
        codes[left[shapely.contains_xy(_polygon(row), lon[left], lat[left])]] = stored["country"][row].as_py()
    if (lost := codes == "").any():
        codes[lost] = gazetteer.nearest(*lonlat[lost].T).country.to_numpy(str)
    return codes
