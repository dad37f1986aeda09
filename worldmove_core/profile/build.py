"""From a boundary to its profile: cells with residents, and commuting flows between them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places import land
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import Grid, GridKind, cover
from worldmove_core.profile import commuting
from worldmove_core.profile.cells import tabulate
from worldmove_core.profile.town import Town
from worldmove_core.progress import Progress, silent
from worldmove_core.sources.estimate import estimate
from worldmove_core.sources.overlap import sum_over
from worldmove_core.sources.provenance import Provenance
from worldmove_core.sources.raster import read_population


@dataclass(frozen=True)
class Profile:
    """An area's cells and flows; docs/data.md describes the tables."""

    boundary: Boundary
    grid: GridKind
    cells: pd.DataFrame
    od: pd.DataFrame
    inputs: dict[str, Provenance]


def _population(boundary: Boundary, grid: Grid, file: Path | None) -> tuple[NDArray, Provenance]:
    if file is None:
        people = sum_over(*estimate(boundary.shape.bounds), shapely.transform(grid.shapes, grid.frame.to_degrees))
        return people, Provenance("estimated", "Offline estimate from the JRC settlement map and GeoNames")
    people, reached = read_population(file, grid)
    if not reached.any():
        raise InputError(f"{file.name} does not overlap {boundary.name}.")
    note = "" if reached.all() else f"{(~reached).sum():,} cells lie beyond the raster and have no residents."
    return people, Provenance("supplied", f"File {file.name}", note)


def _on_land(grid: Grid, boundary: Boundary) -> NDArray:
    wet = np.ones(len(grid), bool)
    points = shapely.points(grid.frame.to_degrees(grid.xy))
    wet[shapely.STRtree(points).query(land.polygons(boundary.shape.bounds), predicate="intersects")[1]] = False
    return ~wet


def build(
    boundary: Boundary, grid: GridKind = "square", population: Path | None = None, progress: Progress = silent
) -> Profile:
    """Profile an area, from a population raster or else the offline estimate."""
    progress("Counting residents", 0)
    cells = cover(boundary.shape_km, boundary.frame, grid)
    people, source = _population(boundary, cells, population)
    if people.sum() < 1:
        raise InputError(f"{boundary.name} has no residents, going by: {source.source}.")
    keep = (people > 0) | _on_land(cells, boundary)
    progress("Modelling commuting", 0)
    town = Town(
        cells.frame, boundary.country_code, cells.xy[keep], shapely.area(cells.shapes[keep]), people[keep], None
    )
    od = commuting.flows(town)
    table = tabulate(town, od)
    if cells.h3_ids is not None:
        table["h3"] = cells.h3_ids[keep]
    inputs = {
        "boundary": Provenance(boundary.status, boundary.source),
        "population": source,
        "pois": Provenance("absent", "None"),
        "od": Provenance("estimated", "Commuting model"),
    }
    return Profile(boundary, grid, table, od, inputs)
