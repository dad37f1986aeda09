"""Fit the regression that gives a city its mode shares."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.linear_model import Ridge

from worldmove_core.model.day import MODES, Activity
from worldmove_core.model.mode_shares import ShareWeights, UrbanForm, predictors
from worldmove_core.model.training.modes import SurveyedTrips
from worldmove_core.places import gazetteer
from worldmove_core.places.patch import Patch
from worldmove_core.places.projection import LocalProjection
from worldmove_core.places.search import search
from worldmove_core.sources.estimate import PEOPLE, POPULATION

CENSUS_COUNTRIES = ("US", "CA", "AU", "NZ", "GB", "IE")  # whose rows of the table count only journeys to work
SAME_CITY_KM = 60
SHRINKAGE = 0.7  # the ridge's; a country's only city counts for more than its region, but is not copied
SURVEY_WEIGHT = 3  # of a row that is known to count all trips


def _grouped(shares: NDArray) -> dict[str, float]:
    """Shares of `MODES` in the table's columns."""
    walk, bike, motorcycle, car, transit, _ = shares
    return {"walk": walk, "bike": bike, "active": walk + bike, "transit": transit, "car": car + motorcycle}


def _shares(survey: SurveyedTrips, counted: NDArray | bool = True) -> dict[str, float]:
    return _grouped(np.bincount(survey.mode, survey.weight * counted, len(MODES)) / (survey.weight * counted).sum())


def _log_ratios(rows: pd.DataFrame) -> NDArray:
    """Of active and of transit trips over private motor ones, (n, 2)."""
    return np.log((rows[["active", "transit"]].to_numpy() + 0.003) / (rows[["car"]].to_numpy() + 0.003))


def _density(lon: float, lat: float, people: float) -> float:
    """That of a city, in the bundled population, within a square of about its size."""
    patch = Patch.around((lon, lat, lon, lat), np.clip(12 * (people / 1e6) ** 0.5, 5, 35))
    return UrbanForm.of(PEOPLE[patch.read(POPULATION)], patch.pixel_km2).density


def _summarised(path: Path) -> list[dict]:
    """The cities of ITHIM's table, if it is there."""
    rows = []
    for row in (
        pd.read_csv(path).rename(columns=lambda name: name.removeprefix("mode_")).itertuples() if path.is_file() else ()
    ):
        city = next(city for city in search(f"{row.city}, {row.country}"))
        shares = [row.walk, row.bike, row.motorcycle, row.car + row.taxi, row.bus + row.rail + row.auto_rickshaw, 0]
        rows.append(
            {
                "code": row.country,
                "lon": city.lon,
                "lat": city.lat,
                "population": city.population,
                **_grouped(np.array(shares)),
            }
        )
    return rows


def read_cities(behaviour: Path, surveys: list[SurveyedTrips]) -> pd.DataFrame | None:
    """Cities' `code`, `population`, `density`, shares and whether those are of `all_trips`, if there is a table."""
    if not (path := behaviour / "mode_shares" / "cities.csv").is_file():
        return None
    table = pd.read_csv(path)
    table["code"] = gazetteer.nearest(table.lon.to_numpy(), table.lat.to_numpy()).country.astype("str").to_numpy()
    surveyed = [
        {"code": s.country_code, "population": s.form.people, "density": s.form.density, **_shares(s)} for s in surveys
    ]
    others = pd.DataFrame(surveyed + _summarised(behaviour / "ithim_cities" / "summary.csv"))
    cities = pd.concat([table.assign(all_trips=False), others.assign(all_trips=True)], ignore_index=True)
    placed = cities.dropna(subset="lon")
    cities.loc[placed.index, "density"] = list(map(_density, placed.lon, placed.lat, placed.population, strict=True))
    return cities


def fit_shares(
    cities: pd.DataFrame, surveys: list[SurveyedTrips], left_out: Collection[LocalProjection]
) -> ShareWeights:
    """A ridge regression on `read_cities`, without those at some places."""
    for place in left_out:
        cities = cities[~(np.hypot(*place.to_km(cities[["lon", "lat"]].to_numpy()).T) < SAME_CITY_KM)]
    features = pd.DataFrame(
        map(predictors, cities.code, map(UrbanForm, cities.population, cities.density, strict=True), strict=True)
    ).fillna(0)
    features["all trips"] = cities.all_trips.to_numpy(float)
    ratios = _log_ratios(cities)
    if surveys:  # which show how all trips differ from journeys to work
        sides = (
            pd.DataFrame(map(_shares, surveys)),
            pd.DataFrame(_shares(s, s.trips.purpose == Activity.WORK) for s in surveys),
        )
        is_census = (cities.code.isin(CENSUS_COUNTRIES) & ~cities.all_trips).to_numpy()
        ratios[is_census] += (_log_ratios(sides[0]) - _log_ratios(sides[1])).mean(axis=0)
        features.loc[is_census, "all trips"] = 1
    cycling = logit((cities.bike / (cities.bike + cities.walk)).clip(0.01, 0.9).to_numpy())
    weight = (cities.population.to_numpy().clip(5e4, 5e6) / 5e5) ** 0.3 * np.where(cities.all_trips, SURVEY_WEIGHT, 1)
    fitted = []
    for target in (*ratios.T, cycling):
        rows = np.isfinite(target)
        fitted.append(Ridge(SHRINKAGE, fit_intercept=False).fit(features[rows], target[rows], weight[rows]).coef_)
    return dict(zip(features.columns, np.round(fitted, 3).T.tolist(), strict=True))
