"""The land beyond a boundary whose people come in: the rest of any town that it cuts, and its commuter belt."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize, shapes
from rasterio.transform import Affine
from scipy import ndimage

from worldmove_core.places import borders, catalogue
from worldmove_core.places.boundary import MAX_CELLS, Boundary
from worldmove_core.places.grid import roughened
from worldmove_core.places.projection import wrap
from worldmove_core.sources.estimate import density_at

REACHES_KM = (30, 15, 5)  # into a cut town: the first that keeps the run within the limit of cells
LEAST_PART = 0.25  # of the built-up land inside, for a town to count as the area's own
LEAST_OUTSIDE = 0.1  # of a town, for it to count as cut
BELT_KM = 15
BELT_FADE_KM = 6  # a place counts for its people, less by a factor of e for each such distance
BELT_SHARE = 0.85  # of that count; the thinly settled rest is left out, since its cells would take most of the time
LEAST_BELT = 0.01  # of the area's own people
BELT_CELLS = (300, 0.25)  # at most the greater of a number, and a share of the area's own
_CELLS_A_KM2 = 1.6  # at worst: hexagons, and the cells that an edge cuts
_SEARCH_DEGREES = 2.5  # no outline reaches this far from its city's centre


@dataclass(frozen=True)
class Surroundings:
    """A shape in the km of a boundary's projection, which may be empty, and the names of the towns that are cut."""

    shape: shapely.Geometry
    towns: list[str]

    @property
    def description(self) -> str:
        """For a label."""
        belt = f"settled land within {BELT_KM} km"
        return f"The rest of {' and '.join(self.towns)}, and any other {belt}" if self.towns else f"The {belt}"


ISLAND = Surroundings(shapely.Polygon(), [])


def _cut_towns(boundary: Boundary) -> Surroundings:
    area = boundary.shape_km
    projection = boundary.projection
    table = catalogue.table()
    lon = wrap(table["lon"].to_numpy(), projection.lon)
    lat = table["lat"].to_numpy()
    near = shapely.dwithin(shapely.points(lon, lat), boundary.shape.envelope, _SEARCH_DEGREES)
    cities = [city for city in map(catalogue.entry, table["id"].to_numpy()[near]) if not city.part_of]
    outlines = shapely.from_wkb([catalogue.outline_wkb(city.id) for city in cities])
    outlines = shapely.make_valid(shapely.transform(outlines, projection.to_km))
    inside = shapely.area(shapely.intersection(outlines, area))
    cut = (inside > LEAST_PART * inside.sum()) & (inside < (1 - LEAST_OUTSIDE) * shapely.area(outlines))
    if cut.any():
        beyond = shapely.union_all(outlines[cut]) - area
        rough = roughened(area)
        for reach in REACHES_KM:
            ring = shapely.make_valid(beyond & rough.buffer(reach, quad_segs=4))
            if ring.area > 1 and (ring.area + area.area) * _CELLS_A_KM2 < MAX_CELLS:
                return Surroundings(
                    ring.buffer(0), [city.name for city, is_cut in zip(cities, cut, strict=True) if is_cut]
                )
    return ISLAND


def _reachable(lonlat: NDArray, own: NDArray) -> NDArray:
    """Which points lie in a country that the `own` points are in, or in one that is open to it."""
    codes, country = np.unique(borders.countries_at(lonlat), return_inverse=True)
    held = np.bincount(country, own, len(codes)) >= 0.02 * own.sum()  # a boundary along a border strays over it
    return np.array([any(borders.are_open(code, other) for other in codes[held]) for code in codes])[country]


def _belt(boundary: Boundary, taken: shapely.Geometry) -> shapely.Geometry:
    """Whole square kilometres around a boundary, other than those `taken`, where most of its neighbours live."""
    area = boundary.shape_km
    west, south, east, north = np.floor(area.bounds).astype(int) + np.array([-1, -1, 1, 1]) * (BELT_KM + 1)
    transform = Affine(1, 0, west, 0, 1, south)
    size = (north - south, east - west)
    km = ndimage.distance_transform_edt(rasterize([area], size, transform=transform, all_touched=True) == 0)
    row, column = np.nonzero(km <= BELT_KM)
    xy = np.column_stack([west + column, south + row]) + 0.5
    lonlat = boundary.projection.to_degrees(xy)
    is_own = shapely.contains_xy(area, xy)
    people = density_at(lonlat) * _reachable(lonlat, is_own if is_own.any() else km[row, column] == 0)
    counts = people * np.exp(-km[row, column] / BELT_FADE_KM) * ~shapely.contains_xy(taken, xy)

    order = np.argsort(-counts, kind="stable")
    room = MAX_CELLS / _CELLS_A_KM2 - taken.area
    wanted = np.searchsorted(np.cumsum(counts[order]), BELT_SHARE * counts.sum()) + 1
    chosen = order[: int(max(min(wanted, max(BELT_CELLS[0], BELT_CELLS[1] * area.area), room), 0))]
    if counts[chosen].sum() <= LEAST_BELT * people[is_own].sum():
        return shapely.Polygon()
    mask = np.zeros(size, np.uint8)
    mask[row[chosen], column[chosen]] = 1
    return shapely.MultiPolygon([shapely.geometry.shape(part) for part, _ in shapes(mask, mask, transform=transform)])


def surroundings(boundary: Boundary) -> Surroundings:
    """What lies around a boundary."""
    cut = ISLAND if boundary.whole_town else _cut_towns(boundary)
    taken = boundary.shape_km | cut.shape
    shapely.prepare([boundary.shape_km, taken])
    return Surroundings((_belt(boundary, taken) | cut.shape) - boundary.shape_km, cut.towns)
