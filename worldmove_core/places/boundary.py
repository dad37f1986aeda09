"""The area of a run: a catalogue entry, a file, a box or a drawn shape."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import shapely
from shapely.affinity import translate

from worldmove_core.errors import InputError
from worldmove_core.files.crossings import check_crossings
from worldmove_core.files.user_file import File, as_file
from worldmove_core.places import catalogue, gazetteer, search
from worldmove_core.places.catalogue import City
from worldmove_core.places.projection import KM_PER_DEGREE, LocalProjection, wrap

MAX_CELLS = 50_000  # five times Tokyo; a region this large is no longer one daily travel area
MAX_SPAN_KM = 800  # beyond this a flat kilometre grid bends, and the rasters read for it grow large
MAX_VERTICES = 200_000
MAX_OUTLINE_KM = 50_000  # the work of cutting cells grows with it
MAX_LATITUDE = 85


@dataclass(frozen=True)
class Boundary:
    """A valid polygon in EPSG:4326, with a name. Across the antimeridian its longitudes run on past 180."""

    name: str
    shape: shapely.Geometry
    country_code: str
    time_zone: str
    source: str
    status: Literal["measured", "supplied", "estimated"]
    city_id: int | None = None
    whole_town: bool = False  # so that it cuts no other

    @classmethod
    def of_city(cls, city: City) -> Self:
        """The outline of a catalogue entry."""
        source = {
            "urban": "Built-up land within commuting reach, from the JRC settlement map and Kontur Population",
            "circle": "Circle around the GeoNames point",
            "country": "The country's land within OpenStreetMap's borders of 2017",
            "region": "The region as Natural Earth draws it",
        }[city.outline_kind]
        shape = shapely.from_wkb(catalogue.outline_wkb(city.id))
        is_whole = not (city.part_of or city.is_territory)
        return cls(city.name, shape, city.country_code, city.time_zone, source, "estimated", city.id, is_whole)

    @classmethod
    def of_shapes(cls, shapes: Sequence[shapely.Geometry], source: str = "Drawn shape") -> Self:
        """The union of polygons in EPSG:4326, named after the largest city inside it, or else the largest place."""
        shape = mend(shapes)
        _check_length(shape)
        cities = catalogue.table()
        held = shapely.contains_xy(shape, wrap(cities["lon"].to_numpy(), shape.centroid.x), cities["lat"].to_numpy())
        if held.any():
            city = catalogue.entry(cities["id"][held.argmax()].as_py())
            return cls(f"Area near {city.name}", shape, city.country_code, city.time_zone, source, "supplied")
        places = gazetteer.within(shape.bounds)
        places = places[shapely.contains_xy(shape, places.lon, places.lat)].nlargest(1, "population")
        if places.empty:
            places = gazetteer.nearest(*shapely.get_coordinates(shape.centroid).T)
        place = places.iloc[0]
        return cls(f"Area near {place['name']}", shape, place.country, place.time_zone, source, "supplied")

    @classmethod
    def of_box(cls, west: float, south: float, east: float, north: float) -> Self:
        """A box in degrees. A west edge greater than the east edge crosses the antimeridian."""
        if not all(abs(edge) <= 1440 for edge in (west, south, east, north)):
            raise InputError("The box is not four numbers of degrees: west, south, east, north.")
        source = f"Box {west:g},{south:g},{east:g},{north:g}"
        east += 360 * (east < 0 < west)
        if not (west < east and south < north):
            raise InputError(f"{source} is not W,S,E,N: west must be less than east, and south less than north.")
        _check_degrees(np.array([[west, south], [east, north]]))
        return cls.of_shapes([shapely.segmentize(shapely.box(west, south, east, north), 90)], source)

    @classmethod
    def of_file(cls, file: File) -> Self:
        """All the polygons of a vector file's only layer, or of its chosen one."""
        from worldmove_core.files.vectors import read_layer

        table, shapes = read_layer(as_file(file, "boundary"))
        table.dropped(shapely.get_dimensions(shapes) < 2, "with no polygon")
        try:
            return cls.of_shapes(list(shapes), " ".join([f"File {table.name}.", *table.notes]).removesuffix("."))
        except InputError as error:
            raise InputError(f"{table.name}: {error}") from error

    @cached_property
    def projection(self) -> LocalProjection:
        """Kilometres from the centroid."""
        return LocalProjection(round(self.shape.centroid.x, 6), round(self.shape.centroid.y, 6))

    @cached_property
    def shape_km(self) -> shapely.Geometry:
        """The shape in `projection`."""
        return self.projection.project(self.shape)

    def to_geojson(self) -> str:
        """A GeoJSON Feature, cut at the antimeridian as RFC 7946 asks."""
        shape = self.shape
        if shape.bounds[0] < -180 or shape.bounds[2] > 180:
            world = shapely.box(-180, -90, 180, 90)
            shape = shapely.MultiPolygon(_polygons([translate(shape, turn) & world for turn in (-360, 0, 360)]))
        geometry = shapely.geometry.mapping(shapely.orient_polygons(shape))
        return json.dumps({"type": "Feature", "properties": {"name": self.name}, "geometry": geometry})


