"""The people in each cell, from the bundled estimate, a service or a user's file."""

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places import catalogue
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import Grid
from worldmove_core.places.patch import Patch
from worldmove_core.profile.inputs import Source
from worldmove_core.sources import census
from worldmove_core.sources.estimate import estimate
from worldmove_core.sources.overlap import sum_over, sum_over_squares
from worldmove_core.sources.provenance import Provenance

DOUBTFUL = 1.6  # the factor between the estimate and a city's labelled size beyond which the label says so
MOST_BLANK = 0.25  # of the surroundings; a file with more blanks there is taken to stop at the boundary


def stops_short(values: NDArray, inside: NDArray) -> NDArray:
    """The cells of the surroundings in which a user's file is blank because it ends, and not because they are empty."""
    blank = ~inside & (values == 0)
    return blank & (blank.sum() > MOST_BLANK * (~inside).sum())


def _estimated(grid: Grid) -> NDArray:
    lonlat, people = grid.frame.to_degrees(grid.xy), np.zeros(len(grid))
    raster = estimate(Patch.around((*lonlat.min(axis=0), *lonlat.max(axis=0)), margin_km=1).bounds)
    square = shapely.area(grid.shapes) == 1
    people[square] = sum_over_squares(*raster, lonlat[square])
    people[~square] = sum_over(*raster, shapely.transform(grid.shapes[~square], grid.frame.to_degrees))
    return np.where(people > 1e-3, people, 0)  # the table of sums leaves crumbs


def _doubt(boundary: Boundary, people: float) -> str:
    known = catalogue.labelled_people(boundary.city_id) if boundary.whole_town and boundary.city_id else 0
    if known < 100_000 or 1 / DOUBTFUL < people / known < DOUBTFUL:
        return ""
    return (
        f"The estimate may be far off here: {boundary.name} has about {float(f'{known:.2g}'):,.0f} people by a "
        "model-labelled figure. WorldPop or GHS-POP may do better."
    )


def count(source: Source, grid: Grid, inside: NDArray, boundary: Boundary) -> tuple[NDArray, Provenance, bool]:
    """People in each cell; their label; and whether those of the surroundings had to be estimated."""
    label = source.label
    if not source.files:
        people = _estimated(grid)
        return people, label.noted(_doubt(boundary, people[inside].sum())), True
    files = [census.read_counts(file, census.POPULATION, grid) for file in source.files]
    people, reached = np.sum([file.values for file in files], axis=0), np.any([file.reached for file in files], axis=0)
    if not reached[inside].any():
        raise InputError(f"{label.source} does not overlap {boundary.name}.")
    if (missed := (inside & ~reached).sum()) and not files[0].of_points:
        label = label.noted(f"{missed:,} cells lie beyond its extent and have no residents.")
    blank = stops_short(people, inside) & (not source.service)
    if blank.any():
        people[blank] = _estimated(grid.take(blank))
    return people, label, bool(blank.any())
