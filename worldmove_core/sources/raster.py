"""Sum or average a GeoTIFF, in any CRS, over cells."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from shapely.affinity import translate

from worldmove_core.errors import InputError
from worldmove_core.files.units import unit_of
from worldmove_core.files.user_file import UserFile
from worldmove_core.places.grid import Grid
from worldmove_core.sources.overlap import sum_over

PIXELS_A_READ = 9_000_000  # cells are served in blocks, so that a fine or global raster is never read whole
FINEST_PIXEL_KM = 0.005
MAX_BLOCK_MEGABYTES = 500  # GDAL unpacks a whole block of the file to read any pixel of it
_CODES = (-9999, -99999, -32768, -32767, 32767, 65535, 99999, -(2**31), 2**31 - 1, 2**32 - 1)  # usual for no-data
_SIDE_FILE_BYTES = 1_000_000


class Band(NamedTuple):
    """How a raster's numbers are to be read."""

    nodata: float | None
    scale: float
    offset: float
    label: str  # its description and unit


class Sums(NamedTuple):
    """Of each cell, (n,), in pixels."""

    total: NDArray  # of their values
    known: NDArray  # those that have data
    within: NDArray  # the raster's extent
    whole: NDArray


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
    if np.prod(raster.block_shapes[0], dtype=float) * np.dtype(raster.dtypes[0]).itemsize > MAX_BLOCK_MEGABYTES * 1e6:
        raise InputError(f"{name} has blocks above the limit of {MAX_BLOCK_MEGABYTES} MB. Save it in tiles.")
    if raster.transform.b or raster.transform.d:
        raise InputError(f"{name} is rotated. Warp it to north-up with a resampling that keeps sums.")


def _in_pixels(raster: rasterio.DatasetReader, grid: Grid) -> list[NDArray]:
    """The cells as shapes of (column, -row): once, or once for each turn of the globe that the raster may use."""
    to_raster = Transformer.from_crs("EPSG:4326", raster.crs, always_xy=True)
    shapes = shapely.transform(grid.shapes, grid.projection.to_degrees)
    if raster.crs.is_geographic:
        turns = [
            turn
            for turn in (-360, 0, 360)
            if raster.bounds.left - 30 < grid.projection.lon + turn < raster.bounds.right + 30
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


def _band(raster: rasterio.DatasetReader, file: UserFile) -> Band:
    """A raster's own tags, or those of the .aux.xml beside it. GDAL is given no side file, as they can name others."""
    tags: dict[str, str] = {}
    try:
        for side in file.parts[1:]:
            with side.open("rb") as text:
                nodes = ElementTree.fromstring(text.read(_SIDE_FILE_BYTES)).iterfind("PAMRasterBand/*")
            tags = {node.tag: node.text for node in nodes if node.text}
        nodata = float(tags["NoDataValue"]) if "NoDataValue" in tags else raster.nodata
        scale = float(tags.get("Scale", raster.scales[0]))
        offset = float(tags.get("Offset", raster.offsets[0]))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"Cannot read {file.name}.aux.xml, which says how to read {file.name}.") from error
    words = tags.get("Description", raster.descriptions[0]), tags.get("UnitType", raster.units[0])
    return Band(nodata, scale, offset, " ".join(filter(None, words)))


def _values(raster: rasterio.DatasetReader, window: tuple[tuple[int, int], ...], band: Band, name: str) -> NDArray:
    """Some pixels, NaN where there is no data."""
    stored = raster.read(1, window=window, masked=True)
    values = np.where(
        stored.mask | np.isinf(stored.data) | (stored.data == band.nodata), np.nan, stored.data.astype(float)
    )
    for code in (np.nanmin(values, initial=0), np.nanmax(values, initial=0)):
        is_limit = stored.dtype == np.uint8 and code == 255 and not ((values > 200) & (values < 255)).any()
        if abs(code) > 1e30 or ((code in _CODES or is_limit) and (values == code).sum() > 1):
            raise InputError(
                f"{name} has pixels of {code:,.6g}, which looks like a code for no-data that it does not declare. "
                "Declare it, as with gdal_edit -a_nodata, or keep its .aux.xml beside it."
            )
    return values * band.scale + band.offset


def _add(sums: Sums, raster: rasterio.DatasetReader, shapes: NDArray, xy: NDArray, file: UserFile) -> None:
    """Add what lies under some shapes in pixels."""
    extent = shapely.box(0, -raster.height, raster.width, 0)
    band = _band(raster, file)
    if not (reached := shapely.intersects(shapely.envelope(shapes), extent)).any():
        return
    pixels_a_km = np.sqrt(shapely.area(shapes[reached]).max())
    if pixels_a_km > 1 / FINEST_PIXEL_KM:
        raise InputError(
            f"{file.name} has pixels finer than the limit of {FINEST_PIXEL_KM * 1000:.0f} m. Sum them first."
        )
    block = np.floor(xy[reached] * pixels_a_km / np.sqrt(PIXELS_A_READ)) @ [1, 1e6]
    for _, members in pd.Series(np.flatnonzero(reached)).groupby(block):
        left, low, right, high = shapely.total_bounds(some := shapes[members])
        left = max(int(left), 0)
        right = min(int(right) + 1, raster.width)
        top = max(int(-high), 0)
        bottom = min(int(-low) + 1, raster.height)
        if not (values := _values(raster, ((top, bottom), (left, right)), band, file.name)).size:
            continue
        if file.kind != "exposure":
            values[values < 0] = np.nan  # no count
        bounds = (left, -bottom, right, -top)
        blank = np.isnan(values)
        within = shapely.area(shapely.clip_by_rect(some, *extent.bounds))
        sums.total[members] += sum_over(np.nan_to_num(values, copy=False), bounds, some)
        sums.known[members] += within - (sum_over(blank.astype(np.uint8), bounds, some) if blank.any() else 0)
        sums.within[members] += within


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


def _summed(file: UserFile, grid: Grid) -> tuple[Sums, Band]:
    sums = Sums(*np.zeros((4, len(grid))))
    with opened(file.path) as raster:
        _check(raster, file.name)
        for shapes in (versions := _in_pixels(raster, grid)):
            sums.whole[:] += shapely.area(shapes) / (len(versions) if raster.crs.is_geographic else 1)
            _add(sums, raster, shapes, grid.xy, file)
        return sums._replace(whole=sums.whole.clip(min=1e-30)), _band(raster, file)


def read_counts(file: UserFile, grid: Grid) -> tuple[NDArray, NDArray, NDArray, str]:
    """Each cell's count, its share with data and its share beyond the raster; and what was read."""
    sums, band = _summed(file, grid)
    unit = unit_of(file, band.label, file.path.stem)
    counts = sums.total * unit.factor * (shapely.area(grid.shapes) / sums.whole if unit.is_density else 1)
    account = f"Read its pixels as {unit.name.replace('count', 'counts')}"
    account += "." if band.nodata is None else f", and {band.nodata:g} as no data."
    return counts, (sums.known / sums.whole).round(4), (1 - sums.within / sums.whole).round(2), account


def service_counts(paths: list[Path], grid: Grid) -> NDArray:
    """The people in each cell, from a service's rasters, which add up."""
    return np.sum([_summed(UserFile(path, "population"), grid)[0].total for path in paths], axis=0)


def read_means(file: UserFile, grid: Grid) -> NDArray:
    """The mean of a raster over each cell, or NaN where it has no data."""
    sums = _summed(file, grid)[0]
    has_data = sums.known > 1e-4 * sums.whole
    return sums.total / np.where(has_data, sums.known, np.nan)
