"""The bundled catalogue of cities, and of countries and their regions. Only pyarrow is imported, to start quickly."""

from dataclasses import dataclass, field, fields
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from worldmove_core.environment import ASSETS
from worldmove_core.places.countries import countries

PATH = ASSETS / "world" / "cities.parquet"
LEAST_TOWN = 50_000  # people; a place this large is listed, if it lies in no other city
TERRITORIES = ("country", "region")


@dataclass(frozen=True)
class City:
    """A catalogue entry: a city, or a country or region. Its `population` is an estimate for its outline."""

    id: int  # in GeoNames, but for some regions
    name: str
    region: str  # state or province; may be empty
    country_code: str
    lon: float  # of the main centre
    lat: float
    population: int
    area_km2: float
    time_zone: str
    part_of: str  # the city whose outline holds this one, as Tokyo's holds Yokohama; else empty
    outline_kind: str  # "urban"; "circle" where the maps show no town; or one of TERRITORIES
    matched: str = field(default="", compare=False)  # how a search found it, if not by its name: "its suburb Ikeja"

    @property
    def country(self) -> str:
        """The country's name."""
        return countries()[self.country_code].name

    @property
    def is_territory(self) -> bool:
        """Whether it is a country or a region, and not a city."""
        return self.outline_kind in TERRITORIES

    @property
    def label(self) -> str:
        """Name, region and country, which the search resolves back to this entry wherever they are unique."""
        name = f"{self.name} ({self.outline_kind})" if self.is_territory else self.name
        region = self.region if self.name not in self.region else ""
        return ", ".join(filter(None, (name, region, self.country * (self.outline_kind != "country"))))

    @property
    def notes(self) -> list[str]:
        """What else a user needs to know of a match."""
        return [f"{lead} {fact}" for lead, fact in (("part of", self.part_of), ("by", self.matched)) if fact]


STORED = [column.name for column in fields(City) if column.compare]


@cache
def _entries() -> pa.Table:
    """Cities, largest first, and then territories."""
    return pq.ParquetFile(PATH).read(STORED)


@cache
def _column(name: str) -> pa.ChunkedArray:
    return pq.ParquetFile(PATH).read([name])[name]


@cache
def _rows() -> dict[int, int]:
    return {place: row for row, place in enumerate(_entries()["id"].to_pylist())}


@cache
def table() -> pa.Table:
    """The fields of every city, largest first."""
    kinds = _entries()["outline_kind"].to_pylist()
    return _entries().slice(0, sum(kind not in TERRITORIES for kind in kinds))


@cache
def all_cities() -> tuple[City, ...]:
    """Every city, largest first."""
    return tuple(City(**row) for row in table().to_pylist())


def find(place: int) -> City | None:
    """The entry of an id, if there is one."""
    return entry(place) if place in _rows() else None


def entry(place: int) -> City:
    """The entry of an id that the catalogue itself gave."""
    return City(**_entries().slice(_rows()[place], 1).to_pylist()[0])


def territories_of(place: int) -> list[int]:
    """The ids of the country and the regions in which an entry lies."""
    return _column("within")[_rows()[place]].as_py()


def cities_in(territory: City) -> list[City]:
    """The cities of a country or a region, largest first, without their parts."""
    cities = (city for city in all_cities() if city.country_code == territory.country_code and not city.part_of)
    return [city for city in cities if territory.id in territories_of(city.id)]


def labelled_people(place: int) -> int:
    """A large city's model-labelled population, which serves to check the estimate; 0 for any other entry."""
    return _column("labelled_people")[_rows()[place]].as_py()


def outlines() -> pa.ChunkedArray:
    """Every entry's, as WKB."""
    return _column("outline")


def outline_wkb(place: int) -> bytes | None:
    """An entry's outline as WKB, in EPSG:4326. A territory above the limits of an area has none."""
    return outlines()[_rows()[place]].as_py()
