"""Countries and territories, by ISO 3166 alpha-2 code."""

import json
from dataclasses import dataclass
from functools import cache

from worldmove_core.environment import ASSETS

PATH = ASSETS / "world" / "countries.json"


@dataclass(frozen=True)
class Country:
    """A country's names and size, from GeoNames, and its rates, which are its continent's median where unknown."""

    name: str
    alpha3: str
    continent: str
    population: int
    employed: float  # share of all residents (World Bank)
    vehicles: float  # a resident, around 2005 (Gapminder)


@cache
def countries() -> dict[str, Country]:
    """Every country, by code."""
    return {code: Country(**fields) for code, fields in json.loads(PATH.read_bytes()).items()}
