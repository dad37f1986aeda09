"""Diaries: days as 48 slots, in which a slot with no record is unknown. Surveys, traces and runs all take this form."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.model.day import SLOT_MINUTES, SLOTS, Activity
from worldmove_core.model.rows import Rows
from worldmove_core.places.projection import LocalProjection
from worldmove_core.sources.traces import MOST_DAYS, Traces

UNKNOWN = -1
MAX_DAYS = 2 * MOST_DAYS  # which only one person's records can pass, since people are sampled
PLACE_KM = 0.25  # a person's positions this close together are one place
LEAST_SLOTS = 2  # known in a day
_GAP_SLOTS = {"stays": 4, "points": 2}  # a gap this short is travel or a missed fix, and is split between its ends


@dataclass(frozen=True)
class Diaries(Rows):
    """One row a person-day. `xy` is complex km, (n, 48), and NaN where unknown; `activity` is -1 there."""

    person: NDArray
    weekday: NDArray  # -1 if unknown
    weight: NDArray
    home: NDArray
    xy: NDArray
    activity: NDArray

    @property
    def whole(self) -> NDArray:
        """Which days have no unknown slot."""
        return self.activity.min(axis=1) >= 0


def _slots(records: pd.DataFrame) -> pd.DataFrame:
    """One row a `person` and known `slot`: the `record` in force at its middle, or else the one nearest to that."""
    middle = SLOT_MINUTES // 2
    first, end = (np.ceil((records[edge].to_numpy() - middle) / SLOT_MINUTES).astype(int) for edge in ("start", "end"))
    brief = end == first
    first[brief] = records.start.to_numpy()[brief] // SLOT_MINUTES
    lengths = np.maximum(end - first, 1) * ~brief + brief
    if lengths.sum() > MAX_DAYS * SLOTS:
        raise InputError(f"The file covers more than the limit of {MAX_DAYS:,} person-days.")
    row = np.arange(len(records), dtype=np.int32).repeat(lengths)
    slot = (first - np.cumsum(lengths) + lengths)[row] + np.arange(len(row))
    person, start, weekday = (records[name].to_numpy() for name in ("person", "start", "weekday"))
    off_middle = np.where(brief, 1 + np.abs(start % SLOT_MINUTES - middle), 0).astype(np.float32)
    order = np.lexsort([off_middle[row], slot, person[row]])
    row = row[order]
    slot = slot[order]
    is_best = np.r_[True, (np.diff(slot) != 0) | (np.diff(person[row]) != 0)]
    row = row[is_best]
    slot = slot[is_best]
    weekday = np.where(weekday[row] < 0, -1, ((weekday - start // 1440)[row] + slot // SLOTS) % 7).astype(np.int8)
    activity = records.activity.to_numpy(np.int8)[row]
    return pd.DataFrame({"record": row, "person": person[row], "slot": slot, "weekday": weekday, "activity": activity})


def _gathered(person: NDArray, xy: NDArray) -> NDArray:
    """Positions moved to the most frequent one nearby of the same person, so that GPS noise makes no trips."""
    spots = (
        pd.DataFrame({"person": person, "x": xy.real.round(1), "y": xy.imag.round(1)})
        .groupby(["person", "x", "y"])
        .ngroup()
        .to_numpy()
    )
    _, first, counts = np.unique(spots, return_index=True, return_counts=True)
    points = xy[first]
    for own in np.split(np.arange(len(first)), np.flatnonzero(np.diff(person[first])) + 1):
        left = own[np.argsort(-counts[own], kind="stable")]
        while len(left) > 1:
            commonest = points[left[0]]
            near = np.abs(points[left] - commonest) < PLACE_KM
            points[left[near]] = commonest
            left = left[~near]
    return points[spots]


def _most_frequent(person: NDArray, xy: NDArray, where: NDArray) -> tuple[NDArray, NDArray]:
    """For every row, its person's most frequent position among the rows `where`, or NaN; and that position's count."""
    counts = pd.DataFrame({"person": person, "x": xy.real, "y": xy.imag})[where].value_counts().reset_index()
    best = counts.drop_duplicates("person").set_index("person").reindex(person)
    return best.x.to_numpy() + 1j * best.y.to_numpy(), best["count"].to_numpy()


def _labelled(slots: pd.DataFrame, xy: NDArray, diary: bool) -> tuple[NDArray, NDArray]:
    """Each slot's activity and its person's home. Without labels, nights tell the home and weekdays the work."""
    person = slots.person.to_numpy()
    hour = slots.slot.to_numpy() % SLOTS / 2
    given = slots.activity.to_numpy()
    home = _most_frequent(person, xy, given == Activity.HOME)[0]
    home = np.where(np.isnan(home), _most_frequent(person, xy, (hour >= 21) | (hour < 7))[0], home)
    if not np.isin(given, (Activity.WORK, Activity.EDUCATION)).any():
        office_hours = (hour >= 9) & (hour < 17) & (slots.weekday < 5).to_numpy() & (xy != home)
        work, count = _most_frequent(person, xy, office_hours)
        given = np.where(
            (xy == work) & (count >= np.maximum(6, 0.3 * np.bincount(person, office_hours)[person])),
            Activity.WORK,
            given,
        )
    at_home = (xy == home) & ((given <= Activity.HOME) | (not diary))
    return np.where(at_home, Activity.HOME, np.where(given <= Activity.HOME, Activity.OTHER, given)), home


def _bridged(known: NDArray, reach: int) -> NDArray:
    """The slot from which each slot of some days, (n, 48), takes its place: itself, or an end of its short gap."""
    slot = np.arange(SLOTS)
    before = np.maximum.accumulate(np.where(known, slot, -SLOTS), axis=1)
    after = np.minimum.accumulate(np.where(known, slot, 2 * SLOTS)[:, ::-1], axis=1)[:, ::-1]
    short = np.minimum(after, SLOTS) - np.maximum(before, -1) - 1 <= reach
    return np.where(short, np.where(slot - before <= after - slot, before, after), slot)


def slotted(traces: Traces, projection: LocalProjection) -> Diaries:
    """The days of some traces, in a projection's km. What is left out is noted in their report."""
    records = traces.records
    kind = "stays" if (records.end > records.start).mean() > 0.5 else "points"
    diary = kind == "stays" and (records.activity != UNKNOWN).mean() > 0.5
    records = records[records.end > records.start] if kind == "stays" else records
    slots = _slots(records)
    xy = (projection.to_km(records[["lon", "lat"]].to_numpy()) @ [1, 1j])[slots.record]
    xy = xy if diary else _gathered(slots.person.to_numpy(), xy)
    activity, home = _labelled(slots, xy, diary)

    row = slots.groupby([slots.person, slots.slot // SLOTS]).ngroup().to_numpy()
    if row.max() >= MAX_DAYS:
        raise InputError(f"The file covers more than the limit of {MAX_DAYS:,} person-days.")
    places = np.full((row.max() + 1, SLOTS), np.nan + 0j)
    doings = np.full((row.max() + 1, SLOTS), UNKNOWN, np.int8)
    places[row, slots.slot % SLOTS] = xy
    doings[row, slots.slot % SLOTS] = activity
    first = np.unique(row, return_index=True)[1]
    source = _bridged(doings >= 0, _GAP_SLOTS[kind])
    columns = *slots[["person", "weekday"]].iloc[first].to_numpy(int).T, records.weight.to_numpy()[slots.record[first]]
    days = Diaries(*columns, home[first], *(np.take_along_axis(values, source, axis=1) for values in (places, doings)))  # type: ignore[call-arg]
    thin = (doings >= 0).sum(axis=1) < LEAST_SLOTS
    homeless = np.isnan(days.home)
    notes = {
        "Days dropped: a single record": thin,
        "Days dropped: the person has no record at home or at night": homeless & ~thin,
    }
    traces.report.update({why: int(rows.sum()) for why, rows in notes.items() if rows.any()})
    return days.take(~thin & ~homeless)
