"""An area's jobs and their label: the model's, and a user's own where they have some."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.profile.inputs import Inputs, Source
from worldmove_core.profile.jobs import Jobs, with_counts
from worldmove_core.profile.residents import stops_short
from worldmove_core.profile.town import Town
from worldmove_core.sources import census
from worldmove_core.sources.provenance import Provenance

NAMED = 3  # centres in a label
WHOLE_REGISTER = 0.5  # of the area's jobs: points that hold more are all of them, and fewer are some employers


def modelled_label(town: Town) -> Provenance:
    """What the model's jobs rest on."""
    spread = town.centre_jobs[town.inside[town.centre_jobs.cell]]
    names = spread.jobs.groupby(town.centres["name"].to_numpy()[spread.centre]).sum().drop("", errors="ignore")
    clues = "population, night lights and POIs" if town.mapped.any() else "population and night lights"
    if not len(names := names[names >= 1]):
        return Provenance("estimated", f"Modelled from {clues}")
    note = f"The largest here: {'; '.join(names.nlargest(NAMED).index)}."
    return Provenance("estimated", f"Model-labelled job centres, and the rest modelled from {clues}", note)


def source_of(inputs: Inputs) -> Source | None:
    """The file that was given for jobs, or else a file of population or POIs that has a column of them."""
    if inputs.jobs:
        return inputs.jobs
    for source in (inputs.population, inputs.pois):
        if source.files and not source.service and census.has_jobs(source.files[0]):
            return replace(source, label=replace(source.label, source=f"{source.label.source}, column jobs"))
    return None


def _ashore(counts: NDArray, grid: Grid, kept: NDArray, town: Town) -> NDArray:
    """Counts for all of a grid's cells as counts for a town's, with those on water moved to the nearest land."""
    land = np.flatnonzero(town.ashore == town.ashore.max())
    cell = land[KDTree(town.xy[land]).query(grid.xy)[1]]
    cell[np.flatnonzero(kept)[land]] = land
    return np.bincount(cell, counts, len(town.xy))


def supplied(source: Source, jobs: Jobs, town: Town, grid: Grid, kept: NDArray, name: str) -> tuple[Jobs, Provenance]:
    """Jobs that follow a user's file where it reaches. The town has the `kept` cells of the grid."""
    density = np.zeros(len(grid))
    density[kept] = jobs.total / np.maximum(town.area, 0.05)
    read = census.read_counts(source.files[0], census.JOBS, grid, density)
    counts = _ashore(read.values, grid, kept, town)
    if not counts[town.inside].any():
        raise InputError(f"{source.label.source} has no job in {name}. Check the order of its coordinates.")
    is_register = read.of_points and counts[town.inside].sum() > WHOLE_REGISTER * jobs.total[town.inside].sum()
    covered = (read.reached[kept] | (counts > 0) | (town.inside & is_register)) & ~stops_short(counts, town.inside)
    placed, scale = with_counts(jobs, counts, covered)

    scaling = f", scaled by {scale:.3g} to match the workers" if abs(scale - 1) > 0.005 else ""
    notes = [f"{counts.sum():,.0f} jobs{scaling}."]
    if (share := placed.total[covered & town.inside].sum() / placed.total[town.inside].sum()) < 0.995:
        notes.append(f"They are {share:.1%} of the area's; the rest are estimated, as: {modelled_label(town).source}.")
    return placed, source.label.noted(" ".join(notes))
