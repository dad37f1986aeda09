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
    children: float  # share aged under 15; this and the rest are the World Bank's
    seniors: float  # share aged 65 or more
    urban: float
    primary: float  # gross enrolment, which can pass 1
    secondary: float
    tertiary: float
    working_women: float  # their labour force participation over men's
    men: float  # share of those of working age


@cache
def countries() -> dict[str, Country]:
    """Every country, by code."""
    return {code: Country(**fields) for code, fields in json.loads(PATH.read_bytes()).items()}
