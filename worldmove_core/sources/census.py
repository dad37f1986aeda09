"""People or jobs from a user's raster, or from zones or points with counts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.places.grid import Grid
from worldmove_core.sources import raster
from worldmove_core.sources.layers import in_km, read_located
from worldmove_core.sources.overlap import shares

POPULATION = ("population", "pop", "residents", "people", "inhabitants", "total_population", "pop_total", "count")
JOBS = ("jobs", "total_jobs", "jobs_total", "employment", "employees", "count")
_RASTERS = (".tif", ".tiff")


@dataclass(frozen=True)
class Counts:
    """What a file says of each cell, (n,)."""

    values: NDArray
    reached: NDArray  # by the raster's extent, by a zone or by a point
    of_points: bool = False


def has_jobs(path: Path) -> bool:
    """Whether a file that was given for something else has a column `jobs`."""
    return path.suffix.lower() not in (*_RASTERS, ".pbf") and "jobs" in read_located(path, JOBS)[0].rows


def read_counts(path: Path, names: tuple[str, ...], grid: Grid, density: NDArray | None = None) -> Counts:
    """The counts in a column of one of some names. A zone's are spread over it by `density`, or else evenly."""
    if path.suffix.lower() in _RASTERS:
        return Counts(*raster.read_counts(path, grid))
    table, shapes = read_located(path, names, whole=True)
    counts, zones = table.counts(names), shapely.area(shapes) > 0
    overlap = shares(in_km(shapes[zones], grid.frame), grid.shapes)
    density = np.ones(len(grid)) if density is None else density + 1e-9
    in_zones = density * (overlap.T @ (counts[zones] * overlap.sum(axis=1) / (overlap @ density + 1e-30)))
    cell = grid.locate(shapely.get_coordinates(shapely.centroid(shapes[~zones])))
    at_points = np.bincount(cell[cell >= 0], counts[~zones][cell >= 0], len(grid))
    reached = (overlap.sum(axis=0) > 0) | np.isin(np.arange(len(grid)), cell)
    return Counts(in_zones + at_points, reached, not zones.any())
