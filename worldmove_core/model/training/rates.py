"""Fit who people are and how much they travel: the age profile, the segments' effects, weekends and regional rates."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from worldmove_core.model.customs import SATURDAY, SUNDAY, Customs, customs_of
from worldmove_core.model.day import Role
from worldmove_core.model.participation import Effects, Participation, Rates, areas_of
from worldmove_core.model.population import AGES, SEGMENTS, AgeProfile, Status, composition, enrolment
from worldmove_core.model.sampling import probit_shift
from worldmove_core.model.training.surveys import Respondents, shares_of
from worldmove_core.places.countries import countries

PRIOR_PEOPLE = 60  # a segment's effect is shrunk as if it had so many more people, who were average
LEAST_WEEKEND_DAYS = 1000
# Where no survey labels enough weekend days: Saturday and Sunday against a weekday, going out, to work and to study.
ASSUMED_WEEKEND = np.array([[0.8, 0.4, 0.1], [0.75, 0.2, 0.05]])
# These speak only for their own countries: the copy of one is damaged, and the other followed a pandemic.
UNREPRESENTATIVE = ("buenos_aires", "nhts")
_MEASURES = ["attendance", "schooling", "outing", "trips"]


def _means(values: pd.Series, days: pd.DataFrame, group: pd.Series, size: int) -> tuple[NDArray, NDArray]:
    """Each group's weighted mean, and its people."""
    sums, weights = (np.bincount(group, part, size) for part in (values * days.weight, days.weight))
    return sums / weights.clip(min=1e-30), np.bincount(group, minlength=size)


