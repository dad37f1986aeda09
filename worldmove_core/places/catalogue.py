"""The bundled catalogue of cities. Only pyarrow is imported, so that listing cities starts quickly."""

from dataclasses import dataclass, fields
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from worldmove_core.environment import ASSETS
from worldmove_core.places.countries import countries

PATH = ASSETS / "world" / "cities.parquet"


@dataclass(frozen=True)
class City:
    """A catalogue entry. Its `population` is the offline estimate for its outline, not a count."""

    id: int  # in GeoNames
    name: str
    region: str  # state or province; may be empty
    country_code: str
    lon: float
    lat: float
    population: int
    area_km2: float
    time_zone: str
    part_of: str  # the city whose outline holds this one, as Tokyo's holds Yokohama; else empty
    outline_kind: str  # "urban", or "circle" where the settlement map shows no town

    @property
    def country(self) -> str:
        """The country's name."""
        return countries()[self.country_code].name

    @property
    def label(self) -> str:
        """Name, region and country, which the search resolves back to this city wherever they are unique."""
        region = self.region if self.name not in self.region else ""
        return ", ".join(filter(None, (self.name, region, self.country)))


@cache
def table() -> pa.Table:
    """The fields of every `City`, largest first."""
    return pq.ParquetFile(PATH).read([field.name for field in fields(City)])


def at(rows: list[int]) -> list[City]:
    """The cities in some rows of `table`."""
    return [City(**table().slice(row, 1).to_pylist()[0]) for row in rows]


@cache
def all_cities() -> tuple[City, ...]:
    """Every city, largest first."""
    return tuple(City(**row) for row in table().to_pylist())


@cache
def rows_by_id() -> dict[int, int]:
    """Each city's row in `table`."""
    return {city: row for row, city in enumerate(table()["id"].to_pylist())}


@cache
def _outlines() -> pa.ChunkedArray:
    return pq.ParquetFile(PATH).read(["outline"])["outline"]


def outline_wkb(city: City) -> bytes:
    """A city's outline as WKB, in EPSG:4326."""
    return _outlines()[rows_by_id()[city.id]].as_py()
