"""An area's jobs and their label: the model's, and a user's own where they have some."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.profile.inputs import Source
from worldmove_core.profile.jobs import Jobs, with_counts
from worldmove_core.profile.land_use import LandUse
from worldmove_core.sources import census
from worldmove_core.sources.provenance import Provenance

NAMED = 3  # centres in a label
WHOLE_REGISTER = 0.5  # of the area's jobs: points that hold more are all of them, and fewer are some employers


def modelled_label(land_use: LandUse) -> Provenance:
    """What the model's jobs rest on."""
    spread = land_use.centre_jobs[land_use.inside[land_use.centre_jobs.cell]]
    names = spread.jobs.groupby(land_use.centres["name"].to_numpy()[spread.centre]).sum().drop("", errors="ignore")
    clues = "population, night lights and POIs" if land_use.mapped.any() else "population and night lights"
    if not len(names := names[names >= 1]):
        return Provenance("estimated", f"Modelled from {clues}")
    note = f"The largest here: {'; '.join(names.nlargest(NAMED).index)}."
    return Provenance("estimated", f"Model-labelled job centres, and the rest modelled from {clues}", note)


def column_of(source: Source) -> Source:
    """A file of population or POIs as the source of jobs."""
    return replace(source, label=replace(source.label, source=f"{source.label.source}, column jobs"))


def _ashore(counts: NDArray, grid: Grid, kept: NDArray, land_use: LandUse) -> NDArray:
    """Counts for all of a grid's cells as counts for a town's, with those on water moved to the nearest land."""
    land = np.flatnonzero(land_use.ashore == land_use.ashore.max())
    cell = land[KDTree(land_use.xy[land]).query(grid.xy)[1]]
    cell[np.flatnonzero(kept)[land]] = land
    return np.bincount(cell, counts, len(land_use.xy))


def supplied(
    source: Source, jobs: Jobs, land_use: LandUse, grid: Grid, kept: NDArray, name: str
) -> tuple[Jobs, Provenance]:
    """Jobs that follow a user's file where it reaches. The town has the `kept` cells of the grid."""
    density, people = np.zeros((2, len(grid)))
    density[kept] = jobs.total / np.maximum(land_use.area, 0.05)
    people[kept] = land_use.population
    read = census.read_counts(source.files[0], "jobs", grid, density)
    counts = _ashore(read.values, grid, kept, land_use)
    if not counts[land_use.inside].any():
        raise InputError(f"{source.label.source} has no job in {name}. Check the order of its coordinates.")
    are_employers = (
        read.spacing_km and counts[land_use.inside].sum() <= WHOLE_REGISTER * jobs.total[land_use.inside].sum()
    )
    left_out = 1.0 * (counts == 0) if are_employers else read.left_out(grid, people)[kept]
    placed, scale = with_counts(jobs, counts, left_out)

    scaling = f", scaled by {scale:.3g} to match the workers" if abs(scale - 1) > 0.005 else ""
    notes = [read.account, f"{counts.sum():,.0f} jobs{scaling}."]
    if (share := scale * counts[land_use.inside].sum() / placed.total[land_use.inside].sum()) < 0.995:
        notes.append(
            f"They are {share:.1%} of the area's; the rest are estimated, as: {modelled_label(land_use).source}."
        )
    return placed, source.label.noted(" ".join(notes), share)
