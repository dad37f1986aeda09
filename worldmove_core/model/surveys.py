"""Read a folder of training data; docs/model.md gives its layout."""

from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.model import day
from worldmove_core.model.diaries import Diaries, slot_diaries
from worldmove_core.model.habits import shares_of
from worldmove_core.model.landscape import Landscape
from worldmove_core.model.levels import Level
from worldmove_core.model.training import Examples
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.countries import countries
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
SCHOOL_SHARE = 0.3  # weight of a student's day as an example of choosing a school
POI_AREAS = 30
RESERVED = 20  # one person in so many is never trained on, and serves to test privacy
# Where no survey labels enough weekend days: Saturday and Sunday against a weekday, going out, to work and to study.
ASSUMED_WEEKEND = np.array([[0.8, 0.4, 0.1], [0.75, 0.2, 0.05]])


@dataclass(frozen=True)
class Survey:
    """A city's travel diaries, its study area and a raster of its population."""

    name: str
    boundary: Boundary
    population: Path | None
    diaries: Diaries
    whole_week: bool  # days with no weekday were spread over all seven
    employed: pd.Index | None = None  # the people who are, if the survey says


def read_survey(folder: Path, rng: np.random.Generator, reserve: bool = False) -> Survey:
    """A folder with stays.parquet, boundary.geojson and population.tif: the people to train on, or the `reserve`."""
    for name in ("stays.parquet", "boundary.geojson", "population.tif"):
        if not (folder / name).is_file():
            raise InputError(f"The survey {folder} has no {name}.")
    whole_week = "week" in list(gpd.read_file(folder / "boundary.geojson").get("days", []))
    diaries = slot_diaries(pd.read_parquet(folder / "stays.parquet"), rng)
    diaries = diaries.take((pd.factorize(diaries.days.person)[0] % RESERVED == 0) == reserve)
    employed = None
    if (folder / "people.parquet").is_file():
        employed = pd.Index(pd.read_parquet(folder / "people.parquet").query("status == 'employed'").person)
    boundary = Boundary.of_file(folder / "boundary.geojson")
    return Survey(folder.name, boundary, folder / "population.tif", diaries, whole_week, employed)


def weekend_of(surveys: list[Survey]) -> NDArray:
    """Saturday's and Sunday's shares against a weekday's, (2, 3), from surveys that label a thousand of each."""
    ratios = [
        [shares_of(days[days.weekday == weekday]) / shares_of(days[days.weekday.between(0, 4)]) for weekday in (5, 6)]
        for days in (survey.diaries.days for survey in surveys)
        if min((days.weekday == 5).sum(), (days.weekday == 6).sum()) >= 1000
    ]
    return np.mean(ratios, axis=0) if ratios else ASSUMED_WEEKEND


def with_weekdays(survey: Survey, weekend: NDArray, rng: np.random.Generator) -> Survey:
    """A survey whose unlabelled days are given a likely weekday, and whose weights sum to one."""
    days = survey.diaries.days
    ratios = np.vstack([np.ones((5, 3)), weekend])
    out, work, study = (ratios * shares_of(days) / ratios.mean(axis=0)).T
    odds = np.array([out - work - study, work, study, 1 - out]).clip(min=0.01) * (
        (np.arange(7) < 5) | survey.whole_week
    )
    ladder = np.cumsum(odds / odds.sum(axis=1, keepdims=True), axis=1)[np.where(days.itinerary == "H", 3, days.role)]
    guess = (ladder < rng.random((len(days), 1))).sum(axis=1)
    days = days.assign(weekday=np.where(days.weekday < 0, guess, days.weekday), weight=days.weight / days.weight.sum())
    return replace(survey, diaries=replace(survey.diaries, days=days))


def level_of(survey: Survey) -> Level:
    """A survey's own weekday level."""
    days = survey.diaries.days.query("weekday < 5")
    out, work, study = shares_of(days)
    travellers = days[days.itinerary != "H"]
    trips = np.average(travellers.trips, weights=travellers.weight)
    workdays = days[days.person.isin([] if survey.employed is None else survey.employed)]
    return Level(1 - out, work, study, trips, shares_of(workdays)[1] if len(workdays) else np.nan)


