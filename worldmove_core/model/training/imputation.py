"""Hot-deck imputation, of the unknown slots of sparse days and of who their people are."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.day import SLOTS
from worldmove_core.model.diaries import Diaries

_CHUNK = 2000
SURPRISE = 3.0  # the log odds against a donor for each known slot in which it differs


def with_people(days: pd.DataFrame, donors: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The days of `ActivityChains`, where each of no known age takes the segment and status of a donor's like it."""
    donors = donors[(donors.segment >= 0) & (donors.status >= 0)]
    days = days.copy()
    for band in (3, 8, SLOTS + 1):  # slots, within which hours at the anchor count as alike
        keys = [
            (some.role * 2 + (some.chain == "H")) * 10**4 + some.start // band * 100 + some.end // band
            for some in (donors, days)
        ]
        order = np.argsort(keys[0].to_numpy(), kind="stable")
        first, end = (np.searchsorted(keys[0].iloc[order], keys[1], side) for side in ("left", "right"))
        rows = (days.segment < 0) & (end > first)
        drawn = donors.iloc[order[rng.integers(first[rows], end[rows])]]
        days.loc[rows, ["segment", "status"]] = drawn[["segment", "status"]].to_numpy()
    return days


def _kinds(activity: NDArray) -> NDArray:
    """0 at home, 1 at work or school, 2 at a secondary place and -1 where unknown."""
    return np.array([0, 1, 1, 2, 2, 2, -1], np.int8)[activity]


def _flags(days: Diaries) -> NDArray:
    return (_kinds(days.activity)[..., None] == np.arange(3)).reshape(-1, 3 * SLOTS).astype(np.float32)


def completed(days: Diaries, donors: Diaries, rng: np.random.Generator) -> Diaries:
    """Whole days. Each gappy day takes the timetable of a generated one that agrees with its known slots.

    A stay of the donor's moves to the place that was recorded during it, if there is one; otherwise it keeps its
    offset from home. A gap thus teaches the model nothing.
    """
    xy = days.xy.copy()
    activity = days.activity.copy()
    flags = _flags(donors).T
    gappy = np.flatnonzero(~days.whole)
    for rows in np.split(gappy, range(_CHUNK, len(gappy), _CHUNK)):
        some = days.take(rows)
        agreement = _flags(some) @ flags - SLOTS * ((some.weekday >= 5)[:, None] != (donors.weekday >= 5))
        donor = donors.take((SURPRISE * agreement + rng.gumbel(size=agreement.shape)).argmax(axis=1))
        moved = donor.xy - donor.home[:, None] + some.home[:, None]
        agrees = _kinds(some.activity) == _kinds(donor.activity)
        # For each slot, the first known slot that the donor spends in the same place.
        same = (donor.xy[:, :, None] == donor.xy[:, None, :]) & agrees[:, None, :]
        seen = same.argmax(axis=2)
        known = some.activity >= 0
        for values, own, fallback in ((xy, some.xy, moved), (activity, some.activity, donor.activity)):
            values[rows] = np.where(
                known, own, np.where(same.any(axis=2), np.take_along_axis(own, seen, axis=1), fallback)
            )
    return Diaries(days.person, days.weekday, days.weight, days.home, xy, activity)
