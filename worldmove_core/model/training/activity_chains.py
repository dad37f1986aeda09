"""Read whole days of diaries as activity chains."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model import day
from worldmove_core.model.chains import night_of
from worldmove_core.model.day import FIRST_SECONDARY, MAX_SECONDARIES, MAX_STAYS, PLACES, SLOTS, Activity, Role
from worldmove_core.model.diaries import Diaries
from worldmove_core.places.projection import LocalProjection

type Visit = tuple[int, int]  # a place and its first slot
_EARLIEST_NIGHT = 24  # a day that reaches work before this slot and never leaves it has lost its last trip


@dataclass(frozen=True)
class ActivityChains:
    """One row a day.

    `days` has `person`, `weekday` (-1 if unknown), `weight`, `chain`, `role`, `trips`, `segment` and `status` (both -1
    if unknown), the `start` and `end` at the anchor, and `is_sound`, false if the day breaks off. One that ends away
    from home has its `night_of` as `night`, and the slot at which it first leaves such a place as `morning`.
    """

    days: pd.DataFrame
    starts: NDArray  # (n, MAX_STAYS)
    lonlat: NDArray  # of each of PLACES, (n, 7, 2); the home's where the day lacks the place
    activities: NDArray  # at the secondary places, (n, MAX_SECONDARIES)

    def take(self, rows: NDArray) -> ActivityChains:
        """Some of the days, by a mask."""
        days = self.days[rows].reset_index(drop=True)
        return ActivityChains(days, self.starts[rows], self.lonlat[rows], self.activities[rows])


def _shortened(visits: list[Visit], fixed: set[int]) -> list[Visit]:
    """Merge repeats, and drop the briefest stays until the day fits the model."""
    while True:
        visits = [visit for i, visit in enumerate(visits) if i == 0 or visit[0] != visits[i - 1][0]]
        crowded = len({place for place, _ in visits} - fixed) > MAX_SECONDARIES
        if len(visits) <= MAX_STAYS and not crowded:
            return visits
        ends = [start for _, start in visits[1:]] + [SLOTS]
        spare = [i for i in range(1, len(visits)) if not (crowded and visits[i][0] in fixed)]
        del visits[min(spare, key=lambda i: ends[i] - visits[i][1])]


def _parsed(stays: list[tuple[int, complex]], starts: list[int], home: complex) -> tuple:
    """A day's chain, role, morning, starts, and the activity and point of each of its `PLACES`, from its stays."""
    slots: dict[tuple[int, complex], int] = {}
    for stay, (start, end) in zip(stays, pairwise([*starts, SLOTS]), strict=True):
        if stay[0] in (Activity.WORK, Activity.EDUCATION):
            slots[stay] = slots.get(stay, 0) + end - start
    # The anchor is where most work was done, or else most study. The rest of that activity counts as done there.
    anchor = min(slots, key=lambda stay: (stay[0], -slots[stay]), default=(-1, home))
    places = list(dict.fromkeys([(Activity.HOME, home), anchor, *stays]))
    of_stay = [
        day.HOME if doing == Activity.HOME else day.ANCHOR if doing == anchor[0] else places.index((doing, at))
        for doing, at in stays
    ]
    # The early hours away from home belong to the day before, which generation carries over midnight.
    morning = (
        0
        if of_stay[0] == day.HOME
        else next((s for p, s in zip(of_stay, starts, strict=True) if p != of_stay[0]), SLOTS)
    )
    later = (visit for visit in zip(of_stay, starts, strict=True) if visit[1] >= morning)
    visits = _shortened([(day.HOME, 0), *later], {day.HOME, day.ANCHOR})
    order = list(dict.fromkeys([day.HOME, day.ANCHOR, *(place for place, _ in visits)]))
    chain = "".join(PLACES[order.index(place)] for place, _ in visits)
    role = Role.FREE if "W" not in chain else Role.WORKER if anchor[0] == Activity.WORK else Role.STUDENT
    order[day.ANCHOR] = day.ANCHOR if role else day.HOME
    activities, points = zip(*(places[at] for at in order + [day.HOME] * (len(PLACES) - len(order))), strict=True)
    return (
        chain,
        int(role),
        morning,
        [start for _, start in visits] + [SLOTS] * (MAX_STAYS - len(visits)),
        activities,
        points,
    )


def chains_of(diaries: Diaries, projection: LocalProjection) -> ActivityChains:
    """The chains of diaries that have no gaps."""
    begins = np.ones(diaries.xy.shape, bool)
    begins[:, 1:] = (diaries.xy[:, 1:] != diaries.xy[:, :-1]) | (np.diff(diaries.activity) != 0)
    stays = list(zip(diaries.activity[begins].tolist(), diaries.xy[begins].tolist(), strict=True))
    slots = np.nonzero(begins)[1].tolist()
    counts = begins.sum(axis=1)
    spans = zip(pairwise([0, *np.cumsum(counts).tolist()]), diaries.home.tolist(), strict=True)
    chain, *arrays = zip(
        *(_parsed(stays[first:end], slots[first:end], home) for (first, end), home in spans), strict=True
    )
    role, morning, starts, activities, points = map(np.array, arrays)
    tokens = day.tokens_of(list(chain))
    start, end = day.anchor_hours(tokens, starts).T
    last = (np.arange(len(tokens)), (tokens >= 0).sum(axis=1) - 1)
    final = tokens[last]
    night = np.where(final == day.HOME, -1, night_of(final == day.ANCHOR, starts[last]))
    days = {
        "person": diaries.person,
        "weekday": diaries.weekday,
        "weight": diaries.weight,
        "chain": chain,
        "role": role,
        "trips": counts - 1,
        "segment": -1,
        "status": -1,
        "start": start,
        "end": end,
        "is_sound": (end < SLOTS) | ((role == Role.WORKER) & (start >= _EARLIEST_NIGHT)),
        "night": night,
        "morning": morning,
    }
    lonlat = projection.to_degrees(np.column_stack([points.real.ravel(), points.imag.ravel()])).reshape(
        -1, len(PLACES), 2
    )
    secondary = np.where(activities < Activity.SHOP, Activity.OTHER, activities)[:, FIRST_SECONDARY:]
    return ActivityChains(pd.DataFrame(days), starts.astype(np.int8), lonlat, secondary.astype(np.int8))
