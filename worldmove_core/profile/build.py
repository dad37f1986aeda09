"""From an area's inputs to its profile: cells with residents, jobs and POIs, and commuting flows between them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places.barriers import on_land
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.countries import countries
from worldmove_core.places.grid import Grid, GridKind, cover
from worldmove_core.profile import commuting, jobs, residents, workplaces, zone_flows
from worldmove_core.profile.cells import tabulate
from worldmove_core.profile.inputs import NO_POIS, Inputs, Source
from worldmove_core.profile.land_use import LandUse
from worldmove_core.progress import Progress, silent
from worldmove_core.repeatable import one_thread
from worldmove_core.sources import flows, overpass, pois
from worldmove_core.sources.provenance import Provenance

MODELLED_FLOWS = Provenance("estimated", "Commuting model")
MOST_EMPLOYED = 0.8  # of a cell's residents, unless a run asks for more of everyone


@dataclass(frozen=True)
class Profile:
    """An area's cells and flows; docs/data.md describes the tables."""

    boundary: Boundary
    grid: GridKind
    cells: pd.DataFrame
    od: pd.DataFrame
    inputs: dict[str, Provenance]

    @property
    def employed(self) -> float:
        """The share of the people who have a workplace."""
        share = self.od.commuters.sum() / self.cells.population.sum()
        usual = countries()[self.boundary.country_code].employed
        is_count = self.inputs["od"].standing != "supplied" or zone_flows.is_count(share / usual)
        return min(share, 1) if is_count else usual

    def with_flows(self, od: pd.DataFrame, label: Provenance) -> Self:
        """The profile with other flows, and with the jobs at which they arrive."""
        cells = self.cells.assign(jobs=np.bincount(od.destination, od.commuters, len(self.cells)).astype(float))
        return replace(self, cells=cells, od=od, inputs={**self.inputs, "od": label})

    def with_workers(self, share: float) -> Self:
        """The profile with its flows scaled, so that a share of the people have a workplace, as far as they can.

        No cell sends more workers than it has people for: what would not fit is made up by the others.
        """
        population = self.cells.population.to_numpy()
        origin = self.od.origin.to_numpy()
        leaving = np.bincount(origin, self.od.commuters, len(population))
        wanted = share * population.sum()
        room = np.ceil(population * max(share, MOST_EMPLOYED)) + (self.inputs["od"].status != "supplied")
        if abs(wanted - (present := leaving.sum())) < 0.5 and (leaving <= room).all():
            return self
        if not present:
            raise InputError(
                f"Nobody in {self.boundary.name} has a workplace. Give the place itself, and not this run."
            )
        full = np.zeros(len(room), bool)
        while True:
            scale = (wanted - room[full].sum()) / max(leaving[~full].sum(), 1e-9)
            if not (overflows := ~full & (leaving * scale > room)).any():
                break
            full |= overflows
        factors = np.where(full, room / leaving.clip(min=1e-30), scale)
        od = commuting.whole_commuters(
            origin, self.od.destination.to_numpy(), self.od.commuters.to_numpy() * factors[origin]
        )
        note = f"Scaled by {od.commuters.sum() / present:.3g}, to the people who have a workplace in this run."
        if (moved := (leaving * wanted / present - room).clip(min=0).sum() / max(wanted, 1)) > 0.005:
            note += f" {moved:.1%} of them would have no home where their flows begin, so those flows are cut."
        return self.with_flows(od, self.inputs["od"].noted(note))


def _pois(source: Source, grid: Grid, name: str) -> tuple[NDArray | None, Provenance, bool]:
    """Counts by cell and category, their label, and whether their file has a column of jobs too."""
    if not source.files:
        return None, source.label, False
    if source.service == "osm":
        read = pois.Pois(overpass.read([file.path for file in source.files]))
    else:
        read = pois.read(source.files[0], source.label.sha256)
    counts, unsorted = pois.count(read.points, grid)
    if counts.any():
        note = f"{counts.sum():,} points" + f"; {unsorted:,} more fit no category" * (unsorted > 0) + "."
        return counts, source.label.noted(read.account).noted(note), read.has_jobs and not source.service
    if not source.service:
        raise InputError(
            f"{source.label.source} has no point of interest in {name}. Check the order of its coordinates."
        )
    return None, NO_POIS.noted(f"{source.label.source} has none here."), False


