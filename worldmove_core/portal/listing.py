"""The catalogue as the world page lists it."""

from functools import cache

import pandas as pd

from worldmove_core.places import catalogue
from worldmove_core.places.countries import countries
from worldmove_core.places.search import MAX_QUERY, search

MATCHES = 100
AT_ONCE = 2000  # cities that are listed unasked
SIZES = {
    "Any size": 0,
    "100,000 or more": 100_000,
    "500,000 or more": 500_000,
    "1 million or more": 10**6,
    "5 million or more": 5 * 10**6,
}


@cache
def cities() -> pd.DataFrame:
    """Every city, largest first, with its `country` and `continent`."""
    table = catalogue.table().to_pandas()
    known = countries()
    names = {
        field: table.country_code.map({code: getattr(known[code], field) for code in known})
        for field in ("name", "continent")
    }
    return table.assign(country=names["name"], continent=names["continent"])


def within(continent: str | None, country: str | None = None, least: int = 0) -> pd.DataFrame:
    """The cities that pass some filters."""
    table = cities()
    return table[
        (table.continent == (continent or table.continent))
        & (table.country == (country or table.country))
        & (table.population >= least)
    ]


def found(query: str, among: pd.DataFrame | None) -> list[catalogue.City]:
    """A query's matches, best first, perhaps only those among some cities."""
    matches = search(query[:MAX_QUERY], limit=MATCHES) if query.strip() else []
    ids = None if among is None else set(among.id)
    return [city for city in matches if ids is None or city.id in ids]


def matching(found: list[catalogue.City]) -> pd.DataFrame:
    """The cities among a search's results, in its order."""
    return pd.DataFrame({"id": [city.id for city in found]}, dtype=int).merge(cities())
