"""Open a user's file as a table, or as rows with places, whatever its format."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import delimited, numbers, parquet, workbook
from worldmove_core.files.table import MAX_MEGABYTES, Table
from worldmove_core.files.user_file import UserFile

TABLE_ENDINGS = (*delimited.ENDINGS, ".xlsx", ".parquet")
MAX_ZONES = 200_000


def is_table(file: UserFile) -> bool:
    """Whether a file is a table that has no shapes of its own."""
    file.check_size(MAX_MEGABYTES)
    return file.ending in (*TABLE_ENDINGS, "") and not parquet.has_shapes(file)


def read_table(file: UserFile) -> Table:
    """CSV, gzipped or not, an Excel sheet or Parquet."""
    file.check_size(MAX_MEGABYTES)
    if file.ending in (".xls", ".ods", ".zip"):
        raise InputError(f"Cannot read {file.name} as a table. Save it as CSV, .xlsx or Parquet.")
    if file.ending == ".xlsx":
        return workbook.read(file)
    return parquet.read(file) if file.ending == ".parquet" else delimited.read(file)


def layers_of(file: UserFile) -> list[str]:
    """The layers or sheets among which a user may choose."""
    from worldmove_core.files import vectors

    if file.ending == ".xlsx":
        return workbook.sheets(file)
    return vectors.layers(file) if file.ending in (".gpkg", ".zip") else []


@dataclass(frozen=True)
class Located:
    """A table whose rows have places in EPSG:4326. One without has NaN for its position, and no shape."""

    table: Table
    lonlat: NDArray  # of each point, or of the middle of each shape's box, (n, 2)
    drawn: NDArray | None = None  # the file's own shapes

    @cached_property
    def placed(self) -> NDArray:
        """Which rows have a place."""
        return np.isfinite(self.lonlat).all(axis=1)

    @cached_property
    def is_area(self) -> NDArray:
        """Which rows are polygons."""
        return np.zeros(len(self.lonlat), bool) if self.drawn is None else shapely.get_dimensions(self.drawn) == 2

    @property
    def zones(self) -> NDArray:
        """Each row's shape or point, or an empty one."""
        if len(self.lonlat) > MAX_ZONES:
            raise InputError(f"{self.table.name} has more than the limit of {MAX_ZONES:,} zones.")
        shapes = shapely.points(self.lonlat) if self.drawn is None else self.drawn
        return np.where(self.placed, shapes, shapely.Polygon())

    def merged(self, zone: NDArray) -> NDArray:
        """The shapes of zones 0, 1, ..., given each row's zone or -1. Rows of one zone are its parts."""
        shapes = self.zones
        groups = pd.Series(zone).groupby(zone).indices
        return np.array(
            [
                shapes[rows[0]] if len(rows) == 1 else shapely.union_all(shapely.make_valid(shapes[rows]))
                for rows in map(groups.get, range(zone.max() + 1))
            ]
        )


def read_located(file: UserFile) -> Located:
    """A file of shapes, or a table with coordinates."""
    if is_table(file):
        table = read_table(file)
        located = Located(table, numbers.lonlat(table))
    else:
        from worldmove_core.files.vectors import read_layer

        table, shapes = read_layer(file)
        located = Located(table, shapely.bounds(shapes).reshape(-1, 2, 2).mean(axis=1), shapes)
        if (np.abs(located.lonlat) > [1440, 90]).any():
            raise InputError(f"The coordinates of {file.name} are not longitude and latitude. Check its declared CRS.")
    if not located.placed.any():
        raise InputError(f"No row of {file.name} has a position.")
    table.dropped(~located.placed, "with no position")
    return located