type Place = Boundary | City | shapely.Geometry | str | int | os.PathLike[str] | tuple[float, float, float, float]


def resolve(place: Place) -> Boundary:
    """The boundary of a city's name or id, a file, a (west, south, east, north) box or a shapely polygon."""
    if isinstance(place, Boundary):
        return place
    if isinstance(place, City):
        return Boundary.of_city(place)
    if isinstance(place, shapely.Geometry):
        return Boundary.of_shapes([place], "Supplied shape")
    if isinstance(place, tuple | list):
        return Boundary.of_box(*place)
    if file := file_of(place):
        return Boundary.of_file(file)
    return Boundary.of_city(search.choose(str(place))[0])


def file_of(place: Place | None) -> File | None:
    """A place, if it is a file."""
    return place if isinstance(place, os.PathLike) or (isinstance(place, str) and search.is_file_name(place)) else None


def _polygons(shapes: Any) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]


def _check_degrees(lonlat: np.ndarray) -> None:
    # Maps that scroll round the world give longitudes past 180, so a few turns are allowed.
    if not (np.abs(lonlat) <= [1440, 90]).all():
        raise InputError("The coordinates are not longitude and latitude. Check their order and the declared CRS.")
    if (np.abs(lonlat[:, 1]) > MAX_LATITUDE).any():
        raise InputError(f"The area reaches beyond latitude {MAX_LATITUDE}, where it has no residents.")


def mend(shapes: Sequence[shapely.Geometry]) -> shapely.Geometry:
    """One valid shape from polygons that may cross themselves, each other or the antimeridian. Checks the limits."""
    polygons = _polygons(list(shapes))
    if not polygons:
        raise InputError("The boundary holds no polygon; points and lines enclose no area.")
    lonlat = shapely.get_coordinates(polygons)
    if len(lonlat) > MAX_VERTICES:
        raise InputError(f"The boundary has {len(lonlat):,} vertices; the limit is {MAX_VERTICES:,}. Simplify it.")
    _check_degrees(lonlat)
    whole_world = np.ptp(lonlat[:, 0]) >= 360 and (np.abs(lonlat[:, 0]) == 180).all()
    if not whole_world:
        polygons = shapely.transform(
            polygons, lambda xy: np.column_stack([wrap(xy[:, 0], float(wrap(lonlat[0, 0]))), xy[:, 1]])
        )
    check_crossings(polygons, "The boundary")
    shape = shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))
    if shape.area == 0:
        raise InputError("The boundary is empty: its polygons enclose no area.")
    _check_size(shape)
    return translate(shape, float(wrap(shape.centroid.x)) - shape.centroid.x)


def _check_size(shape: shapely.Geometry) -> None:
    west, south, east, north = shape.bounds
    km_east = KM_PER_DEGREE * np.cos(np.radians(shape.centroid.y))
    check_cells(shape.area * km_east * KM_PER_DEGREE, slack=1.02)
    span = max((east - west) * km_east, (north - south) * KM_PER_DEGREE)
    if span > MAX_SPAN_KM:
        raise InputError(f"The area is {span:,.0f} km across; the limit is {MAX_SPAN_KM} km. Choose a smaller one.")


def _check_length(shape: shapely.Geometry) -> None:
    if (km := shape.length * KM_PER_DEGREE * np.sqrt(np.cos(np.radians(shape.centroid.y)))) > MAX_OUTLINE_KM:
        raise InputError(f"The outline is about {km:,.0f} km long; the limit is {MAX_OUTLINE_KM:,} km. Simplify it.")


def check_cells(cells: float, slack: float = 1.0) -> None:
    """Refuse an area of too many cells; `slack` allows for a count that is only approximate."""
    if cells > MAX_CELLS * slack:
        raise InputError(f"The area has about {cells:,.0f} cells; the limit is {MAX_CELLS:,}. Choose a smaller one.")
