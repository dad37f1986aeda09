"""Read travel surveys; docs/model.md gives their layout."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.errors import InputError
from worldmove_core.model.customs import SATURDAY, week_of
from worldmove_core.model.day import ACTIVITIES, Activity, Role
from worldmove_core.model.diaries import Diaries, slotted
from worldmove_core.model.population import AGES, SEXES, STATUSES
from worldmove_core.model.sampling import inverse_cdf
from worldmove_core.model.training.activity_chains import ActivityChains, chains_of
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.projection import LocalProjection
from worldmove_core.sources.traces import Traces

RESERVED = 20  # one person in so many is never trained on, and serves to test privacy
COMPLETE = 0.95  # of people, with age, sex and status; a survey's gaps are seldom random
_MOST_SPREAD_KM = 0.8


@dataclass(frozen=True)
class Survey:
    """A city's days, its study area and a raster of its population."""

    name: str
    boundary: Boundary
    chains: ActivityChains
    whole_week: bool = False  # days with no weekday were spread over all seven
    population: Path | None = None
    trips: pd.DataFrame | None = None  # with their modes
    is_complete: bool = False  # it says who nearly everyone is

    @property
    def days(self) -> pd.DataFrame:
        """Those of its chains."""
        return self.chains.days

    def with_days(self, days: pd.DataFrame) -> Self:
        """The survey with other columns for the same days."""
        return replace(self, chains=replace(self.chains, days=days))


@dataclass(frozen=True)
class Respondents:
    """A survey's days without their places: `weekday`, `weight`, `chain`, `role`, `trips`, `segment` and `status`."""

    city: str
    country_code: str
    days: pd.DataFrame
    is_complete: bool
    all_year: bool  # so that school holidays are among its days


def shares_of(days: pd.DataFrame) -> NDArray:
    """The shares of some days on which people go out, go to work, and go to study."""
    flags = np.column_stack([days.chain != "H", days.role == Role.WORKER, days.role == Role.STUDENT])
    return np.average(flags, axis=0, weights=days.weight)


def codes_of(values: pd.Series, names: tuple[str, ...]) -> NDArray:
    """Each value's position among some names, or -1."""
    return pd.Index(names).get_indexer(values.astype("str"))


def _spread(stays: pd.DataFrame, projection: LocalProjection, rng: np.random.Generator) -> NDArray:
    """A position for each stay, (n, 2) degrees. Surveys put places at zone centres, which would hide short trips."""
    place = stays.groupby(["person", "activity", "lon", "lat"], dropna=False).ngroup().to_numpy()
    xy = projection.to_km(stays[["lon", "lat"]].to_numpy(float))
    # A zone is about as wide as the way to its four nearest neighbours; 0.3 of that is a uniform scatter's spread.
    gap = KDTree(np.unique(xy, axis=0)).query(xy, k=[2, 3, 4, 5])[0].mean(axis=1, keepdims=True)
    scatter = np.minimum(0.3 * gap, _MOST_SPREAD_KM) * rng.normal(size=(place.max() + 1, 2))[place]
    return projection.to_degrees(xy + scatter)


def diaries_of(stays: pd.DataFrame, boundary: Boundary, rng: np.random.Generator | None = None) -> Diaries:
    """The whole days of a survey's stays, on days of the working week. `rng` spreads places over their zones."""
    activity = codes_of(stays.activity, ACTIVITIES)
    midnight = stays.day.astype(int) * 1440
    records = stays[["person", "weekday", "weight", "lon", "lat"]].assign(
        start=midnight + stays.start_min,
        end=midnight + stays.end_min,
        activity=np.where(activity < 0, Activity.OTHER, activity),
    )
    if rng:
        records[["lon", "lat"]] = _spread(stays, boundary.projection, rng)
    diaries = slotted(Traces(boundary.name, records, False, {}, ""), boundary.projection)
    week = np.r_[week_of(boundary.country_code), -1]
    return replace(diaries, weekday=week[diaries.weekday]).take(diaries.whole)