@one_thread
def build(inputs: Inputs, progress: Progress = silent) -> Profile:
    """Profile an area and its surroundings. A cell that the boundary cuts has a row for each side."""
    progress("Counting residents", 0)
    boundary = inputs.boundary
    around = inputs.surroundings
    grid = cover(boundary.shape_km, boundary.projection, inputs.grid)
    own = len(grid)
    if not around.shape.is_empty:
        grid = grid.join(cover(around.shape, boundary.projection, inputs.grid))
    inside = np.arange(len(grid)) < own
    labels = {"boundary": Provenance(boundary.status, boundary.source)}
    counted = residents.count(inputs.population, grid, inside, boundary)
    around_status = counted.label.status
    if counted.people[inside].sum() < 1:
        raise InputError(f"{boundary.name} has no residents, going by: {counted.label.source}.")
    if inputs.residents:
        counted = residents.with_total(counted, inputs.residents, inside, boundary)
    people = counted.people
    labels["population"] = counted.label
    progress("Counting points of interest", 0)
    counts, of_pois, pois_have_jobs = _pois(inputs.pois, grid, boundary.name)
    kept = (
        (people > 0) | on_land(grid.projection.to_degrees(grid.xy)) | (False if counts is None else counts.any(axis=1))
    )
    if inputs.od:
        progress("Reading the flows", 0)
        laid = zone_flows.lay(flows.read(*inputs.od.files), inputs.od, grid, kept, people, inside)
        kept &= inside | laid.homes | laid.workplaces | (not laid.is_whole)
    if not inside[kept].all():
        is_guessed = counted.estimated[kept & ~inside].sum() > 0.01 * people[kept & ~inside].sum()
        status = "estimated" if is_guessed else around_status
        labels["surroundings"] = Provenance(
            status, around.description, "Residents travel there, and its people come in."
        )

    progress("Placing jobs", 0)
    land = grid.take(kept)
    counts = None if counts is None else counts[kept]
    land_use = LandUse(
        grid.projection, land.xy, shapely.area(land.shapes), people[kept], counts, inside[kept], grid.cell_km2
    )
    land_use = replace(land_use, poi_gaps=inputs.pois.gaps)
    labels["pois"] = of_pois
    if counts is not None and not land_use.mapped[land_use.inside].all():
        share = np.average(land_use.mapped, weights=land_use.population * land_use.inside)
        labels["pois"] = of_pois.noted(
            f"They cover the homes of {share:.0%} of residents, and steer travel only there."
        )
    weights = commuting.bundled_weights()
    rounds = commuting.ROUNDS
    placed = jobs.modelled(land_use, weights)
    labels["jobs"] = workplaces.modelled_label(land_use)
    beside = inputs.population if counted.has_jobs else inputs.pois if pois_have_jobs else None
    if source := inputs.jobs or (beside and workplaces.column_of(beside)):
        placed, labels["jobs"] = workplaces.supplied(source, placed, land_use, grid, kept, boundary.name)
        rounds = commuting.EXACT_ROUNDS

    progress("Modelling commuting", 0)
    modelled = partial(commuting.flows, land_use, placed, weights, rounds)
    if not inputs.od:
        od = modelled()
        labels["od"] = MODELLED_FLOWS
    else:
        od, labels["od"] = laid.over(modelled, kept, land_use.population, placed.total)
        labels["jobs"] = Provenance(
            "supplied",
            "Where the flows arrive",
            f"Within and beyond their zones: {labels['jobs']}",
            share=labels["od"].share,
        )
    if inputs.residents and labels["od"].standing == "supplied":
        workers = od.commuters[land_use.inside[od.origin]].sum()
        if workers > inputs.residents:
            raise InputError(
                f"{inputs.residents:,} residents conflict with the supplied flows, in which {workers:,.0f} work."
            )
    cells = tabulate(land_use, od, placed.services)
    return Profile(boundary, inputs.grid, cells if land.h3_ids is None else cells.assign(h3=land.h3_ids), od, labels)
