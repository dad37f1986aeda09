"""Job centres: the bundled, model-labelled table, and a main centre inferred for each city that it lacks."""

from functools import cache

import numpy as np
import pandas as pd

from worldmove_core.environment import ASSETS
from worldmove_core.places import catalogue
from worldmove_core.places.countries import countries
from worldmove_core.places.projection import Bounds, wrap

PATH = ASSETS / "world" / "centres.csv"
KINDS = ("business", "campus", "industry", "port", "airport")
# A main centre in a city of a million, and the power of the population by which each figure changes. The table's own
# cities teach these; scripts/check_centres.py prints them.
MAIN_SHARE, SHARE_POWER = 0.19, -0.22  # of the city's workers
MAIN_RADIUS_KM = 1.66
RADIUS_POWER = 0.15
_TAUGHT = (1e5, 2e6)  # people


@cache
def labelled() -> pd.DataFrame:
    """`city` (an id), `name`, `kind`, `lon`, `lat`, `jobs` and `radius_km`. Each city's main centre comes first."""
    return pd.read_csv(PATH, keep_default_na=False)


def inferred(cities: pd.DataFrame) -> pd.DataFrame:
    """A main centre for some rows of the catalogue, with the columns of `labelled` but no name."""
    employed = cities.country_code.map({code: country.employed for code, country in countries().items()})
    share = MAIN_SHARE * (cities.population.clip(*_TAUGHT) / 1e6) ** SHARE_POWER
    jobs = share * employed * cities.population
    radius_km = MAIN_RADIUS_KM * (cities.population / 1e6) ** RADIUS_POWER
    return cities[["lon", "lat"]].assign(city=cities.id, name="", kind=KINDS[0], jobs=jobs, radius_km=radius_km)


@cache
def world() -> pd.DataFrame:
    """Every centre, labelled or inferred."""
    cities = catalogue.table().select(["id", "country_code", "lon", "lat", "population", "part_of"]).to_pandas()
    lacking = cities[(cities.part_of == "") & ~cities.id.isin(labelled().city)]
    return pd.concat([labelled(), inferred(lacking)], ignore_index=True)


def within(table: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
    """The centres of a table that lie in a box, at the longitudes of the box."""
    west, south, east, north = bounds
    lon = wrap(table.lon, (west + east) / 2)
    lat = table.lat.to_numpy()
    rows = np.flatnonzero((west <= lon) & (lon <= east) & (south <= lat) & (lat <= north))
    return table.iloc[rows].assign(lon=lon[rows])
