"""Sum a run's cells to H3 or to a user's own zones."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h3
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places import grid
from worldmove_core.places.frame import wrap
from worldmove_core.profile.inputs import File
from worldmove_core.run.folder import Run
from worldmove_core.sources.layers import in_km, read_located

OUTSIDE = "outside"
_ID_COLUMNS = ("zone", "zone_id", "id", "geoid", "code", "name")


@dataclass(frozen=True)
class Regions:
    """The places in which an export is expressed."""

    ids: NDArray
    shapes: NDArray  # EPSG:4326
    of_cell: NDArray  # each cell's row
    kind: str  # "cell" or "zone"

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def lonlat(self) -> NDArray:
        """A point in each, (n, 2)."""
        points = shapely.get_coordinates(shapely.point_on_surface(self.shapes))
        return np.column_stack([wrap(points[:, 0]), points[:, 1]]).round(6)

    def name(self, rows: NDArray | pd.Series) -> NDArray | pd.Categorical:
        """The ids of some rows."""
        return (
            np.asarray(rows, np.int32)
            if self.kind == "cell"
            else pd.Categorical.from_codes(np.asarray(rows), pd.Index(self.ids))
        )


def cell_shapes(run: Run) -> NDArray:
    """Whole cells, in the km of the run's frame."""
    cells = run.cells
    return (
        grid.hexagons(cells.h3.to_numpy(), run.frame)
        if "h3" in cells
        else grid.squares(cells[["x_km", "y_km"]].to_numpy())
    )


def _of_h3(run: Run, resolution: int) -> Regions:
    if resolution > grid.H3_RESOLUTION:
        raise InputError(f"H3 resolution {resolution} is finer than a cell; the finest is {grid.H3_RESOLUTION}.")
    found = [h3.latlng_to_cell(lat, lon, resolution) for lon, lat in zip(run.cells.lon, run.cells.lat, strict=True)]
    ids, of_cell = np.unique(found, return_inverse=True)
    return Regions(ids, shapely.transform(grid.hexagons(ids, run.frame), run.frame.to_degrees), of_cell, "zone")


def _of_file(run: Run, path: Path) -> Regions:
    table, shapes = read_located(path)
    cells, zones = cell_shapes(run), in_km(shapes, run.frame)
    cell, zone = shapely.STRtree(zones).query(cells, predicate="intersects")
    area = shapely.area(shapely.intersection(cells[cell], zones[zone]))
    if not area.any():
        raise InputError(f"No polygon of {path.name} overlaps {run.name}.")
    order, of_cell = np.argsort(area)[np.sort(area) > 1e-3 * area.max()], np.full(len(cells), len(zones))
    of_cell[cell[order]] = zone[order]
    labels = (table.rows[name].astype(str) for name in [*_ID_COLUMNS, *table.rows] if name in table.rows)
    label = next(
        (ids for ids in labels if ids.notna().all() and ids.is_unique), pd.Series(range(len(zones))).astype(str)
    )
    # A spreadsheet would run an id that begins like a formula.
    ids = np.array(
        [re.sub(r"^(?=[=+@\t\r]|-\D)", "'", name) for name in label] + [OUTSIDE + "_" * (OUTSIDE in set(label))]
    )
    rest = shapely.transform(shapely.union_all(cells[of_cell == len(zones)]), run.frame.to_degrees)
    used, of_cell = np.unique(of_cell, return_inverse=True)
    return Regions(ids[used], np.append(shapes, rest)[used], of_cell, "zone")


def regions_of(run: Run, zones: File | None = None) -> Regions:
    """The run's own cells; "h3:7" and the like; or a file's polygons, each with the cells that it most covers."""
    if not zones:
        cells = run.cells.cell.to_numpy()
        return Regions(cells, shapely.transform(cell_shapes(run), run.frame.to_degrees), cells, "cell")
    level = re.fullmatch(r"h3:(\d{1,2})", str(zones).lower())
    return _of_h3(run, int(level[1])) if level else _of_file(run, Path(zones))