def age_profile(surveys: list[Respondents]) -> AgeProfile:
    """The mean of some complete surveys'."""
    studying = []
    working = []
    counts = []
    for survey in surveys:
        days = survey.days.query("segment >= 0 and status >= 0")
        free = days[days.status != Status.STUDENT]
        share, people = _means(days.status == Status.STUDENT, days, days.segment // 2, len(AGES))
        studying.append(share / enrolment(countries()[survey.country_code]))
        working.append(_means(free.status == Status.EMPLOYED, free, free.segment // 2, len(AGES))[0])
        counts.append(np.minimum(people, PRIOR_PEOPLE) + 1e-9)
    means = [np.average(table, axis=0, weights=counts) for table in (studying, working)]
    return AgeProfile(means[0].round(4).tolist(), ndtri(means[1].clip(0.001, 0.999)).round(3).tolist())


def _effects_in(days: pd.DataFrame) -> list[tuple[NDArray, NDArray]]:
    """For each field of `Effects`, a survey's effects and their people."""
    found = []
    for some, did in (
        (days[days.status == Status.EMPLOYED], days.role == Role.WORKER),
        (days[days.status == Status.STUDENT], days.role == Role.STUDENT),
        (days[days.role == Role.FREE], days.chain != "H"),
    ):
        share, people = _means(did[some.index], some, some.segment, SEGMENTS)
        whole = did[some.index] @ some.weight / max(some.weight.sum(), 1e-30)
        found.append((ndtri(share.clip(0.01, 0.99)) - ndtri(np.clip(whole, 0.01, 0.99)), people))
    out = days[days.chain != "H"]
    ranks = (out.groupby("role").trips.rank() - 0.5) / out.groupby("role").trips.transform("size")
    scores = pd.Series(ndtri(ranks), out.index)
    scores -= scores.groupby(out.role).transform("mean")
    # Ties shrink the scores, which their variance undoes.
    return [*found, _means(scores / max(scores.var(), 0.1), out, out.segment, SEGMENTS)]


def effects_of(surveys: list[Respondents]) -> Effects:
    """What age and sex add within a survey, on weekdays, as a mean over some complete ones."""
    found = np.array([_effects_in(survey.days.query("segment >= 0 and weekday < @SATURDAY")) for survey in surveys])
    effects = found[:, :, 0]
    people = found[:, :, 1]
    trust = people / (people + PRIOR_PEOPLE)
    return Effects(*((effects * trust).sum(axis=0) / trust.sum(axis=0).clip(min=1)).round(3).tolist())


def five_day_weekend(days: pd.DataFrame, customs: Customs) -> NDArray:
    """Some days' Saturday and Sunday against their weekdays, (2, 3), less what a longer working week adds; or NaN."""
    usual = np.maximum(shares_of(days[days.weekday < SATURDAY]), 0.01)
    parts = (days[days.weekday == weekday] for weekday in (SATURDAY, SUNDAY))
    ratios = np.array([shares_of(some) / usual if len(some) else [np.nan] * 3 for some in parts])
    ratios[0, 1:] -= customs.saturday
    # Of those who then go to work or school, some would have gone out anyway.
    ratios[0, 0] -= customs.saturday @ usual[1:] * (1 - usual[0]) / max(1 - usual[1:].sum(), 0.01) / usual[0]
    return ratios.clip(max=1.2)


def weekend_of(surveys: list[Respondents]) -> NDArray:
    """The mean `five_day_weekend` of the surveys that label enough of each day."""
    ratios = []
    for survey in surveys:
        if min((survey.days.weekday == weekday).sum() for weekday in (SATURDAY, SUNDAY)) >= LEAST_WEEKEND_DAYS:
            ratios.append(five_day_weekend(survey.days, customs_of(survey.country_code)))
            if survey.city in UNREPRESENTATIVE:  # too few go to work and school on its weekdays
                ratios[-1][:, 1:] = np.nan
    return np.ma.masked_invalid(ratios or [ASSUMED_WEEKEND]).mean(axis=0).filled(ASSUMED_WEEKEND).clip(min=0.01)


def _rates_of(survey: Respondents, ages: AgeProfile, effects: Effects) -> Rates:
    days = survey.days[survey.days.weekday < SATURDAY]
    country = countries()[survey.country_code]
    _, employed, students = composition(country, ages, country.employed).sum(axis=1)
    if survey.is_complete:
        employed, students = (
            np.average(days.status == s, weights=days.weight) for s in (Status.EMPLOYED, Status.STUDENT)
        )
    _, work, study = shares_of(days)
    free = days[days.role == Role.FREE]
    out = days[days.chain != "H"]
    outing = probit_shift(np.r_[effects.outing, 0][free.segment], free.weight.to_numpy(), shares_of(free)[0])
    enrolled = np.maximum([employed, students], 1e-9)
    attending = (np.array([work, study]) / enrolled).clip(0.02, 0.98)
    return Rates(attending[0], attending[1], ndtr(outing), np.average(out.trips, weights=out.weight))


def read_summaries(path: Path) -> pd.DataFrame:
    """`city`, `country`, `stay_home` and `trips` from ITHIM's table, if it is there."""
    if not path.is_file():
        return pd.DataFrame(columns=["city", "country", "stay_home", "trips"])
    table = pd.read_csv(path).rename(columns={"share_not_travelling": "stay_home"})
    table["trips"] = table.trips_per_traveller.fillna(table.trips_per_person / (1 - table.stay_home))
    # The table's own caveats: these are not whole days, count stages as trips, or miss those who stay home.
    table = table[~table.city.isin(["Visakhapatnam", "Bangalore"])]
    table.loc[table.city == "Accra", "trips"] = np.nan
    table.loc[table.city.isin(["Nairobi", "Mexico City"]), "stay_home"] = np.nan
    return table.assign(city=table.city.str.lower().str.replace(" ", "_"))[["city", "country", "stay_home", "trips"]]


def _median(values: pd.Series, weights: pd.Series) -> float:
    known = values.dropna().sort_values()
    cdf = weights[known.index].cumsum() - weights[known.index] / 2
    return float(np.interp(weights[known.index].sum() / 2, cdf, known))


def regional_rates(
    surveys: list[Respondents], summaries: pd.DataFrame, ages: AgeProfile, effects: Effects
) -> dict[str, Rates]:
    """The rates of each of the `areas_of` the surveyed countries.

    Surveys differ by method as much as by place, so each is the median of its cities, in which the next wider area also
    has a vote. A city with only a summary, or whose survey takes in the holidays, has the others' rates, moved until as
    many of its people stay home.
    """
    own = pd.DataFrame(
        {"city": s.city, "country": s.country_code, **asdict(_rates_of(s, ages, effects))} for s in surveys
    )
    own["stay_home"] = [1 - shares_of(s.days[s.days.weekday < SATURDAY])[0] for s in surveys]
    all_year = np.array([survey.all_year for survey in surveys])
    is_sound = ~all_year & ~own.city.isin(UNREPRESENTATIVE)
    typical = own[is_sound | ~is_sound.any()][_MEASURES].median()
    rows = own[~all_year].to_dict("records")
    for row in own[all_year].to_dict("records") + summaries.to_dict("records"):
        country = countries()[row["country"]]
        people = Participation(composition(country, ages, country.employed), Rates(*typical), effects)
        known = {} if np.isnan(row["stay_home"]) else asdict(people.with_stay_home(row["stay_home"]).rates)
        rows.append({**known, "city": row["city"], "country": row["country"], "trips": row["trips"]})
    cities = pd.DataFrame(rows).groupby(["country", "city"], as_index=False)[_MEASURES].mean()
    areas = [
        areas_of(code)[: 1 if city in UNREPRESENTATIVE else None]
        for code, city in zip(cities.country, cities.city, strict=True)
    ]

    medians: dict[str, pd.Series] = {}
    for code in cities.country:
        wider = typical
        vote = 0.01
        for area in reversed(areas_of(code)):
            if area not in medians:
                table = pd.DataFrame(
                    [*cities[_MEASURES][[area in some for some in areas]].to_dict("records"), wider.to_dict()]
                )
                medians[area] = table.apply(
                    _median, weights=pd.Series([1] * (len(table) - 1) + [1 if area == code else vote])
                )
            wider = medians[area]
            vote = 0.5
    return {area: Rates(*median.round(4).tolist()) for area, median in medians.items()}
