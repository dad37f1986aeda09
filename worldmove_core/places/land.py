"""The bundled outline of dry land: coasts less the larger rivers, lakes and harbours, in EPSG:4326."""

import math
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.transform import Affine

from worldmove_core.environment import ASSETS
from worldmove_core.places.patch import Patch
from worldmove_core.places.projection import Bounds

PATH = ASSETS / "world" / "land.parquet"
STEPS_PER_DEGREE = 4000  # vertices are stored as whole steps of 28 m
SUBPIXELS = 4  # a side; 230 m keeps atolls and harbour fronts


@cache
def table() -> pa.Table:
    """One row a polygon, cut to whole degrees: its tile's `west` and `south`, and rings of `x` and `y` steps."""
    return pq.ParquetFile(PATH).read().combine_chunks()


def polygons(bounds: Bounds) -> NDArray:
    """Land polygons of the one-degree tiles that `bounds` touches, at the longitudes of `bounds`."""
    west, south, east, north = bounds
    stored = table()
    first = math.floor(west)
    tile_west = stored["west"].to_numpy()
    tile_south = stored["south"].to_numpy()
    near = first + (tile_west - first) % 360
    rows = np.flatnonzero((near < east) & (tile_south + 1 > south) & (tile_south < north))
    if not len(rows):
        return np.array([], object)
    x, y = (stored[axis].take(rows).combine_chunks() for axis in "xy")
    rings = pc.list_flatten(x)
    steps = np.column_stack([pc.list_flatten(rings), pc.list_flatten(pc.list_flatten(y))])
    corner = np.repeat(np.column_stack([near, tile_south])[rows], np.diff(rings.offsets.take(x.offsets)), axis=0)
    offsets = rings.offsets.to_numpy(), x.offsets.to_numpy()
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, corner + steps / STEPS_PER_DEGREE, offsets)


def mask(patch: Patch) -> NDArray:
    """1 on land and 0 on water, (rows * SUBPIXELS, columns * SUBPIXELS)."""
    out = np.zeros((patch.rows * SUBPIXELS, patch.columns * SUBPIXELS), np.uint8)
    shapes = polygons(patch.bounds)
    shapes = shapes[shapely.intersects(shapely.envelope(shapes), shapely.box(*patch.bounds))]
    if len(shapes):
        rasterize(shapes, out=out, transform=patch.transform @ Affine.scale(1 / SUBPIXELS))
    return out


def share(fine: NDArray) -> NDArray:
    """The share of each pixel that is land, from its `mask`."""
    return fine.reshape(-1, SUBPIXELS, fine.shape[1] // SUBPIXELS, SUBPIXELS).mean(axis=(1, 3), dtype=np.float32)


def refined(pixels: NDArray) -> NDArray:
    """A patch's pixels, repeated to the size of its `mask`."""
    return pixels.repeat(SUBPIXELS, axis=0).repeat(SUBPIXELS, axis=1)
