"""Turn surveyed stays into itineraries over 48 slots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.model.day import ACTIVITIES, FIRST_ERRAND, MAX_ERRANDS, MAX_STAYS, PLACES, SLOTS, Role
from worldmove_core.places.projection import LocalProjection

_HOME, _WORK, _EDUCATION, _SHOP, _, _OTHER = range(len(ACTIVITIES))
_MOST_SPREAD_KM = 0.8


@dataclass(frozen=True)
class Diaries:
    """One row a surveyed day that includes time at home."""

    # person, itinerary, role, weekday (-1 if unknown), weight, trips (as reported), and for a day that begins away from
    # home, `overnight` (its letter, else "") and `morning` (the slot at which the person leaves it)
    days: pd.DataFrame
    starts: NDArray  # (n, MAX_STAYS)
    lonlat: NDArray  # of each of PLACES, (n, 7, 2); the home's where the day lacks the place
    purposes: NDArray  # (n, MAX_ERRANDS)

    def take(self, rows: NDArray) -> "Diaries":
        """Some of the days, by a mask."""
        return Diaries(
            self.days[rows].reset_index(drop=True), self.starts[rows], self.lonlat[rows], self.purposes[rows]
        )


def _spread(stays: pd.DataFrame, place: NDArray, rng: np.random.Generator) -> NDArray:
    """A position for each stay, (n, 2) degrees. Surveys put places at zone centres, which would hide short trips."""
    projection = LocalProjection(stays.lon.median(), stays.lat.median())
    xy = projection.to_km(stays[["lon", "lat"]].to_numpy(float))
    # A zone is about as wide as the way to its four nearest neighbours; 0.3 of that is a uniform scatter's spread.
    gap = KDTree(np.unique(xy, axis=0)).query(xy, k=[2, 3, 4, 5])[0].mean(axis=1, keepdims=True)
    return projection.to_degrees(
        xy + np.minimum(0.3 * gap, _MOST_SPREAD_KM) * rng.normal(size=(place.max() + 1, 2))[place]
    )


def _shorten(stays: list[tuple[int, int]], fixed: set[int]) -> list[tuple[int, int]]:
    """Merge repeats among (place, start) pairs, and drop the briefest stays until the day fits the model."""
    while True:
        stays = [stay for i, stay in enumerate(stays) if i == 0 or stay[0] != stays[i - 1][0]]
        crowded = len({place for place, _ in stays} - fixed) > MAX_ERRANDS
        if len(stays) <= MAX_STAYS and not crowded:
            return stays
        ends = [start for _, start in stays[1:]] + [SLOTS]
        spare = [i for i in range(1, len(stays)) if not (crowded and stays[i][0] in fixed)]
        del stays[min(spare, key=lambda i: ends[i] - stays[i][1])]


def slot_diaries(stays: pd.DataFrame, rng: np.random.Generator | None) -> Diaries:
    """Diaries from stays that tile their days.

    `stays` has person, day, weekday, start_min, end_min, lon, lat, activity and weight. A slot belongs to the stay in
    force at its middle. The anchor is where most work was done, or else most study. With `rng`, places
    are spread over their zones.
    """
    stays = stays.sort_values(["person", "day", "start_min"], ignore_index=True)
    activity = pd.Index(ACTIVITIES).get_indexer(stays.activity.astype(str))
    activity[activity < 0] = _OTHER
    place = stays.assign(activity=activity).groupby(["person", "day", "activity", "lon", "lat"]).ngroup().to_numpy()
    _, row_of = np.unique(place, return_index=True)
    positions = stays[["lon", "lat"]].to_numpy(float) if rng is None else _spread(stays, place, rng)
    position, kind = positions[row_of], activity[row_of].tolist()
    first, last = (((stays[column].to_numpy(int) + 14) // 30).tolist() for column in ("start_min", "end_min"))
    slots = np.bincount(place, np.subtract(last, first)).tolist()

    records, starts, chosen, places = [], [], [], place.tolist()
    for rows in stays.groupby(["person", "day"]).indices.values():
        home = next((places[i] for i in rows if kind[places[i]] == _HOME), None)
        if home is None:
            continue
        visits = [(home if kind[places[i]] == _HOME else places[i], first[i]) for i in rows if last[i] > first[i]]
        duties = [p for p, _ in visits if kind[p] in (_WORK, _EDUCATION)]
        anchor = min(duties, key=lambda p: (kind[p], -slots[p]), default=-1)
        overnight = "" if visits[0][0] == home else "W" if visits[0][0] == anchor else "A"
        morning = next((start for p, start in visits if p != visits[0][0]), SLOTS)
        # The early hours away from home belong to the day before, which generation carries over midnight.
        visits = _shorten([(home, 0), *((p, start) for p, start in visits if start >= morning)], {home, anchor})
        order = list(dict.fromkeys([home, anchor, *(p for p, _ in visits)]))
        itinerary = "".join(PLACES[order.index(p)] for p, _ in visits)
        role = Role.NONE if "W" not in itinerary else Role.WORKER if kind[anchor] == _WORK else Role.STUDENT
        order[1] = anchor if role else home
        records.append((itinerary, int(role), len(rows) - 1, overnight, morning, rows[0]))
        starts.append([start for _, start in visits] + [SLOTS] * (MAX_STAYS - len(visits)))
        chosen.append(order + [home] * (len(PLACES) - len(order)))

    days = pd.DataFrame(records, columns=["itinerary", "role", "trips", "overnight", "morning", "row"])
    days = days.join(stays[["person", "weekday", "weight"]], on="row").drop(columns="row")
    errands = np.array(kind)[chosen][:, FIRST_ERRAND:]
    purposes = np.where(errands < _SHOP, _OTHER, errands) - _SHOP
    return Diaries(days, np.array(starts, np.int8), position[chosen], purposes.astype(np.int8))
