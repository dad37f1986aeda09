"""Single days joined into a week: nights carried over midnight, and a table of stays with the trips to them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.chains import night_of
from worldmove_core.model.day import ACTIVITIES, ANCHOR_ACTIVITY, MAX_STAYS, MODES, SLOTS, Activity
from worldmove_core.model.modes import ModeChoice, Trips
from worldmove_core.model.sampling import inverse_cdf

type _Stays = tuple[NDArray, ...]  # the person, day and position of each
LONGEST_NIGHT = 26  # slots, of a stay that passes midnight; a shift of twelve hours and the way there


class Timetable:
    """Arrays of (people, days, 1 + MAX_STAYS). The first stay of a day is the end of a night away, and often empty."""

    def __init__(self, home: NDArray, home_cell: NDArray, days: int) -> None:
        shape = len(home), days, 1 + MAX_STAYS
        self.start = np.full(shape, SLOTS, np.int8)
        self.point = np.zeros(shape, np.complex64)
        self.cell = np.zeros(shape, np.int32)
        self.activity = np.full(shape, Activity.HOME, np.int8)
        self.start[..., :2] = 0
        self.point[..., 1] = home[:, None]
        self.cell[..., 1] = home_cell[:, None]

    def fill(self, who: NDArray, today: int, *stays: NDArray) -> None:
        """Set some people's day: the start, point, cell and activity of its stays, each (n, MAX_STAYS)."""
        arrays: list[NDArray] = [self.start, self.point, self.cell, self.activity]
        for array, values in zip(arrays, stays, strict=True):
            array[who, today, 1:] = values

    def _go_home(self, who: NDArray, today: NDArray | int, position: NDArray | int, start: NDArray) -> None:
        """Make a stay of some people's day one at home, from some slots on."""
        self.start[who, today, position] = start
        for array in (self.point, self.cell, self.activity):
            array[who, today, position] = array[who, today, 1]

    def commute(self, who: NDArray, today: int, hours: NDArray, point: NDArray, cell: NDArray, role: NDArray) -> None:
        """Set some people's day to their anchor for some hours, (n, 2), and home before and after."""
        self.start[who, today, 2] = hours[:, 0]
        arrays: list[NDArray] = [self.point, self.cell, self.activity]
        for array, there in zip(arrays, (point, cell, ANCHOR_ACTIVITY[role]), strict=True):
            array[who, today, 2] = there
        self._go_home(who, today, 3, hours[:, 1])

    def _open_at_midnight(self) -> _Stays:
        """Each day's last stay, if that is away from home."""
        last = (self.start < SLOTS).sum(axis=2) - 1
        person, today = np.nonzero(np.take_along_axis(self.activity, last[..., None], axis=2)[..., 0] != Activity.HOME)
        return person, today, last[person, today]

    def _join_errands(self, evening: _Stays) -> _Stays:
        """Drop a last errand in the cell of the errand before it, since the table would show the two as one stay."""
        person, today, last = evening
        before = person, today, last - 1
        is_errand = np.minimum(self.activity[evening], self.activity[before]) >= Activity.SHOP
        if not (repeats := is_errand & (self.cell[evening] == self.cell[before])).any():
            return evening
        self.start[tuple(index[repeats] for index in evening)] = SLOTS
        return self._join_errands((person, today, last - repeats))

    def _end_errands(self, evening: _Stays, rng: np.random.Generator) -> _Stays:
        """Send home those whose last errand began too early for a night away, and return the other stays."""
        is_early = (self.start[evening] < SLOTS - LONGEST_NIGHT) & (self.activity[evening] >= Activity.SHOP)
        person, today, last = (index[is_early] for index in evening)
        has_room = last < MAX_STAYS  # a full day gives up that errand
        slots = rng.integers(1, LONGEST_NIGHT, len(last)) * has_room
        self._go_home(person, today, last + has_room, self.start[person, today, last] + slots)
        return tuple(index[~is_early] for index in evening)

    def carry_nights(self, returns: NDArray, rng: np.random.Generator) -> None:
        """End each stay that is open at midnight on the next day. The first follows the last, so a week can repeat."""
        evening = person, today, _ = self._end_errands(self._join_errands(self._open_at_midnight()), rng)
        tomorrow = (today + 1) % self.start.shape[1]
        # Nobody shops overnight: such a day in a survey has lost its last trip.
        self.activity[evening] = np.where(
            self.activity[evening] == Activity.SHOP, Activity.OTHER, self.activity[evening]
        )
        for values in (self.point, self.cell, self.activity):
            values[person, tomorrow, 0] = values[evening]
        at_anchor = self.activity[evening] < Activity.SHOP
        began = self.start[evening]
        # A shift ends at the same time every night.
        uniform = np.where(at_anchor, rng.random(len(self.start))[person], rng.random(len(person)))
        morning = inverse_cdf(returns, night_of(at_anchor, began), uniform)
        latest = np.minimum(began + LONGEST_NIGHT - SLOTS, self.start[person, tomorrow, 2] - 1)
        self.start[person, tomorrow, 1] = morning.clip(max=latest.clip(min=0))

    def stays(self, choice: ModeChoice, segment: NDArray, density: NDArray, is_resident: NDArray) -> pd.DataFrame:
        """Stays that tile each day, with the columns of stays.parquet but `lon` and `lat`. Arguments are by person."""
        _, days, width = self.start.shape
        kept = np.flatnonzero(np.diff(self.start, append=np.int8(SLOTS)) > 0)
        start, cell, activity = (values.ravel()[kept] for values in (self.start, self.cell, self.activity))
        moved = (cell != np.roll(cell, 1)) | (activity != np.roll(activity, 1))
        new = np.flatnonzero(moved | (start == 0))
        kept, start, cell, activity, moved = kept[new], start[new], cell[new], activity[new], moved[new]
        person, today = np.divmod(kept // width, days)
        opens = (start == 0) & (today == 0)
        mode = np.full(len(kept), -1, np.int8)
        minutes = np.zeros(len(kept), np.int16)
        if len(at := np.flatnonzero(moved & ~opens)):
            who = person[at]
            point = self.point.ravel()[kept]
            trips = Trips(
                who, np.abs(point[at] - point[at - 1]), activity[at - 1], activity[at], segment[who], density[who]
            )
            mode[at] = choice.modes(trips, is_resident)
            minutes[at] = choice.minutes(trips, mode[at], today[at] * SLOTS + start[at])
        following = np.roll(start, -1)
        table = {
            "person": person.astype(np.int32),
            "day": today.astype(np.int16),
            "start_slot": start.astype(np.int16),
            "end_slot": np.where(following == 0, SLOTS, following).astype(np.int16),
            "cell": cell,
            "activity": pd.Categorical.from_codes(activity, pd.Index(ACTIVITIES)),
            "mode": pd.Categorical.from_codes(mode, pd.Index(MODES)),
            "travel_min": pd.arrays.IntegerArray(minutes, mode < 0),
        }
        return pd.DataFrame(table)
