"""Read a user's GPS points, stays, check-ins or trip diary into one table of records."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import labels, numbers, roles
from worldmove_core.files.located import is_table, read_located, read_table
from worldmove_core.files.table import Table
from worldmove_core.files.times import DAY
from worldmove_core.files.user_file import File, UserFile, as_file
from worldmove_core.places import gazetteer
from worldmove_core.sources.periods import read_periods

MOST_DAYS = 100_000  # person-days; a larger file gives a random sample of its people, which changes no figure
MOST_AT_ONCE = 0.2  # of the records; more that overlap another of their person's are several people's
_SLOT = 30  # minutes
_APART_DEGREES = 0.01
_ROWS_A_PART = 200_000


@dataclass(frozen=True)
class Traces:
    """`records` has `person`, `start` and `end` in local minutes, `weekday` (of the start, or -1), `lon`, `lat`,
    `activity` (a position among the activities, or -1) and `weight`. A point in time ends when it starts.
    """  # noqa: D205

    name: str
    records: pd.DataFrame
    travellers_only: bool  # the file cannot show a day at home
    report: dict[str, int]  # what was dropped and assumed
    account: str  # how the file was read


def _persons(table: Table) -> NDArray:
    """A number for each row's person, in the order of the file, or -1."""
    person = pd.factorize(table.column("person").replace("", np.nan))[0]
    if not table.is_chosen("person") and roles.fits("id", header := table.taken["person"]):
        others = [other for other in table.named(r"\w+_id") if other not in table.candidates("household")]
        if others or person.max() + 1 == len(table) > 1:
            table.ask("person", "has an id that may number its rows, and not its people. It has", [header, *others])
    if header_of_household := table.find("household"):
        household = pd.factorize(table.values(header_of_household))[0] + 1
        person = np.where(person < 0, -1, pd.factorize(household * len(table) + person)[0])
    return person.astype(np.int32)


def _middles(values: pd.Series) -> NDArray:
    shapes = values.to_numpy(object, na_value=None)
    parse = shapely.from_wkb if any(isinstance(shape, bytes) for shape in shapes[:100]) else shapely.from_wkt
    return shapely.bounds(parse(shapes, on_invalid="ignore")).reshape(-1, 2, 2).mean(axis=1)


def _with_positions(file: UserFile) -> tuple[Table, NDArray]:
    if not is_table(file):
        located = read_located(file)
        return located.table, located.lonlat
    table = read_table(file)
    if table.candidates("lon") or not (header := table.find("geom")):
        return table, numbers.lonlat(table)
    column = table.values(header)
    lonlat = np.vstack([_middles(column[at : at + _ROWS_A_PART]) for at in range(0, len(table), _ROWS_A_PART)])
    table.refuse(column, (np.abs(lonlat) > [360, 90]).any(axis=1), "is not in degrees")
    return table, lonlat


def _origins(table: Table) -> NDArray | None:
    if table.candidates("origin_lon"):
        return numbers.lonlat(table, "origin_lon", "origin_lat")
    others = [h for h in table.headers if roles.is_other_longitude(h) and h not in table.taken.values()]
    if others and not (table.is_chosen("origin_lon") or table.is_chosen("lon")):
        table.ask("origin_lon", "has a second longitude, which may be a trip's origin", others)
    return None


def _thinned(person: NDArray, start: NDArray, end: NDArray) -> NDArray:
    """The rows, among some sorted by person and time, that a slot can use: a point only if nearest to its middle."""
    slot = start // _SLOT
    miss = np.abs(start % _SLOT - _SLOT / 2)
    beside = (person[1:] == person[:-1]) & (slot[1:] == slot[:-1]) & (end == start)[1:] & (end == start)[:-1]
    return ~(np.r_[False, beside & (miss[:-1] <= miss[1:])] | np.r_[beside & (miss[1:] < miss[:-1]), False])


