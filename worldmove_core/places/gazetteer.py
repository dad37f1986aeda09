"""GeoNames' places of 500 people or more: they give any point a country, a time zone and a name nearby."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.environment import ASSETS
from worldmove_core.places.projection import Bounds, wrap

PATH = ASSETS / "world" / "gazetteer.parquet"
STEPS_PER_DEGREE = 1000


@cache
def places() -> pd.DataFrame:
    """`name`, `lon`, `lat`, `population`, `country` and `time_zone`, from south to north."""
    table = pd.read_parquet(PATH)
    return table.assign(lon=table.lon / STEPS_PER_DEGREE, lat=table.lat / STEPS_PER_DEGREE)


def within(bounds: Bounds) -> pd.DataFrame:
    """The places in a box, at the longitudes of the box."""
    west, south, east, north = bounds
    first, last = np.searchsorted(places().lat, [south, north])
    band = places().iloc[first:last]
    band = band.assign(lon=wrap(band.lon, (west + east) / 2))
    return band[band.lon.between(west, east)]


def unit_vectors(lon: NDArray, lat: NDArray) -> NDArray:
    """Points in degrees as (n, 3) points on the unit sphere."""
    lon = np.radians(lon)
    lat = np.radians(lat)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def nearest(lon: NDArray, lat: NDArray) -> pd.DataFrame:
    """The nearest place to each point of a compact set."""
    from scipy.spatial import KDTree

    near = within((lon.min() - 1, lat.min() - 1, lon.max() + 1, lat.max() + 1))
    near = near if len(near) else places()
    _, rows = KDTree(unit_vectors(near.lon.to_numpy(), near.lat.to_numpy())).query(unit_vectors(lon, lat))
    return near.iloc[rows]
