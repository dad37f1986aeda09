"""People or jobs from a user's raster, or from zones or points with counts."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.files import numbers
from worldmove_core.files.located import read_located
from worldmove_core.files.user_file import UserFile
from worldmove_core.places.grid import Grid
from worldmove_core.sources import coverage, raster
from worldmove_core.sources.overlap import in_km, shares

GAP_KM = 2.5  # no-data, or land without a point, up to this far from a count is empty
FEW_POINTS, FEW_POINTS_GAP_KM = 20, 10  # so few are the middles of large districts
MOST_UNPLACED = 0.01  # of the total, in rows without a position
_BUILDING_KM2 = 0.05  # polygons this small lie among empty land as points do


@dataclass(frozen=True)
class Counts:
    """What a file says of each cell, (n,)."""

    values: NDArray
    cover: NDArray  # the share under its pixels or zones; 1 with a point
    unknown: NDArray  # the share that lies beyond a raster, or in a zone whose count is blank
    account: str
    gap_km: float = 0
    spacing_km: float = 0  # of points
    has_jobs: bool = False

    def left_out(self, grid: Grid, people: NDArray) -> NDArray:
        """The share of each cell that the file does not decide, given rough residents."""
        blanks = coverage.left_out(self.cover, grid, people, self.gap_km, self.spacing_km / 2)
        return np.maximum(blanks, self.unknown.clip(0, 1))


def _spacing(xy: NDArray) -> tuple[float, float]:
    """The gap and the spacing of points, given the cells that hold them."""
    spacing = float(np.median(KDTree(xy).query(xy, [2])[0].clip(1, FEW_POINTS_GAP_KM))) if len(xy) > 1 else 1
    return FEW_POINTS_GAP_KM if len(xy) < FEW_POINTS else max(GAP_KM, 2 * spacing), spacing


def read_counts(file: UserFile, role: str, grid: Grid, density: NDArray | None = None) -> Counts:
    """The counts of a role. A zone's are spread over it by `density`, or else evenly."""
    if file.is_raster:
        return Counts(*raster.read_counts(file, grid), GAP_KM)
    rows = read_located(file)
    table = rows.table
    is_area = rows.is_area
    km2 = np.zeros(len(rows.table))
    zones = in_km(rows.drawn[is_area], grid.projection) if rows.drawn is not None else np.empty(0, object)
    km2[is_area] = shapely.area(zones).clip(min=1e-12)
    counts = numbers.counts(table, role, km2)
    table.dropped((is_blank := np.isnan(counts)) & rows.placed, "with no count")
    if (counts := np.nan_to_num(counts))[~rows.placed].sum() > MOST_UNPLACED * counts.sum():
        table.refuse(table.values(table.taken[role]), ~rows.placed & (counts > 0), "has no position")

    overlap = shares(zones, grid.shapes)
    cell_km2 = shapely.area(grid.shapes)
    density = np.ones(len(grid)) if density is None else density + 1e-9
    values = density * (overlap.T @ (counts[is_area] * overlap.sum(axis=1) / (overlap @ density + 1e-30)))
    cover, unknown = (overlap.T @ (km2 * some)[is_area] / cell_km2 for some in (~is_blank, is_blank))
    is_point = rows.placed & ~is_area & ~is_blank
    cell = grid.locate(rows.lonlat[is_point])
    values += np.bincount(cell[cell >= 0], counts[is_point][cell >= 0], len(grid))
    cover[cell[cell >= 0]] = 1

    if (outside := 1 - values.sum() / max(counts.sum(), 1e-12)) > 0.005 and values.any():
        table.notes.append(f"{outside:.1%} of its total lies outside the area.")
    has_jobs = role != "jobs" and bool(table.candidates("jobs"))
    if is_area.any() and np.median(km2[is_area][~shapely.is_empty(zones)] if cover.any() else 0) > _BUILDING_KM2:
        return Counts(values, cover, unknown, table.account, has_jobs=has_jobs)
    if is_area.any():
        return Counts(values, 1.0 * (cover > 0), unknown, table.account, GAP_KM, has_jobs=has_jobs)
    return Counts(values, cover, unknown, table.account, *_spacing(grid.xy[cover > 0]), has_jobs)