def _sampled(person: NDArray, start: NDArray, end: NDArray) -> NDArray:
    """The rows, among some sorted by person and time, of as many random people as have `MOST_DAYS`."""
    opens_day = np.r_[True, (person[1:] != person[:-1]) | (start[1:] // DAY != start[:-1] // DAY)]
    days = np.maximum(np.bincount(person, opens_day), np.bincount(person, (end - start).clip(min=2 * _SLOT)) / DAY)
    order = np.random.default_rng(0).permutation(np.flatnonzero(days))
    return np.isin(person, order[: max(np.searchsorted(np.cumsum(days[order]), MOST_DAYS, side="right"), 1)])


def _check_one_at_a_time(table: Table, person: NDArray, start: NDArray, end: NDArray, lonlat: NDArray) -> None:
    together = (person[1:] == person[:-1]) & ((start[1:] == start[:-1]) | (start[1:] < end[:-1] - _SLOT / 2))
    at = np.flatnonzero(together)
    one, following = lonlat[at], lonlat[at + 1]
    apart = np.abs(one - following)
    clashes = (apart > _APART_DEGREES).any(axis=1).sum()
    if clashes > max(MOST_AT_ONCE * len(person), 2):
        raise InputError(
            f"In {table.name}, the same {table.taken['person']} is in two places at the same time in {clashes:,} rows. "
            "Name the columns that tell people and days apart (--columns person=NAME,household=NAME,date=NAME)."
        )


def _stays_between(trips: pd.DataFrame) -> pd.DataFrame:
    """The stays of days of sorted trips. Travel is split at its middle; a day starts at its first trip's origin."""
    trips = trips.assign(day=trips.start // DAY, start=(trips.start + trips.end) / 2)
    days = trips.groupby(["person", "day"])
    later = trips.assign(end=days.start.shift(-1).fillna((trips.day + 1) * DAY))
    first = days.head(1)
    first = first.assign(
        lon=first.origin_lon, lat=first.origin_lat, end=first.start, start=first.day * DAY, activity=-1
    )
    return pd.concat([first, later[later.end > later.start]], ignore_index=True).dropna(subset=["lon", "lat"])


def read_traces(file: File) -> Traces:
    """A table, or a file of points."""
    table, lonlat = _with_positions(as_file(file, "traces"))
    person = _persons(table)
    origins = _origins(table)
    if not (placed := np.isfinite(lonlat).all(axis=1) & lonlat.any(axis=1)).any():
        raise InputError(f"No row of {table.name} has a position.")
    zone = gazetteer.nearest(*np.median(lonlat[placed][:: len(table) // 10_000 + 1], axis=0)[:, None]).time_zone.iloc[0]
    are_trips = origins is not None or roles.is_destination(table.taken.get("lon", ""))
    start, end, weekday, are_trips = read_periods(table, zone, are_trips)
    weight = numbers.counts(table, "weight") if table.find("weight") else np.broadcast_to(1.0, len(table))

    report = {"Rows read": len(table)}
    usable = np.ones(len(table), bool)
    faults = {
        "no position, or 0, 0": ~placed,
        "no person": person < 0,
        "no time, or one that the clocks skip or repeat": np.isnan(start + end),
        "ends before it starts": end < start,
        "lasts over a week": end > start + 7 * DAY,
        "no weight": ~(weight > 0),
    }
    for why, bad in faults.items():
        if dropped := int((bad & usable).sum()):
            report[f"Rows dropped: {why}"] = dropped
        if not (usable := usable & ~bad).any():
            raise InputError(f"No row of {table.name} can be used: {why}.")
    pa.default_memory_pool().release_unused()  # of the columns' text
    rows = np.lexsort([start, person]).astype(np.int32)
    rows = rows[usable[rows]]
    _check_one_at_a_time(table, *(values[rows[: 5 * _ROWS_A_PART]] for values in (person, start, end, lonlat)))
    if not are_trips:
        parts = np.split(rows, range(_ROWS_A_PART, len(rows), _ROWS_A_PART))
        rows = np.concatenate([part[_thinned(person[part], start[part], end[part])] for part in parts])
    if not (sample := _sampled(person[rows], start[rows], end[rows])).all():
        left_out = person[rows[~sample]]
        report["People left out at random, since the rest are enough"] = len(np.unique(left_out))
        rows = rows[sample]

    activity = labels.activities(table, table.values(header))[rows] if (header := table.find("activity")) else -1
    columns = {"person": person, "start": start, "end": end, "weekday": weekday, "weight": weight}
    records = pd.DataFrame({name: values[rows] for name, values in columns.items()})
    records = records.assign(lon=lonlat[rows, 0], lat=lonlat[rows, 1], activity=activity)
    if are_trips:
        records[["origin_lon", "origin_lat"]] = np.nan if origins is None else origins[rows]
    if (repeats := records.duplicated()).any():
        report["Rows dropped: repeats another row"] = int(repeats.sum())
    kind = "trips" if are_trips else "stays" if (records.end > records.start).mean() > 0.5 else "points in time"
    table.notes.insert(0, f"They are {kind}.")
    records = _stays_between(records[~repeats]) if are_trips else records[~repeats]
    return Traces(table.name, records, are_trips, report, table.account)
