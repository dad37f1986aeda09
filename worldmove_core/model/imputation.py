"""Fill the unknown slots of sparse days with the model's own belief, so that a gap teaches it nothing."""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.day import SLOTS
from worldmove_core.model.observed import Days

_CHUNK = 2000
SURPRISE = 3.0  # the log odds against a donor for each known slot in which it differs


def _kinds(activity: NDArray) -> NDArray:
    """0 at home, 1 at work or school, 2 on an errand and -1 where unknown."""
    return np.array([0, 1, 1, 2, 2, 2, -1], np.int8)[activity]


def _flags(days: Days) -> NDArray:
    return (_kinds(days.activity)[..., None] == np.arange(3)).reshape(-1, 3 * SLOTS).astype(np.float32)


def completed(days: Days, donors: Days, rng: np.random.Generator) -> Days:
    """Whole days. Each gappy day takes the timetable of a generated one that agrees with its known slots.

    A stay of the donor's moves to the place that was recorded during it, if there is one; otherwise it keeps its
    offset from home.
    """
    xy, activity, flags = days.xy.copy(), days.activity.copy(), _flags(donors).T
    gappy = np.flatnonzero(~days.whole)
    for rows in np.split(gappy, range(_CHUNK, len(gappy), _CHUNK)):
        some = days.take(rows)
        agreement = _flags(some) @ flags - SLOTS * ((some.weekday >= 5)[:, None] != (donors.weekday >= 5))
        donor = donors.take((SURPRISE * agreement + rng.gumbel(size=agreement.shape)).argmax(axis=1))
        moved = donor.xy - donor.home[:, None] + some.home[:, None]
        agrees = _kinds(some.activity) == _kinds(donor.activity)
        # For each slot, the first known slot that the donor spends in the same place.
        same = (donor.xy[:, :, None] == donor.xy[:, None, :]) & agrees[:, None, :]
        seen, known = same.argmax(axis=2), some.activity >= 0
        for values, own, fallback in ((xy, some.xy, moved), (activity, some.activity, donor.activity)):
            values[rows] = np.where(
                known, own, np.where(same.any(axis=2), np.take_along_axis(own, seen, axis=1), fallback)
            )
    return Days(days.person, days.weekday, days.weight, days.home, xy, activity)
