"""The people in each cell, from the bundled estimate, a service or a user's file."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.places import catalogue, gazetteer
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import Grid
from worldmove_core.places.patch import Patch
from worldmove_core.profile.inputs import ESTIMATE, Source
from worldmove_core.sources import census, raster
from worldmove_core.sources.estimate import estimate
from worldmove_core.sources.overlap import sum_over, sum_over_squares
from worldmove_core.sources.provenance import Provenance

DOUBTFUL = 1.6  # the factor between the estimate and a city's labelled size beyond which the label says so
DOUBTFUL_BY_GAZETTEER = 5  # likewise; its counts are older, and leave out villages
LEAST_DOUBTED = 100_000  # people
MOST_A_KM2 = 150_000  # over a whole area; the densest districts on Earth have less


@dataclass(frozen=True)
class Residents:
    """People in each cell, (n,)."""

    people: NDArray
    estimated: NDArray  # those of them who come from the bundled estimate
    label: Provenance
    has_jobs: bool = False  # whether their file has a column of jobs too


def _estimated(grid: Grid) -> NDArray:
    lonlat = grid.projection.to_degrees(grid.xy)
    people = np.zeros(len(grid))
    raster = estimate(Patch.around((*lonlat.min(axis=0), *lonlat.max(axis=0)), margin_km=1).bounds)
    square = shapely.area(grid.shapes) == 1
    people[square] = sum_over_squares(*raster, lonlat[square])
    people[~square] = sum_over(*raster, shapely.transform(grid.shapes[~square], grid.projection.to_degrees))
    return np.where(people > 1e-3, people, 0)  # the table of sums leaves crumbs


def _listed_people(boundary: Boundary) -> int:
    places = gazetteer.within(boundary.shape.bounds)
    return places.population[shapely.contains_xy(boundary.shape, places.lon, places.lat)].sum()


def _doubt(boundary: Boundary, people: float) -> str:
    if not (boundary.whole_town and boundary.city_id):
        return ""
    if known := catalogue.labelled_people(boundary.city_id):
        source, is_off = "a model-labelled figure", not 1 / DOUBTFUL < people / known < DOUBTFUL
    else:
        known = _listed_people(boundary)
        source, is_off = "GeoNames' counts of its places", 0 < known < people / DOUBTFUL_BY_GAZETTEER
    if not is_off or max(known, people) < LEAST_DOUBTED:
        return ""
    return (
        f"The estimate may be far off here: {boundary.name} has about {float(f'{known:.2g}'):,.0f} people by "
        f"{source}. WorldPop or GHS-POP may do better."
    )


def _of_service(source: Source, grid: Grid) -> Residents:
    people = raster.service_counts([file.path for file in source.files], grid)
    rest = np.zeros(len(grid))
    label = source.label
    if (missed := (people == 0) & shapely.contains_xy(source.gaps, grid.projection.to_degrees(grid.xy))).any():
        rest[missed] = _estimated(grid.take(missed))
        label = label.noted(
            f"{rest.sum():,.0f} people across a border are estimated, from {ESTIMATE.source}.",
            1 - rest.sum() / (people + rest + 1e-9).sum(),
        )
    return Residents(people + rest, rest, label)


def with_total(counted: Residents, total: int, inside: NDArray, boundary: Boundary) -> Residents:
    """Residents who are scaled to a known total inside the boundary. The surroundings keep theirs."""
    if total > MOST_A_KM2 * max(km2 := boundary.shape_km.area, 1):
        raise InputError(
            f"{total:,} residents conflict with the {km2:,.0f} km² of {boundary.name}: no place on Earth has over "
            f"{MOST_A_KM2:,} people a km²."
        )
    present = counted.people[inside].sum()
    old = counted.label
    note = f"They are spread as in: {old.source} ({old.standing}), which has {present:,.0f}."
    label = Provenance("supplied", f"Chosen total of {total:,} residents", note, old.sha256)
    people = counted.people * np.where(inside, total / present, 1)
    return replace(counted, people=people, label=label.noted(old.note if old.sha256 else ""))


def count(source: Source, grid: Grid, inside: NDArray, boundary: Boundary) -> Residents:
    """A user's file decides the part that it covers, and the estimate the rest."""
    label = source.label
    if source.service:
        return _of_service(source, grid)
    estimated = _estimated(grid)
    if not source.files:
        return Residents(estimated, estimated, label.noted(_doubt(boundary, estimated[inside].sum())))
    counts = census.read_counts(source.files[0], "population", grid)
    if not counts.cover[inside].any():
        raise InputError(f"{label.source} does not overlap {boundary.name}. Check the order of its coordinates.")
    left_out = counts.left_out(grid, estimated)
    km2 = shapely.area(grid.shapes)
    people = counts.values + (rest := estimated * left_out)
    label = label.noted(counts.account)
    if rest[inside].sum() >= 0.5:
        share = 1 - rest[inside].sum() / people[inside].sum()
        label = label.noted(
            f"It covers {1 - np.average(left_out, weights=km2 * inside):.1%} of the area and "
            f"{share:.1%} of its residents; the rest are estimated, from "
            f"{ESTIMATE.source}.",
            share,
        )
    return Residents(people, rest, label, counts.has_jobs)
