"""Share the counts of pixels or zones among polygons, by exact overlap."""

from collections.abc import Iterator

import numpy as np
import shapely
from exactextract import Feature, FeatureSource, exact_extract
from exactextract.raster import NumPyRasterSource
from numpy.typing import NDArray
from scipy import ndimage, sparse

from worldmove_core.errors import InputError
from worldmove_core.places.projection import Bounds, LocalProjection, km_a_degree, wrap

NEARBY_DEGREES = 10  # a shape farther off than this cannot be projected soundly, and cannot touch the area
MAX_OVERLAPS = 3_000_000  # of a zone with a cell
_PAIRS_A_STEP = 100_000


class _Shape(Feature):
    """exactextract's own adapters pass every shape through JSON, which takes most of the time."""

    def __init__(self, wkb: bytes) -> None:
        super().__init__()
        self.wkb = wkb

    def geometry(self) -> bytes:
        return self.wkb

    def fields(self) -> list[str]:
        return []


class _Shapes(FeatureSource):
    def __init__(self, shapes: NDArray) -> None:
        super().__init__()
        self.wkb = shapely.to_wkb(shapes)

    def count(self) -> int:
        return len(self.wkb)

    def __iter__(self) -> Iterator[_Shape]:
        return map(_Shape, self.wkb)

    def srs_wkt(self) -> None:
        return None


def sum_over(counts: NDArray, bounds: Bounds, shapes: NDArray) -> NDArray:
    """Each shape's share of a north-up raster, (rows, columns), whose `bounds` are in the shapes' CRS."""
    totals = np.zeros(len(shapes))
    # Clipping can leave lines beside polygons, and exactextract refuses such mixtures.
    parts, owner = shapely.get_parts(shapes, return_index=True)
    keep = (shapely.area(parts) > 0) & shapely.intersects(shapely.envelope(parts), shapely.box(*bounds))
    if keep.any():
        sums = exact_extract(NumPyRasterSource(counts, *bounds), _Shapes(parts[keep]), "sum")
        np.add.at(totals, owner[keep], [feature["properties"]["sum"] for feature in sums])
    return totals


def sum_over_squares(counts: NDArray, bounds: Bounds, lonlat: NDArray) -> NDArray:
    """As `sum_over` for a raster in degrees, but many times quicker, for whole square kilometres at points, (n, 2)."""
    west, _, east, north = bounds
    pixels_a_degree = counts.shape[1] / (east - west)
    row = (north - lonlat[:, 1]) * pixels_a_degree
    column = (lonlat[:, 0] - west) * pixels_a_degree
    height, width = (pixels_a_degree / 2 / km for km in km_a_degree(lonlat[:, 1]))
    # A summed-area table, interpolated at the corners, shares the pixels that an edge cuts.
    table = np.pad(counts, [(1, 0), (1, 0)]).cumsum(axis=0, dtype=float).cumsum(axis=1)
    corners = [[row + down * height, column + right * width] for down in (-1, 1) for right in (-1, 1)]
    return [1, -1, -1, 1] @ np.array([ndimage.map_coordinates(table, at, order=1, mode="nearest") for at in corners])


def in_km(shapes: NDArray, projection: LocalProjection) -> NDArray:
    """Shapes in a projection's kilometres, made valid; those far from it become empty."""
    west, south, east, north = shapely.bounds(shapes).T
    middle = wrap((west + east) / 2, projection.lon) - projection.lon
    reach = NEARBY_DEGREES / np.cos(np.radians(projection.lat))
    near = (
        (np.abs(middle) < reach + (east - west) / 2)
        & (south < projection.lat + NEARBY_DEGREES)
        & (north > projection.lat - NEARBY_DEGREES)
    )
    projected = np.full(len(shapes), shapely.Polygon())
    for rows in np.split(np.flatnonzero(near), range(_PAIRS_A_STEP, near.sum(), _PAIRS_A_STEP)):
        projected[rows] = shapely.make_valid(shapely.transform(shapes[rows], projection.to_km))
    return projected


def overlaps(zones: NDArray, cells: NDArray) -> sparse.csr_array:
    """The area that each zone has in each cell, (zones, cells). Both are in one flat CRS."""
    tree = shapely.STRtree(cells)
    polygons = np.flatnonzero(shapely.area(zones) > 0)
    found = [np.empty((2, 0), int)]
    count = 0
    step = max(MAX_OVERLAPS // max(len(cells), 1), 1)
    shapely.prepare(zones[shapely.area(zones) > 1])  # one that is smaller holds no cell, and would only take memory
    for rows in np.split(polygons, range(step, len(polygons), step)):
        zone, cell = tree.query(zones[rows], predicate="intersects")
        found.append(np.array([rows[zone], cell]))
        if (count := count + len(cell)) > MAX_OVERLAPS:
            raise InputError(f"The polygons meet cells more than the limit of {MAX_OVERLAPS:,} times. Merge some.")
    zone, cell = np.hstack(found)
    area = shapely.area(cells[cell])
    is_held = shapely.contains(cells[cell], zones[zone])
    area[is_held] = shapely.area(zones[zone[is_held]])
    cut = np.flatnonzero(~is_held & ~shapely.contains(zones[zone], cells[cell]))
    for some in np.split(cut, range(_PAIRS_A_STEP, len(cut), _PAIRS_A_STEP)):
        area[some] = shapely.area(shapely.intersection(zones[zone[some]], cells[cell[some]]))
    return sparse.csr_array((area[area > 0], (zone[area > 0], cell[area > 0])), (len(zones), len(cells)))


def shares(zones: NDArray, cells: NDArray) -> sparse.csr_array:
    """The share of each zone's area that lies in each cell, (zones, cells)."""
    return sparse.diags_array(1 / shapely.area(zones).clip(min=1e-30)) @ overlaps(zones, cells)


def holdings(zones: NDArray, cells: NDArray, xy: NDArray, km2: sparse.csr_array) -> sparse.csr_array:
    """The cells that stand for each zone, (zones, cells), given their `overlaps`.

    A cell goes to the zone that holds its centre, `xy`; or else most of it, unless more lies in none. A zone left
    without, as a point is, shares the cell in which it lies. Flows laid on cells so sum back to what they were.
    """
    pairs = km2.tocoo()
    is_central = shapely.contains_xy(zones[pairs.row], xy[pairs.col]) & shapely.contains_xy(cells, xy)[pairs.col]
    order = np.lexsort([pairs.data.round(9), is_central, pairs.col])
    best = order[np.diff(pairs.col[order], append=-1) != 0]
    best = best[is_central[best] | (pairs.data[best] >= (shapely.area(cells) - km2.sum(axis=0))[pairs.col[best]])]
    small = np.setdiff1d(np.flatnonzero(~shapely.is_empty(zones)), pairs.row[best])
    found, host = shapely.STRtree(cells).query(shapely.point_on_surface(zones[small]), predicate="intersects")
    once = np.unique(found, return_index=True)[1]
    members = np.r_[pairs.row[best], small[found[once]]], np.r_[pairs.col[best], host[once]]
    return sparse.csr_array((np.ones(len(members[0])), members), km2.shape)
