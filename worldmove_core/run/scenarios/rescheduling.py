"""Change stored days as little as a scenario allows. Times stay as they are; places, modes and travel times follow."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model import tables
from worldmove_core.model.day import ACTIVITIES, IN_CELL_KM, MODES, SLOTS, Activity
from worldmove_core.model.modes import ModeChoice, Tours, Trips
from worldmove_core.model.population import segments
from worldmove_core.model.rows import Rows
from worldmove_core.model.sampling import chance
from worldmove_core.run.scenarios.changes import Changes
from worldmove_core.run.scenarios.geography import Geography
from worldmove_core.run.settings import MAX_DAYS


@dataclass(frozen=True)
class Visits(Rows):
    """Stays in order of person and time."""

    person: NDArray
    day: NDArray
    cell: NDArray
    activity: NDArray

    @property
    def opens(self) -> NDArray:
        """Which are a person's first."""
        return np.diff(self.person, prepend=-1) != 0

    @property
    def arrives(self) -> NDArray:
        """Which are reached by a trip, and are not the rest of a stay that passed midnight."""
        return ~self.opens & ((self.cell != np.roll(self.cell, 1)) | (self.activity != np.roll(self.activity, 1)))


def anchors_of(people: pd.DataFrame) -> NDArray:
    """Each person's home, and their workplace or school or else home again, (n, 2)."""
    return np.column_stack([people.home, people.work.fillna(people.school).fillna(people.home).to_numpy(int)])


def _at_home_days(person: NDArray, day: NDArray, share: float, seed: int) -> NDArray:
    """Which stays at work fall on a day at home. Everyone has that share of their workdays, to within one day."""
    workdays, of_stay = np.unique(person * MAX_DAYS + day, return_inverse=True)
    worker, workday = np.divmod(workdays, MAX_DAYS)
    salt = np.full(len(worker), seed)
    _, first, own, count = np.unique(worker, return_index=True, return_inverse=True, return_counts=True)
    rank = np.argsort(np.lexsort([chance(salt, worker, workday), worker])) - first[own]
    return ((rank + chance(salt, worker)) / count[own] < share)[of_stay]


