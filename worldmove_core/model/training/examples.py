"""Surveyed days as examples for the networks."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.model import customs, day
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.day import ANCHOR, FIRST_SECONDARY, HOME, MAX_STAYS, SLOTS, Role
from worldmove_core.model.networks.conditioning import Conditioning
from worldmove_core.model.networks.timing import Timing
from worldmove_core.model.networks.vectors import encode
from worldmove_core.model.population import AGE_OF, SCHOOL_LEAVING_AGE, Status
from worldmove_core.model.training.surveys import Survey
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import cover
from worldmove_core.places.projection import LocalProjection
from worldmove_core.profile import commuting, jobs
from worldmove_core.profile.build import build
from worldmove_core.profile.cells import features, tabulate
from worldmove_core.profile.inputs import Choices, gather
from worldmove_core.profile.land_use import LandUse
from worldmove_core.sources.categories import POI_COLUMNS
from worldmove_core.sources.overlap import shares

CROPS = 10  # smaller circles in each survey, which teach the model what changes with a town's size
CROP_SHARE = 0.25  # of a survey's weight
POI_AREAS = 30
_HEAVIEST = 5  # times the mean weight, so that the model does not learn a heavily weighted respondent by heart


@dataclass(frozen=True)
class Examples:
    """Real days. Cells are rows of `features`; see `vectors.encode` for the other arrays."""

    days: Conditioning
    starts: NDArray
    points: NDArray
    cells: NDArray
    activities: NDArray
    weight: NDArray
    features: NDArray  # (cells, 38)

    def vectors(self, timing: Timing, embeddings: NDArray) -> NDArray:
        """(n, channels), given the embedding of every cell."""
        return encode(timing, self.days, self.starts, self.points, embeddings[self.cells], self.activities)


def joined(parts: list[Examples], more_features: list[NDArray]) -> Examples:
    """Examples of several areas as one set, with further cells for the autoencoder alone."""
    moved = []
    first = 0
    for part in parts:
        days = replace(part.days, home_cell=part.days.home_cell + first, anchor_cell=part.days.anchor_cell + first)
        moved.append(replace(part, days=days, cells=part.cells + first))
        first += len(part.features)
    arrays = {
        field.name: np.concatenate([getattr(part, field.name) for part in moved]) for field in fields(Examples)[1:]
    }
    arrays["features"] = np.concatenate([arrays["features"], *more_features])
    columns = (np.concatenate([getattr(part.days, field.name) for part in moved]) for field in fields(Conditioning))
    return Examples(Conditioning(*columns), **arrays)


def is_pupil(days: pd.DataFrame) -> NDArray:
    """Which days are spent at a school, and not a college."""
    return (days.role.to_numpy() == Role.STUDENT) & (np.r_[AGE_OF, 0][days.segment] < SCHOOL_LEAVING_AGE)


def on_second_shift(days: pd.DataFrame, country_code: str) -> NDArray:
    """Which days are, in a country whose schools have one."""
    in_afternoon = days.start.between(*customs.SECOND_SHIFT_SLOTS, inclusive="left").to_numpy()
    return is_pupil(days) & in_afternoon & (customs.customs_of(country_code).second_shift > 0)


def _standard_starts(days: pd.DataFrame, country_code: str) -> NDArray:
    """The starts of usual days with the hours of some real ones, as they would be under standard customs."""
    hours = days[["start", "end"]].to_numpy()
    age = np.r_[AGE_OF, 0][days.segment]
    offsets = customs.customs_of(country_code).offsets(
        days.role.to_numpy(), age, hours[:, 0], on_second_shift(days, country_code)
    )
    standard = customs.shifted(hours, -offsets * (hours[:, 1:] < SLOTS))
    return np.column_stack([np.zeros(len(days)), standard, np.full((len(days), MAX_STAYS - 3), SLOTS)])


def index_of(survey: Survey, boundary: Boundary) -> CellIndex:
    """The cells of a part of a survey's area, as `generate` would profile it."""
    choices = Choices(population=survey.population, pois="none", surroundings=False)
    return CellIndex(build(gather(boundary, choices)).cells)


