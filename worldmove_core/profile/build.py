"""From an area's inputs to its profile: cells with residents and POIs, and commuting flows between them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places import land
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import Grid, GridKind, cover
from worldmove_core.profile import commuting, zone_flows
from worldmove_core.profile.cells import tabulate
from worldmove_core.profile.inputs import NO_POIS, Inputs, Source
from worldmove_core.profile.town import Town
from worldmove_core.progress import Progress, silent
from worldmove_core.repeatable import one_thread
from worldmove_core.sources import census, flows, overpass, pois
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


def _noted(label: Provenance, note: str) -> Provenance:
    return replace(label, note=f"{label.note} {note}".strip())


def _estimated(grid: Grid) -> NDArray:
    shapes = shapely.transform(grid.shapes, grid.frame.to_degrees)
    return sum_over(*estimate(tuple(shapely.total_bounds(shapes))), shapes)


def _counted(file: Path, grid: Grid) -> tuple[NDArray, NDArray]:
    return (read_population if file.suffix.lower() in (".tif", ".tiff") else census.read_counts)(file, grid)


def _population(source: Source, grid: Grid, inside: NDArray, name: str) -> tuple[NDArray, Provenance, bool]:
    """People in each cell; their label; and whether those of the surroundings had to be estimated."""
    if not source.files:
        return _estimated(grid), source.label, True
    counts, reaches = zip(*(_counted(file, grid) for file in source.files), strict=True)
    people, reached, label = np.sum(counts, axis=0), np.any(reaches, axis=0), source.label
    if not reached[inside].any():
        raise InputError(f"{label.source} does not overlap {name}.")
    if missed := (inside & ~reached).sum():
        label = _noted(label, f"{missed:,} cells lie beyond its extent and have no residents.")
    # A user's file often stops at their boundary, and its blanks are then no sign of empty land.
    blank = ~inside & (people == 0)
    if guessed := not source.service and blank.sum() > 0.25 * (~inside).sum():
        people[blank] = _estimated(grid.take(blank))
    return people, label, bool(guessed)


def _pois(source: Source, grid: Grid, name: str) -> tuple[NDArray | None, Provenance]:
    if not source.files:
        return None, source.label
    points = (
        overpass.read(list(source.files))
        if source.service == "osm"
        else pois.read(source.files[0], source.label.sha256)
    )
    counts, unsorted = pois.count(points, grid)
    if counts.any():
        return counts, _noted(
            source.label, f"{counts.sum():,} points" + f"; {unsorted:,} more fit no category" * (unsorted > 0) + "."
        )
    if not source.service:
        raise InputError(
            f"{source.label.source} has no point of interest in {name}. Check the order of its coordinates."
        )
    return None, _noted(NO_POIS, f"{source.label.source} has none here.")


def _on_land(grid: Grid) -> NDArray:
    dry = np.zeros(len(grid), bool)
    points = shapely.points(grid.frame.to_degrees(grid.xy))
    coast = land.polygons(tuple(shapely.total_bounds(points) + np.array([-1, -1, 1, 1]) / 1000))
    dry[shapely.STRtree(points).query(coast, predicate="intersects")[1]] = True
    return dry


def _flows(source: Source, town: Town, grid: Grid) -> tuple[pd.DataFrame, Provenance]:
    if not source.files:
        return commuting.flows(town), source.label
    od, share = zone_flows.on_cells(
        flows.read(*source.files), grid, town.population, commuting.jobs_of(town), source.files[0].name
    )
    note = f"{1 - share:.1%} of its commuters have a zone that is unknown or outside the area, and are left out."
    return od, _noted(source.label, note if share < 0.9995 else "")


@one_thread
def build(inputs: Inputs, progress: Progress = silent) -> Profile:
    """Profile an area and its surroundings. A cell that the boundary cuts has a row for each side."""
    progress("Counting residents", 0)
    boundary = inputs.boundary
    grid = cover(boundary.shape_km, boundary.frame, inputs.grid)
    own = len(grid)
    if inputs.towns:
        grid = grid.join(cover(inputs.beyond, boundary.frame, inputs.grid))
    inside = np.arange(len(grid)) < own
    labels = {"boundary": Provenance(boundary.status, boundary.source)}
    people, labels["population"], guessed = _population(inputs.population, grid, inside, boundary.name)
    if people[inside].sum() < 1:
        raise InputError(f"{boundary.name} has no residents, going by: {labels['population'].source}.")
    if inputs.towns:
        status = "estimated" if guessed else labels["population"].status
        note = "Residents also travel there, and its people come in."
        labels["surroundings"] = Provenance(status, f"The rest of {' and '.join(inputs.towns)}", note)
    progress("Counting points of interest", 0)
    counts, labels["pois"] = _pois(inputs.pois, grid, boundary.name)

    progress("Modelling commuting", 0)
    keep = (people > 0) | _on_land(grid) | (False if counts is None else counts.any(axis=1))
    grid, counts = grid.take(keep), None if counts is None else counts[keep]
    town = Town(grid.frame, boundary.country_code, grid.xy, shapely.area(grid.shapes), people[keep], counts)
    if counts is not None and town.steering_pois is None:
        labels["pois"] = _noted(labels["pois"], "They cover only part of the area, so they do not steer travel.")
    od, labels["od"] = _flows(inputs.od, town, grid)
    cells = tabulate(town, od).assign(inside=inside[keep])
    if grid.h3_ids is not None:
        cells["h3"] = grid.h3_ids
    return Profile(boundary, inputs.grid, cells, od, labels)