@dataclass
class Rescheduler:
    """Applies changes to parts of the stays, each of whole people."""

    changes: Changes
    geography: Geography
    before: NDArray  # `anchors_of` the people, as the stored days have them
    people: pd.DataFrame  # after the changes
    days: int
    seed: int

    def __post_init__(self) -> None:
        self._after = anchors_of(self.people)
        self._segments = segments(self.people) if "age" in self.people else np.zeros(0, int)
        self._choice: ModeChoice | None = None

    def _called_off(self, visits: Visits, at_anchor: NDArray) -> NDArray:
        """The visits to work or school that are spent at home."""
        off = self.geography.is_barred(*self._after[visits.person].T)
        off |= self.changes.close_schools & (visits.activity == Activity.EDUCATION)
        if self.changes.work_from_home:
            works = visits.activity == Activity.WORK
            day = np.where(visits.opens, self.days - 1, visits.day)  # the first morning ends the last night's shift
            off[works] |= _at_home_days(visits.person[works], day[works], self.changes.work_from_home, self.seed)
        return off & at_anchor

    def _revised(self, visits: Visits) -> Visits:
        """Whole visits, with their new cells and activities.

        A stop belongs to the home, or to the anchor of its tour if that is nearer. It moves when that one does.
        """
        person, cell, activity = visits.person, visits.cell, visits.activity
        geography = self.geography
        (old_home, old_anchor), (home, anchor) = self.before[person].T, self._after[person].T
        at_anchor = (activity == Activity.WORK) | (activity == Activity.EDUCATION)
        is_stop = activity >= Activity.SHOP
        off = self._called_off(visits, at_anchor)

        row = np.arange(len(person))
        earlier = np.maximum.accumulate(np.where(is_stop & ~visits.opens, 0, row))
        later = np.minimum.accumulate(np.where(is_stop & ~np.roll(visits.opens, -1), row[-1], row)[::-1])[::-1]
        by_anchor = geography.km(cell, old_anchor) < geography.km(cell, old_home)
        by_anchor &= at_anchor[earlier] | at_anchor[later]
        old_base = np.where(by_anchor, old_anchor, old_home)
        base = np.where(by_anchor & ~off[earlier] & ~off[later], anchor, home)
        stays_in = (off[earlier] & off[later]) | (activity == Activity.HOME)
        moves = np.flatnonzero(is_stop & ~stays_in & ((base != old_base) | geography.is_barred(home, cell)))

        new = np.where(stays_in, home, np.where(at_anchor & (anchor != old_anchor), anchor, cell))
        keys = np.full(len(moves), self.seed), person[moves], cell[moves], activity[moves]
        new[moves] = geography.move(
            keys, home[moves], base[moves], geography.km(cell, old_base)[moves], activity[moves]
        )
        return replace(visits, cell=new, activity=np.where(stays_in, Activity.HOME, activity))

    def _trips(self, stays: Visits, at: NDArray, homes: NDArray) -> Trips:
        who = stays.person[at]
        origin, destination = stays.cell[at - 1], stays.cell[at]
        km = np.maximum(self.geography.km(origin, destination), IN_CELL_KM)
        density = self.geography.index.density[homes[who]]
        return Trips(
            who - stays.person[0], km, stays.activity[at - 1], stays.activity[at], self._segments[who], density
        )

    def _travel(self, stays: pd.DataFrame, old: Visits, new: Visits) -> dict[str, object]:
        """The columns `mode` and `travel_min`. Only a tour that has changed chooses again."""
        mode = stays["mode"].cat.set_categories(MODES).cat.codes.to_numpy().copy()
        minutes = stays.travel_min.to_numpy(np.int16, na_value=0).copy()
        was, at = np.flatnonzero(old.arrives), np.flatnonzero(new.arrives)
        is_edited = (new.cell != old.cell) | (new.activity != old.activity)
        if (is_changed := is_edited[at] | is_edited[at - 1]).any():
            if self._choice is None:
                shares = np.bincount(mode[was], minlength=len(MODES)) / len(was)
                self._choice = ModeChoice(tables.bundled().modes, shares, [], 1, np.random.default_rng(self.seed))
            tours = Tours(self._trips(new, at, self._after[:, 0]))
            before = self._trips(old, was, self.before[:, 0])
            everyone = np.ones(new.person[-1] - new.person[0] + 1, bool)
            chosen = self._choice.rechosen(before, mode[was], tours, np.searchsorted(was, at), everyone)
            chosen = np.where(np.logical_or.reduceat(is_changed, tours.first)[tours.of_trip], chosen, mode[at])
            timed = self._choice.minutes(tours.trips, chosen, new.day[at] * SLOTS + stays.start_slot.to_numpy()[at])
            minutes[at] = np.where(is_changed | (chosen != mode[at]), timed, minutes[at])
            mode[at] = chosen
        mode[~new.arrives] = -1
        return {
            "mode": pd.Categorical.from_codes(mode, pd.Index(MODES)),
            "travel_min": pd.arrays.IntegerArray(minutes, mode < 0),
        }

    def apply(self, stays: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        """The changed stays, which still tile each day."""
        codes = stays.activity.cat.set_categories(ACTIVITIES).cat.codes
        old = Visits(*(column.to_numpy(int) for column in (stays.person, stays.day, stays.cell, codes)))
        begins = old.opens | old.arrives
        new = replace(self._revised(old.take(begins)).take(np.cumsum(begins) - 1), day=old.day)
        stays = stays.assign(
            cell=new.cell.astype(stays.cell.dtype),
            **{axis: cells[axis].to_numpy()[new.cell] for axis in ("lon", "lat")},
            activity=pd.Categorical.from_codes(new.activity, pd.Index(ACTIVITIES)),
            **(self._travel(stays, old, new) if "mode" in stays else {}),
        )
        stays = stays[~old.arrives | new.arrives | (stays.start_slot == 0)]
        following = np.roll(stays.start_slot, -1)
        return stays.assign(end_slot=np.where(following == 0, SLOTS, following).astype(stays.end_slot.dtype))
