"""Sum or average a GeoTIFF, in any CRS, over cells."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from shapely.affinity import translate

from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.sources.overlap import sum_over

PIXELS_A_READ = 16_000_000  # cells are served in blocks, so that a fine or global raster is never read whole
FINEST_PIXEL_KM = 0.005
Amount = Callable[[NDArray], NDArray]  # of pixels, whose no-data is NaN


def _check(raster: rasterio.DatasetReader, name: str) -> None:
    if raster.crs is None or not (raster.crs.is_geographic or raster.crs.is_projected):
        raise InputError(f"{name} declares no coordinate system.")
    west, south, east, north = raster.bounds
    if raster.crs.is_geographic and (max(abs(west), abs(east)) > 361 or max(abs(south), abs(north)) > 91):
        raise InputError(
            f"{name} has a wrong CRS tag: it says {raster.crs.to_string()}, in degrees, but its coordinates "
            f"({west:,.0f}, {south:,.0f}) look like metres. Assign its true CRS, as with gdal_edit -a_srs."
        )
    if raster.count != 1:
        raise InputError(f"{name} has {raster.count} bands; it must have one.")
    if raster.transform.b or raster.transform.d:
        raise InputError(f"{name} is rotated. Warp it to north-up with a resampling that keeps sums.")


def _in_pixels(raster: rasterio.DatasetReader, grid: Grid) -> list[NDArray]:
    """The cells as shapes of (column, -row): once, or once for each turn of the globe that the raster may use."""
    to_raster = Transformer.from_crs("EPSG:4326", raster.crs, always_xy=True)
    shapes = shapely.transform(grid.shapes, grid.frame.to_degrees)
    if raster.crs.is_geographic:
        turns = [
            turn
            for turn in (-360, 0, 360)
            if raster.bounds.left - 30 < grid.frame.lon + turn < raster.bounds.right + 30
        ]
        versions = [(shapes, turn) for turn in turns]
    elif abs(shapely.total_bounds(shapes)[::2]).max() > 180:
        # A world projection tears at the antimeridian, so cells are cut just short of it.
        half = shapely.box(-180 + 1e-9, -90, 180 - 1e-9, 90)
        versions = [(shapely.intersection(shapes, translate(half, turn)), 0) for turn in (-360, 0, 360)]
    else:
        versions = [(shapes, 0)]

    def pixels(lonlat: NDArray, turn: int) -> NDArray:
        x, y = to_raster.transform(*lonlat.T)
        column, row = ~raster.transform @ (np.nan_to_num(x, posinf=1e12) + turn, np.nan_to_num(y, posinf=1e12))
        return np.column_stack([column, -row])

    return [shapely.transform(part, lambda lonlat, turn=turn: pixels(lonlat, turn)) for part, turn in versions]


def _share(
    raster: rasterio.DatasetReader, shapes: NDArray, xy: NDArray, name: str, amount: Amount
) -> tuple[NDArray, NDArray]:
    """The sum of an amount in each shape, and whether the raster's extent reaches it."""
    reached = shapely.intersects(shapely.envelope(shapes), shapely.box(0, -raster.height, raster.width, 0))
    people = np.zeros(len(shapes))
    if not reached.any():
        return people, reached
    pixels_a_km = np.sqrt(shapely.area(shapes[reached]).max())
    if pixels_a_km > 1 / FINEST_PIXEL_KM:
        raise InputError(f"{name} has pixels finer than the limit of {FINEST_PIXEL_KM * 1000:.0f} m. Sum them first.")
    block = np.floor(xy[reached] * pixels_a_km / np.sqrt(PIXELS_A_READ)) @ [1, 1e6]
    for _, members in pd.Series(np.flatnonzero(reached)).groupby(block):
        left, low, right, high = shapely.total_bounds(shapes[members])
        left, right = max(int(left), 0), min(int(right) + 1, raster.width)
        top, bottom = max(int(-high), 0), min(int(-low) + 1, raster.height)
        counts = raster.read(1, window=((top, bottom), (left, right)), masked=True, out_dtype="float64")
        counts = amount((counts * raster.scales[0] + raster.offsets[0]).filled(np.nan))
        if counts.size:
            people[members] = sum_over(counts, (left, -bottom, right, -top), shapes[members])
    return people, reached


@contextmanager
def opened(path: Path) -> Iterator[rasterio.DatasetReader]:
    """A GeoTIFF, open for reading."""
    try:
        # Only the GeoTIFF driver, and no side files: a VRT could name any other file or URL.
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_CACHEMAX=64 << 20),
            rasterio.open(path.resolve(), driver="GTiff") as raster,
        ):
            yield raster
    except RasterioError as error:
        raise InputError(f"Cannot read {path.name}: it is not a whole GeoTIFF.") from error


def whole_geotiff(body: Path) -> Path:
    """A downloaded GeoTIFF, once every block of it has been read."""
    with opened(body) as raster:
        for _, window in raster.block_windows(1):
            raster.read(1, window=window)
    return body.rename(body.with_suffix(".tif"))


def _summed(path: Path, grid: Grid, amount: Amount) -> tuple[NDArray, NDArray]:
    sums, reached = np.zeros(len(grid)), np.zeros(len(grid), bool)
    with opened(path) as raster:
        _check(raster, path.name)
        for shapes in _in_pixels(raster, grid):
            some, where = _share(raster, shapes, grid.xy, path.name, amount)
            sums, reached = sums + some, reached | where
    return sums, reached


def read_counts(path: Path, grid: Grid) -> tuple[NDArray, NDArray]:
    """The sum in each cell, and whether the raster reaches it. No-data, negative and NaN pixels count nothing."""
    return _summed(path, grid, lambda pixels: np.nan_to_num(pixels, posinf=0).clip(min=0))


def read_means(path: Path, grid: Grid) -> NDArray:
    """The mean of a raster over each cell, or NaN where it has no data."""
    total = _summed(path, grid, lambda pixels: np.nan_to_num(pixels, posinf=0, neginf=0))[0]
    pixels = _summed(path, grid, lambda pixels: np.isfinite(pixels).astype(float))[0]
    return total / np.where(pixels > 0, pixels, np.nan)
