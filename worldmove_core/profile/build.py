"""From an area's inputs to its profile: cells with residents, jobs and POIs, and commuting flows between them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places.barriers import Shores
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.countries import countries
from worldmove_core.places.grid import Grid, GridKind, cover
from worldmove_core.profile import commuting, jobs, residents, workplaces, zone_flows
from worldmove_core.profile.cells import tabulate
from worldmove_core.profile.inputs import NO_POIS, Inputs, Source
from worldmove_core.profile.town import Town
from worldmove_core.progress import Progress, silent
from worldmove_core.repeatable import one_thread
from worldmove_core.sources import flows, overpass, pois
from worldmove_core.sources.provenance import Provenance

MODELLED_FLOWS = Provenance("estimated", "Commuting model")
# Against the country's employed. Supplied flows with a total beyond this are a sample or shares, and not a count.
COUNTED = (0.5, 1.6)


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
        is_count = self.inputs["od"].status != "supplied" or COUNTED[0] <= share / usual <= COUNTED[1]
        return min(share, 1) if is_count else usual

    def with_flows(self, od: pd.DataFrame, label: Provenance) -> Self:
        """The profile with other flows, and with the jobs at which they arrive."""
        cells = self.cells.assign(jobs=np.bincount(od.destination, od.commuters, len(self.cells)).astype(float))
        return replace(self, cells=cells, od=od, inputs={**self.inputs, "od": label})

    def with_workers(self, share: float) -> Self:
        """The profile with its flows scaled, so that a share of the people have a workplace."""
        wanted, present = share * self.cells.population.sum(), self.od.commuters.sum()
        if abs(wanted - present) < 0.5:
            return self
        if not present:
            raise InputError(
                f"Nobody in {self.boundary.name} has a workplace. Give the place itself, and not this run."
            )
        origin, destination = self.od.origin.to_numpy(), self.od.destination.to_numpy()
        od = commuting.whole_commuters(origin, destination, self.od.commuters.to_numpy() * wanted / present)
        note = f"Scaled by {wanted / present:.3g}, to the people who have a workplace in this run."
        return self.with_flows(od, self.inputs["od"].noted(note))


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
        return counts, source.label.noted(
            f"{counts.sum():,} points" + f"; {unsorted:,} more fit no category" * (unsorted > 0) + "."
        )
    if not source.service:
        raise InputError(
            f"{source.label.source} has no point of interest in {name}. Check the order of its coordinates."
        )
    return None, NO_POIS.noted(f"{source.label.source} has none here.")


def _on_land(grid: Grid) -> NDArray:
    shores = Shores.around(lonlat := grid.frame.to_degrees(grid.xy), 1)
    return shores.dry[shores.pixels(lonlat, np.zeros((1, 2)))][:, 0] > 0


def _supplied_flows(source: Source, town: Town, placed: jobs.Jobs, grid: Grid) -> tuple[pd.DataFrame, Provenance]:
    od, share = zone_flows.on_cells(
        flows.read(*source.files), grid, town.population, placed.total, source.files[0].name
    )
    note = f"{1 - share:.1%} of its commuters have a zone that is unknown or outside the area, and are left out."
    return od, source.label.noted(note if share < 0.9995 else "")


@one_thread
def build(inputs: Inputs, progress: Progress = silent) -> Profile:
    """Profile an area and its surroundings. A cell that the boundary cuts has a row for each side."""
    progress("Counting residents", 0)
    boundary, around = inputs.boundary, inputs.surroundings
    grid = cover(boundary.shape_km, boundary.frame, inputs.grid)
    own = len(grid)
    if not around.shape.is_empty:
        grid = grid.join(cover(around.shape, boundary.frame, inputs.grid))
    inside = np.arange(len(grid)) < own
    labels = {"boundary": Provenance(boundary.status, boundary.source)}
    people, labels["population"], guessed = residents.count(inputs.population, grid, inside, boundary)
    if people[inside].sum() < 1:
        raise InputError(f"{boundary.name} has no residents, going by: {labels['population'].source}.")
    if not inside.all():
        status = "estimated" if guessed else labels["population"].status
        labels["surroundings"] = Provenance(
            status, around.description, "Residents travel there, and its people come in."
        )
    progress("Counting points of interest", 0)
    counts, labels["pois"] = _pois(inputs.pois, grid, boundary.name)

    progress("Placing jobs", 0)
    kept = (people > 0) | _on_land(grid) | (False if counts is None else counts.any(axis=1))
    land, counts = grid.take(kept), None if counts is None else counts[kept]
    town = Town(grid.frame, land.xy, shapely.area(land.shapes), people[kept], counts, inside[kept], grid.cell_km2)
    if counts is not None and not town.mapped.any():
        labels["pois"] = labels["pois"].noted("They cover only part of the area, so they do not steer travel.")
    weights, rounds = commuting.bundled_weights(), commuting.ROUNDS
    placed, labels["jobs"] = jobs.modelled(town, weights), workplaces.modelled_label(town)
    if source := workplaces.source_of(inputs):
        placed, labels["jobs"] = workplaces.supplied(source, placed, town, grid, kept, boundary.name)
        rounds = commuting.EXACT_ROUNDS

    progress("Modelling commuting", 0)
    if inputs.od:
        od, labels["od"] = _supplied_flows(inputs.od, town, placed, land)
        labels["jobs"] = Provenance("supplied", "Where the flows arrive", f"Within a zone: {labels['jobs']}")
    else:
        od, labels["od"] = commuting.flows(town, placed, weights, rounds), MODELLED_FLOWS
    cells = tabulate(town, od, placed.services)
    return Profile(boundary, inputs.grid, cells if land.h3_ids is None else cells.assign(h3=land.h3_ids), od, labels)