def _with_people(days: pd.DataFrame, path: Path, ids: NDArray, rng: np.random.Generator) -> tuple[pd.DataFrame, bool]:
    """Some days with the `segment` and `status` that a file has for their people's `ids`; and if it has nearly all."""
    if not path.is_file():
        return days, False
    people = pd.read_parquet(path).set_index("person").reindex(ids, columns=["age", "sex", "status"])
    sex = codes_of(people.sex, SEXES)
    age = people.age.to_numpy(float, na_value=-1)
    segment = 2 * (np.digitize(age, AGES) - 1) + np.where(sex < 0, rng.integers(2, size=len(sex)), sex)
    days = days.assign(segment=segment.clip(min=-1), status=codes_of(people.status, STATUSES))
    return days, bool(people.notna().all(axis=1).mean() >= COMPLETE)


def read_survey(folder: Path, rng: np.random.Generator, reserve: bool = False) -> Survey:
    """The people of a survey's folder who are to be trained on, or else its `reserve`."""
    for name in ("stays.parquet", "boundary.geojson", "population.tif"):
        if not (folder / name).is_file():
            raise InputError(f"The survey {folder} has no {name}.")
    boundary = Boundary.of_file(folder / "boundary.geojson")
    stays = pd.read_parquet(folder / "stays.parquet")
    stays["person"], ids = pd.factorize(stays.person, sort=True)
    stays = stays[(stays.person % RESERVED == 0) == reserve]
    chains = chains_of(diaries_of(stays, boundary, rng), boundary.projection)
    reported = (stays.start_min > 0).groupby(stays.person).sum() / stays.groupby("person").day.nunique()
    days = chains.days.assign(trips=chains.days.person.map(reported))
    days, is_complete = _with_people(days, folder / "people.parquet", ids.to_numpy()[days.person], rng)
    trips = pd.read_parquet(path) if (path := folder / "trips.parquet").is_file() else None
    return Survey(
        folder.name,
        boundary,
        replace(chains, days=days),
        "week" in list(gpd.read_file(folder / "boundary.geojson").get("days", [])),
        folder / "population.tif",
        None if trips is None else trips.assign(person=ids.get_indexer(trips.person)),
        is_complete,
    )


def read_nhts(folder: Path, rng: np.random.Generator) -> list[Respondents]:
    """The US National Household Travel Survey, if it is there. Its chains tell only whether people go out."""
    if not (path := folder / "trips.parquet").is_file():
        return []
    trips = pd.read_parquet(path)
    roles = np.select([trips.purpose == "work", trips.purpose == "education"], [Role.WORKER, Role.STUDENT], len(Role))
    days = (
        trips.assign(role=roles)
        .groupby("person")
        .agg(weekday=("weekday", "first"), weight=("weight", "first"), role=("role", "min"), trips=("purpose", "count"))
    )
    days = days.assign(role=days.role % len(Role), chain=np.where(days.trips > 0, "", "H"), segment=-1, status=-1)
    return [
        Respondents(
            "nhts", "US", *_with_people(days, folder / "people.parquet", days.index.to_numpy(), rng), all_year=True
        )
    ]


def with_weekdays(survey: Survey, weekend: NDArray, rng: np.random.Generator) -> Survey:
    """A survey whose unlabelled days are given a likely weekday, and whose weights sum to one."""
    days = survey.days
    ratios = np.vstack([np.ones((SATURDAY, 3)), weekend])
    out, work, study = (ratios * shares_of(days) / ratios.mean(axis=0)).T
    odds = np.array([out - work - study, work, study, 1 - out]).clip(min=0.01)
    odds *= (np.arange(7) < SATURDAY) | survey.whole_week
    guess = inverse_cdf(odds, np.where(days.chain == "H", 3, days.role), rng.random(len(days)))
    weekday = np.where(days.weekday < 0, guess, days.weekday)
    return survey.with_days(days.assign(weekday=weekday, weight=days.weight / days.weight.sum()))
