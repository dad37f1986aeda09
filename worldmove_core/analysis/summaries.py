"""A run's people, their daily rhythm, and the lengths and modes of their trips."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.day import SLOTS
from worldmove_core.profile.cells import km_between
from worldmove_core.run.flows import trips
from worldmove_core.run.folder import Run

BAND_EDGES_KM = (0.1, 2, 4, 6, 10, 15, 20, 30, 50)
BANDS = ("Same cell", "Under 2", "2-4", "4-6", "6-10", "10-15", "15-20", "20-30", "30-50", "Over 50")


def residents_stays(run: Run) -> pd.DataFrame:
    """The stays of the people who live inside the boundary, who all have the same weight."""
    return run.stays if run.people.inside.all() else run.stays[run.people.inside.to_numpy()[run.stays.person]]


def rhythm(run: Run, days: list[int]) -> pd.DataFrame:
    """The share of residents at each activity (columns) in each slot (rows) of an average one of `days`."""
    stays = run.stays
    counted = run.people.inside.to_numpy()[stays.person] & stays.day.isin(days).to_numpy()
    activities = stays.activity.cat.categories
    begun, ended = (
        np.bincount(
            stays[edge].to_numpy(int) * len(activities) + stays.activity.cat.codes,
            counted,
            (SLOTS + 1) * len(activities),
        )
        for edge in ("start_slot", "end_slot")
    )
    shares = (begun - ended).reshape(SLOTS + 1, -1).cumsum(axis=0)[:SLOTS] / (run.info["residents"] * len(days))
    return pd.DataFrame(shares, columns=activities).rename_axis(index="slot", columns="activity")


def _by_band(km: NDArray, weight: NDArray) -> pd.Series:
    counts = np.bincount(np.digitize(km, BAND_EDGES_KM), weight, len(BANDS))
    return pd.Series(counts / max(counts.sum(), 1), pd.Index(BANDS, name="km"), name="share")


def trip_lengths(run: Run) -> pd.Series:
    """The share of residents' trips in each band of length."""
    km = km_between(run.cells, trips(residents_stays(run)))
    return _by_band(km, np.ones(len(km)))


def mode_shares(run: Run) -> pd.Series:
    """The share of residents' trips by each mode."""
    return residents_stays(run)["mode"].value_counts(normalize=True, sort=False).fillna(0).rename("share")


def ages(run: Run) -> pd.Series:
    """The share of residents of each age band and status."""
    return run.people[run.people.inside].value_counts(["age", "status"], normalize=True).sort_index().rename("share")


def commute_lengths(run: Run) -> pd.Series:
    """The share of resident commuters in each band of distance from home to work."""
    return _by_band(
        km_between(run.cells, run.od), run.od.commuters.to_numpy() * run.cells.inside.to_numpy()[run.od.origin]
    )