def examples_in(survey: Survey, boundary: Boundary, index: CellIndex, trips: float | None = None) -> Examples:
    """The days that go out and stay within a boundary; and each weekday at an anchor again, as a usual day."""
    chains = survey.chains
    everyone = survey.days
    inside = shapely.contains_xy(boundary.shape, chains.lonlat.reshape(-1, 2)).reshape(len(everyone), -1).all(axis=1)
    real = np.flatnonzero(inside & everyone.is_sound & (everyone.chain != "H"))
    rows = np.r_[real, real[((everyone.role != Role.FREE) & (everyone.weekday < customs.SATURDAY)).to_numpy()[real]]]
    days = everyone.iloc[rows]
    starts = chains.starts[rows].astype(np.float32)
    is_usual = np.arange(len(rows)) >= len(real)
    starts[is_usual] = _standard_starts(days[is_usual], survey.boundary.country_code)
    role = days.role.to_numpy()
    hours = days[["start", "end"]].to_numpy()
    is_new = is_usual & (role == Role.STUDENT)
    points = (boundary.projection.to_km(chains.lonlat[rows].reshape(-1, 2)) @ [1, 1j]).reshape(
        len(rows), len(day.PLACES)
    )
    points[is_new, FIRST_SECONDARY] = points[is_new, ANCHOR]
    points[is_new, ANCHOR] = points[is_new, HOME]
    cells = index.locate(points)[0]
    travellers = everyone[(everyone.chain != "H") & (everyone.weekday < customs.SATURDAY)]
    conditioning = index.conditioning(
        points[:, :FIRST_SECONDARY],
        cells[:, :FIRST_SECONDARY],
        trips or np.average(travellers.trips, weights=travellers.weight),
        tokens=day.tokens_of(
            np.select(
                [is_new, is_usual & (hours[:, 1] == SLOTS), is_usual], ["HAH", "HW", "HWH"], days.chain.to_numpy(str)
            ).tolist()
        ),
        role=np.where(is_new, Role.NEW_STUDENT, role),
        weekday=days.weekday.to_numpy(),
        hours=hours * ~is_usual[:, None],
        segment=days.segment.to_numpy(),
        status=np.select([role == Role.WORKER, role == Role.STUDENT], [Status.EMPLOYED, Status.STUDENT], days.status),
    )
    weight = days.weight.clip(upper=_HEAVIEST * everyone.weight.mean())
    secondary = np.s_[:, FIRST_SECONDARY:]
    return Examples(
        conditioning,
        starts,
        points[secondary],
        cells[secondary],
        chains.activities[rows],
        weight.to_numpy(),
        index.features,
    )


def _crops(survey: Survey, rng: np.random.Generator) -> list[Boundary]:
    """Circles of 3 to 10 km around respondents' homes in the study area."""
    homes = survey.chains.lonlat[:, HOME]
    weight = survey.days.weight.to_numpy(float) * shapely.contains_xy(survey.boundary.shape, homes)
    homes = homes[rng.choice(len(weight), CROPS, p=weight / weight.sum())]
    circles = zip(shapely.buffer(shapely.Point(0, 0), np.geomspace(3, 10, CROPS)), homes, strict=True)
    return [
        Boundary.of_shapes([shapely.transform(circle, LocalProjection(*home).to_degrees)]) for circle, home in circles
    ]


def examples_of(survey: Survey, index: CellIndex, rng: np.random.Generator) -> list[Examples]:
    """A survey's examples in its whole study area and in smaller circles; their weights sum to about one."""
    crops = (examples_in(survey, circle, index_of(survey, circle)) for circle in _crops(survey, rng))
    parts = [examples_in(survey, survey.boundary, index), *(part for part in crops if len(part.weight))]
    sizes = np.sqrt([part.weight.sum() for part in parts[1:]])
    totals = [1 - CROP_SHARE, *(CROP_SHARE * sizes / sizes.sum())]
    return [
        replace(part, weight=part.weight * total / part.weight.sum()) for part, total in zip(parts, totals, strict=True)
    ]


def cells_with_pois(folder: Path) -> list[NDArray]:
    """Features of the cells of the densest US counties, the only training cells whose POIs are known."""
    if not (path := folder / "us_lodes2018" / "zones.parquet").is_file():
        return []
    counties = gpd.read_parquet(path).groupby("area", observed=True)
    tables = []
    for county in (counties.population.sum() / counties.land_km2.sum()).nlargest(POI_AREAS).index:
        zones = counties.get_group(county)
        projection = LocalProjection(zones.lon.mean(), zones.lat.mean())
        shapes = shapely.make_valid(shapely.transform(zones.geometry.to_numpy(), projection.to_km))
        grid = cover(shapely.union_all(shapes).buffer(0.01), projection)
        counts = shares(shapes, grid.shapes).T @ zones[["population", *POI_COLUMNS]].to_numpy(float)
        land_use = LandUse(
            projection, grid.xy, shapely.area(grid.shapes), counts[:, 0], counts[:, 1:], np.ones(len(grid), bool)
        )
        placed = jobs.modelled(land_use, commuting.bundled_weights())
        tables.append(
            features(
                tabulate(land_use, commuting.flows(land_use, placed, commuting.bundled_weights()), placed.services)
            )
        )
    return tables
