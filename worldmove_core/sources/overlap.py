"""Share the counts of pixels or zones among polygons, by exact overlap."""

from collections.abc import Iterator

import numpy as np
import shapely
from exactextract import Feature, FeatureSource, exact_extract
from exactextract.raster import NumPyRasterSource
from numpy.typing import NDArray
from scipy import ndimage, sparse

from worldmove_core.places.frame import Bounds, km_a_degree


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
    row, column = (north - lonlat[:, 1]) * pixels_a_degree, (lonlat[:, 0] - west) * pixels_a_degree
    height, width = (pixels_a_degree / 2 / km for km in km_a_degree(lonlat[:, 1]))
    # A summed-area table, interpolated at the corners, shares the pixels that an edge cuts.
    table = np.pad(counts, [(1, 0), (1, 0)]).cumsum(axis=0, dtype=float).cumsum(axis=1)
    corners = [[row + down * height, column + right * width] for down in (-1, 1) for right in (-1, 1)]
    return [1, -1, -1, 1] @ np.array([ndimage.map_coordinates(table, at, order=1, mode="nearest") for at in corners])


def shares(zones: NDArray, cells: NDArray) -> sparse.csr_array:
    """The share of each zone's area that lies in each cell, (zones, cells). Both are polygons in one flat CRS."""
    zone, cell = shapely.STRtree(cells).query(zones, predicate="intersects")
    shapely.prepare(zones)
    area = shapely.area(cells[cell])
    cut = ~shapely.contains(zones[zone], cells[cell])
    area[cut] = shapely.area(shapely.intersection(zones[zone[cut]], cells[cell[cut]]))
    return sparse.csr_array((area / shapely.area(zones)[zone], (zone, cell)), (len(zones), len(cells)))
