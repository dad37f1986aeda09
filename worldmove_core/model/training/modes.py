"""Fit mode choice and travel times."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.day import ACTIVITIES, HOME, MODES, Activity, Mode
from worldmove_core.model.mode_shares import UrbanForm
from worldmove_core.model.modes import LONGEST_KM, ModeModel, Tours, Trips, time_features
from worldmove_core.model.training.surveys import Survey, codes_of

ESTIMATED_ARRIVALS = ("melbourne",)  # surveys whose travel times are not observed
_LEAST_TRIPS = 50  # for a mode's travel times; with fewer it takes those of all modes


@dataclass(frozen=True)
class SurveyedTrips:
    """A survey's trips."""

    trips: Trips
    mode: NDArray
    minutes: NDArray  # NaN where not observed
    weight: NDArray  # which sum to one
    country_code: str
    form: UrbanForm


def trips_of(survey: Survey, index: CellIndex) -> SurveyedTrips | None:
    """Those whose modes are known."""
    if survey.trips is None:
        return None
    projection = survey.boundary.projection
    days = survey.days
    homes = index.locate(projection.to_km(survey.chains.lonlat[:, HOME]) @ [1, 1j])[0]
    people = days[["person", "segment", "weight"]].assign(density=index.density[homes]).drop_duplicates("person")
    table = survey.trips.merge(people).sort_values(["person", "day", "depart_min"])
    purpose = pd.Series(codes_of(table.purpose, ACTIVITIES) % len(Activity), table.index)
    table = table.assign(
        purpose=purpose, origin=purpose.groupby([table.person, table.day]).shift(fill_value=Activity.HOME)
    )
    table = table[codes_of(table["mode"], MODES) >= 0]
    ends = [projection.to_km(table[[f"{end}_lon", f"{end}_lat"]].to_numpy(float)) for end in ("origin", "destination")]
    km = np.nan_to_num(np.linalg.norm(ends[1] - ends[0], axis=1))
    trips = Trips(
        table.person.to_numpy(), km, *(table[name].to_numpy() for name in ("origin", "purpose", "segment", "density"))
    )
    minutes = (table.arrive_min - table.depart_min).to_numpy(float, na_value=np.nan)
    minutes = np.where((minutes > 0) & (survey.name not in ESTIMATED_ARRIVALS), minutes, np.nan)
    return SurveyedTrips(
        trips,
        codes_of(table["mode"], MODES),
        minutes,
        table.weight.to_numpy() / table.weight.sum(),
        survey.boundary.country_code,
        index.form,
    )


def _utility(surveys: list[SurveyedTrips]) -> NDArray:
    """A multinomial logit of tours' main modes, with constants for each survey that are then dropped."""
    features = []
    modes = []
    weights = []
    for number, survey in enumerate(surveys):
        tours = Tours(survey.trips)
        longest = np.flatnonzero(tours.is_longest)[np.unique(tours.of_trip[tours.is_longest], return_index=True)[1]]
        possible = tours.km <= LONGEST_KM[survey.mode[longest]]
        own = np.broadcast_to(np.eye(len(surveys))[number], (len(longest), len(surveys)))
        features.append(np.hstack([own, tours.features()])[possible])
        modes.append(survey.mode[longest][possible])
        weights.append(survey.weight[longest][possible] * 20_000)
    fit = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    fit.fit(np.vstack(features), np.concatenate(modes), np.concatenate(weights))
    utility = np.zeros((len(MODES), fit.n_features_in_))
    utility[fit.classes_[-len(fit.coef_) :]] = fit.coef_  # with only two modes, there is one row
    return utility[:, len(surveys) :]


def fit_modes(surveys: list[SurveyedTrips]) -> ModeModel | None:
    """None unless some surveys observe travel times."""
    if sum(np.isfinite(survey.minutes).sum() for survey in surveys) < _LEAST_TRIPS:
        return None
    features = np.vstack([time_features(survey.trips.km, survey.trips.density) for survey in surveys])
    km = np.concatenate([survey.trips.km for survey in surveys])
    mode, minutes, weight = (
        np.concatenate([getattr(s, name) for s in surveys]) for name in ("mode", "minutes", "weight")
    )
    log_minutes = []
    is_known = np.isfinite(minutes) & (km <= LONGEST_KM[mode])
    for chosen in Mode:
        rows = is_known & ((mode == chosen) | ((is_known & (mode == chosen)).sum() < _LEAST_TRIPS))
        root = np.sqrt(weight[rows])
        log_minutes.append(np.linalg.lstsq(features[rows] * root[:, None], np.log(minutes[rows]) * root)[0])
    return ModeModel(_utility(surveys).round(3).tolist(), np.stack(log_minutes).round(3).tolist())
