"""A quantity over an area, such as a pollutant or green space, as a value in each cell."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import numbers
from worldmove_core.files.crossings import check_crossings
from worldmove_core.files.located import read_located
from worldmove_core.files.user_file import UserFile
from worldmove_core.places.grid import Grid
from worldmove_core.sources import green
from worldmove_core.sources.overlap import in_km, overlaps
from worldmove_core.sources.raster import read_means
from worldmove_core.storage import checksum

_GREEN = "the per cent of the cell that is parks, gardens, grass or woods in OpenStreetMap (measured)"


class Surface(NamedTuple):
    """`values` is NaN where there is none, (n,)."""

    values: NDArray
    meaning: str
    account: str = ""


def _covered(shapes: NDArray, grid: Grid) -> NDArray:
    """The per cent of each cell that some polygons in km cover, counting overlaps once."""
    parts = shapely.get_parts(shapely.disjoint_subset_union_all(shapes))
    share = 100 * overlaps(parts, grid.shapes).sum(axis=0) / shapely.area(grid.shapes)
    return share if share.any() else np.full(len(grid), np.nan)


def green_space(grid: Grid) -> Surface:
    """From Overpass."""
    shapes, found = green.of_overpass(
        shapely.multipoints(lonlat := grid.projection.to_degrees(grid.xy)).convex_hull.buffer(0.005)
    )
    values = _covered(in_km(shapes, grid.projection), grid)
    return Surface(np.where(shapely.contains_xy(found.gaps, lonlat), np.nan, values), _GREEN, found.note)


def read(file: UserFile, grid: Grid) -> Surface:
    """A raster's or some polygons' mean; the cover of polygons without values; or an extract's green space."""
    if file.ending == ".pbf":
        return Surface(_covered(in_km(green.of_extract(file.path, checksum(file.path)), grid.projection), grid), _GREEN)
    if file.is_raster:
        return Surface(read_means(file, grid), f"the mean of {file.name} over the cell (supplied)")
    rows = read_located(file)
    if rows.drawn is None or not rows.is_area.any():
        raise InputError(f"{file.name} has no polygon. Points say nothing of the land between them: make a raster.")
    table = rows.table
    zones = in_km(rows.drawn, grid.projection)
    table.dropped(rows.placed & ~rows.is_area, "with no polygon")
    if not (header := numbers.value_column(table, "value")):
        check_crossings(zones[shapely.area(zones) > 0], file.name)
        return Surface(
            _covered(zones, grid), f"the per cent of the cell that {file.name} covers (supplied)", table.account
        )
    table.dropped(blank := np.isnan(values := numbers.numbers(table, table.values(header))), "with no value")
    km2 = overlaps(zones[~blank], grid.shapes).T
    with np.errstate(invalid="ignore"):
        means = km2 @ values[~blank] / km2.sum(axis=1)
    return Surface(means, f"the mean of {header} in {file.name} over the cell (supplied)", table.account)