def other_levels(folder: Path) -> pd.DataFrame:
    """`city`, `country` and the known fields of `Level`, from surveys that have no coordinates."""
    rows = []
    if (path := folder / "ithim_cities" / "summary.csv").is_file():
        table = pd.read_csv(path).rename(columns={"share_not_travelling": "stay_home"})
        table["trips"] = table.trips_per_traveller.fillna(table.trips_per_person / (1 - table.stay_home))
        # The table's own caveats: these are not whole days, or count stages as trips.
        table = table[~table.city.isin(["Visakhapatnam", "Bangalore"])]
        table.loc[table.city == "Accra", "trips"] = np.nan
        rows += table[["city", "country", "stay_home", "trips"]].to_dict("records")
    if (path := folder / "us_nhts2022" / "trips.parquet").is_file():
        trips = pd.read_parquet(path).query("weekday < 5")
        flags = trips.assign(work=trips.purpose == "work", study=trips.purpose == "education").groupby("person")
        people = flags.agg(
            n=("purpose", "count"), work=("work", "any"), study=("study", "any"), weight=("weight", "first")
        )
        columns = [people.n == 0, people.work, people.study & ~people.work, people.n]
        home, work, study, count = np.average(columns, axis=1, weights=people.weight)
        level = Level(home, work, study, count / (1 - home), work / countries()["US"].employed)
        rows.append({"city": "", "country": "US", **vars(level)})
    return pd.DataFrame(rows, columns=["city", "country", *Level.__annotations__])


def _crops(survey: Survey, rng: np.random.Generator) -> list[Boundary]:
    """Circles of 3 to 10 km around respondents' homes."""
    weight = survey.diaries.days.weight.to_numpy(float)
    homes = survey.diaries.lonlat[rng.choice(len(weight), CROPS, p=weight / weight.sum()), day.HOME]
    circles = shapely.buffer(shapely.Point(0, 0), np.geomspace(3, 10, CROPS))
    return [
        Boundary.of_shapes([shapely.transform(c, LocalProjection(*home).to_degrees)])
        for c, home in zip(circles, homes, strict=True)
    ]


def examples_in(survey: Survey, boundary: Boundary, cells: pd.DataFrame | None = None) -> Examples:
    """The days that go out and stay within a boundary, and each student's choice of school."""
    if cells is None:
        cells = build(gather(boundary, Choices(population=survey.population, pois="none", surroundings=False))).cells
    landscape, diaries = Landscape(cells), survey.diaries
    inside = (
        shapely.contains_xy(boundary.shape, diaries.lonlat.reshape(-1, 2)).reshape(len(diaries.days), -1).all(axis=1)
    )
    real = np.flatnonzero(inside & (diaries.days.itinerary != "H"))
    rows = np.r_[real, real[diaries.days.role.to_numpy()[real] == day.Role.STUDENT]]
    days, starts, choosing = diaries.days.iloc[rows], diaries.starts[rows], np.arange(len(rows)) >= len(real)
    points = (boundary.projection.to_km(diaries.lonlat[rows].reshape(-1, 2)) @ [1, 1j]).reshape(
        len(rows), len(day.PLACES)
    )
    points[choosing, day.FIRST_ERRAND], points[choosing, day.ANCHOR] = (
        points[choosing, day.ANCHOR],
        points[choosing, day.HOME],
    )
    starts[choosing] = [0, 16, 30] + [day.SLOTS] * (day.MAX_STAYS - 3)
    tokens = day.tokens_of(np.where(choosing, "HAH", days.itinerary).tolist())
    role, at = np.where(choosing, day.Role.NEW_STUDENT, days.role), landscape.locate(points)[0]
    setting = landscape.setting(tokens, role, days.weekday.to_numpy(), points[:, :2], at[:, :2], level_of(survey).trips)
    # A cap keeps the model from learning a heavily weighted respondent by heart.
    weight = days.weight.clip(upper=5 * diaries.days.weight.mean()).to_numpy() * np.where(choosing, SCHOOL_SHARE, 1)
    return Examples(setting, starts, points[:, 2:], at[:, 2:], diaries.purposes[rows], weight, landscape.features)


def examples_of(survey: Survey, rng: np.random.Generator) -> list[Examples]:
    """A survey's examples in its whole study area and in smaller circles; their weights sum to about one."""
    parts = [
        part
        for boundary in [survey.boundary, *_crops(survey, rng)]
        if len((part := examples_in(survey, boundary)).weight)
    ]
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
