"""Population from a user's zones or points with counts."""

from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.places.grid import Grid
from worldmove_core.sources.layers import in_km, read_located
from worldmove_core.sources.overlap import shares

POPULATION = ("population", "pop", "residents", "people", "inhabitants", "total_population", "pop_total", "count")


def read_counts(path: Path, grid: Grid) -> tuple[NDArray, NDArray]:
    """People in each cell, and whether the file reaches it. A zone's people are spread evenly over its area."""
    table, shapes = read_located(path, POPULATION, whole=True)
    counts, zones = table.counts(POPULATION), shapely.area(shapes) > 0
    overlap = shares(in_km(shapes[zones], grid.frame), grid.shapes)
    cell = grid.locate(shapely.get_coordinates(shapely.centroid(shapes[~zones])))
    people = overlap.T @ counts[zones] + np.bincount(cell[cell >= 0], counts[~zones][cell >= 0], len(grid))
    return people, (overlap.sum(axis=0) > 0) | (cell >= 0).any()
