"""Fit how days repeat, to diaries of a whole week."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri
from scipy.stats import multivariate_normal

from worldmove_core.model.customs import SATURDAY
from worldmove_core.model.repetition import Repetition

FIRST_WEEKDAY = 1  # the Seattle diaries begin on a Tuesday
LEAST_DAYS = 5  # with trips; a day without may not have been recorded
REGULAR_DAYS = 3  # weekdays at the anchor
_WEEKDAYS = list(range(SATURDAY))


def read_week(folder: Path, held_out: bool = False) -> pd.DataFrame:
    """The trips, with `weekday`, `start` (minute of arrival) and `status`, of half of the households or of the rest."""
    trips = pd.read_parquet(folder / "trips.parquet").merge(pd.read_parquet(folder / "people.parquet"))
    day = trips.arrive_min // 1440
    trips = trips.assign(weekday=(day + FIRST_WEEKDAY) % 7, start=trips.arrive_min % 1440)[day < 7]
    return trips[trips.household % 2 == held_out]


def well_recorded(trips: pd.DataFrame) -> pd.DataFrame:
    """Those of the people who travel on `LEAST_DAYS` or more."""
    return trips[trips.groupby("person").weekday.transform("nunique") >= LEAST_DAYS]


def first_arrivals(trips: pd.DataFrame, purpose: str) -> pd.DataFrame:
    """The minute of each day's first arrival for a purpose, or NaN, by person and weekday."""
    starts = trips[trips.purpose == purpose].groupby(["person", "weekday"]).start.min().unstack()
    return starts.reindex(index=trips.person.unique(), columns=range(7))


def start_deviation(starts: pd.DataFrame) -> float:
    """The median, among regulars, of the standard deviation of their `first_arrivals` on weekdays."""
    return float(starts[_WEEKDAYS].dropna(thresh=REGULAR_DAYS).std(axis=1).median())


def _pairs(table: pd.DataFrame, days: list[tuple[int, int]] | None = None) -> NDArray:
    """Each person's values on two days, (pairs, 2), where both are known. By default they are any two weekdays."""
    pairs = np.vstack([table[list(pair)].to_numpy(float) for pair in days or combinations(_WEEKDAYS, 2)])
    return pairs[~np.isnan(pairs).any(axis=1)]


def _tetrachoric(pairs: NDArray) -> float:
    """The correlation of the normal draws behind pairs of yes or no."""
    limits = ndtri(pairs.mean(axis=0))
    both = pairs.prod(axis=1).mean()
    options = np.linspace(-0.9, 0.9, 181)
    chances = [multivariate_normal(cov=[[1, r], [r, 1]]).cdf(limits) for r in options]
    return float(np.interp(both, chances, options))


def _hours(starts: pd.DataFrame, rng: np.random.Generator) -> float:
    """The correlation of a Gaussian copula on some starts that gives them their own `start_deviation`."""
    regulars = starts[_WEEKDAYS].dropna(thresh=REGULAR_DAYS)
    personal = rng.standard_normal((4000, 1))
    daily = rng.standard_normal((4000, 4))

    def excess(share: float) -> float:
        drawn = np.nanquantile(regulars, ndtr(share**0.5 * personal + (1 - share) ** 0.5 * daily))
        return np.median(drawn.std(axis=1, ddof=1)) - start_deviation(starts)

    return brentq(excess, 0, 1, xtol=1e-4) if excess(0) > 0 else 0.0


def _outings(trips: pd.DataFrame) -> pd.DataFrame:
    """Whether each person goes out on each day on which they neither work nor study."""
    doings = trips.purpose.isin(["work", "education"]).groupby([trips.person, trips.weekday]).max().unstack()
    return doings.notna().where(doings.ne(True))


def fit_repetition(everyone: pd.DataFrame) -> Repetition:
    """From the trips of `read_week`. Outings are judged on everyone, since `well_recorded` selects by them."""
    trips = well_recorded(everyone)
    rng = np.random.default_rng(0)
    work = first_arrivals(trips, "work")
    study = first_arrivals(trips, "education")
    status = trips.groupby("person").status.first()
    workdays = work.notna()[status[work.index] == "employed"]
    schooldays = study.notna()[study.notna().any(axis=1)]
    counts = trips.groupby(["person", "weekday"]).size().unstack().reindex_like(work)
    scores = pd.DataFrame(ndtri(counts.rank() / (counts.count() + 1)), counts.index)
    commutes = trips[trips.purpose == "work"].assign(mode=lambda some: pd.factorize(some["mode"])[0])
    modes = _pairs(commutes[commutes.origin_purpose == "home"].groupby(["person", "weekday"])["mode"].first().unstack())
    chance = (pd.Series(modes.ravel()).value_counts(normalize=True) ** 2).sum()
    working = _tetrachoric(_pairs(workdays))
    weekend = _tetrachoric(_pairs(workdays, list(product(_WEEKDAYS, (5, 6))))) / max(working, 0.01)
    shares = {
        "work": working,
        "study": _tetrachoric(_pairs(schooldays)),
        "outing": _tetrachoric(_pairs(_outings(everyone), list(combinations(range(7), 2)))),
        "chain": np.corrcoef(_pairs(scores).T)[0, 1],
        "work_hours": _hours(work, rng),
        "study_hours": _hours(study, rng),
        "mode": ((modes[:, 0] == modes[:, 1]).mean() - chance) / (1 - chance),
    }
    fitted = {name: round(float(np.clip(share, 0, 1)), 3) for name, share in shares.items()}
    return Repetition(**fitted, weekend=round(float(np.clip(weekend, -1, 1)), 3))
