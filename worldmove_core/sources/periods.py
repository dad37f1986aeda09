"""When each row of some traces starts and ends, however the file says so."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import numbers, roles, times
from worldmove_core.files.table import Table
from worldmove_core.files.times import DAY

LONGEST_TRIP = 240  # minutes, of most trips
_MONDAY = pd.Timestamp("2025-01-06")  # stands for day 0 of a diary without dates
_WEEKDAYS = pd.Index(["mon", "tue", "wed", "thu", "fri", "sat", "sun"])
_OFFSETS = {"start_min": "end_min", "depart_min": "arrive_min", "start_slot": "end_slot"}
_ARRIVES = r"arriv\w*"
_DEPARTS = r"depart\w*"


class Periods(NamedTuple):
    """Local minutes from a Monday's midnight, NaN where unknown, (n,)."""

    start: NDArray
    end: NDArray
    weekday: NDArray  # of the start, 0 for Monday, or -1
    are_trips: bool


def _named_weekdays(column: pd.Series) -> NDArray:
    return _WEEKDAYS.get_indexer(pd.Index(column.astype("str").str[:3].str.lower()))


def _weekdays(table: Table, otherwise: NDArray | int = -1) -> NDArray:
    """A diary's own column of weekdays."""
    if not (header := table.find("weekday")):
        return np.broadcast_to(otherwise, len(table))
    if ((named := _named_weekdays(column := table.values(header))) >= 0).any():
        return named
    weekday = np.nan_to_num(numbers.numbers(table, column), nan=-1)
    table.refuse(column, ~np.isin(weekday, range(-1, 7)), "is not a weekday from 0, Monday, to 6. Write it as Mon")
    return weekday


def _of_offsets(table: Table, role: str) -> Periods:
    """From a number for the day, and minutes or slots within it."""
    day = numbers.numbers(table, table.column("day")) if table.candidates("day") else np.zeros(len(table))
    unit = 30 if role == "start_slot" else 1
    until = _OFFSETS[role] if table.candidates(_OFFSETS[role]) else role
    start, end = (day * DAY + numbers.numbers(table, table.column(edge)) * unit for edge in (role, until))
    weekday = _weekdays(table, np.nan_to_num(day % 7) if unit > 1 else -1)
    return Periods(start, end, weekday, role == "depart_min")


def _midnights(table: Table) -> tuple[pd.Series, NDArray | None]:
    """Each row's day, for times that have none; and its weekday, unless the day is a real date."""
    if not (header := table.find("date")):
        table.notes.append("It has no dates, so each person has one day.")
        return pd.Series(_MONDAY, range(len(table))), _weekdays(table)
    column = table.values(header)
    if ((named := _named_weekdays(column)) >= 0).any():
        table.refuse(column, (named < 0) & (column.fillna("") != ""), "is not a weekday")
        return _MONDAY + pd.to_timedelta(pd.Series(named).where(named >= 0), "D"), named
    if column.astype("str").fillna("").str.fullmatch(r"\d{0,3}(\.0)?").all():
        return _MONDAY + pd.to_timedelta(pd.Series(numbers.numbers(table, column)), "D"), _weekdays(table)
    return times.dates(table, column), None


def _headers(table: Table) -> tuple[str, str | None]:
    """The columns of the start and of any end."""
    start = table.find("start")
    end = table.find("end")
    if not start and end and roles.fits(_ARRIVES, end):
        return table.take("start", table.taken.pop("end")), None
    fallback = [*table.named(_ARRIVES), *table.candidates("date")]
    if not start and (table.is_chosen("start") or not fallback):
        table.ask("start", "has no column of times. It has", table.headers)
    return start or table.take("start", fallback[0]), end


def read_periods(table: Table, zone: str, are_trips: bool) -> Periods:
    """The periods on the clock of a time `zone`. A departure and then an arrival make a trip, whatever `are_trips`."""
    if not table.is_chosen("start") and (role := next(filter(table.candidates, _OFFSETS), None)):
        periods = _of_offsets(table, role)
        return periods._replace(are_trips=are_trips or periods.are_trips)
    first, last = _headers(table)
    clocks = {header: times.clock_minutes(table, table.values(header)) for header in filter(None, (first, last))}
    days, weekday = _midnights(table) if clocks[first] is not None else (None, None)

    def minutes(header: str) -> NDArray:
        if (clock := clocks[header]) is None:
            return times.local_minutes(table, header, zone)
        midnights = times.dates(table, table.values(first)) if days is None else days
        return times.local_minutes(table, header, zone, midnights + pd.to_timedelta(pd.Series(clock), "min"))

    start = minutes(first)
    end = minutes(last) if last else start
    if days is None and not (np.nan_to_num(start % DAY).any() or np.nan_to_num(end % DAY).any()):
        raise InputError(f"{table.name} has dates but no times of day.")
    if last and roles.fits(_DEPARTS, first) and roles.fits(_ARRIVES, last) and not are_trips:
        are_trips = bool(((end >= start) & (end <= start + LONGEST_TRIP)).sum() > np.isfinite(start + end).sum() / 2)
        if not are_trips:  # one arrives at a stay, and then departs
            start, end, first, last = end, start, table.take("start", last), table.take("end", first)
    if last and clocks[last] is not None:
        # A clock that has gone back has passed midnight, and a stay from midnight to midnight lasts all day.
        end = end + DAY * ((end < start) | ((end == start) & (start % DAY == 0) & (not are_trips)))
    weekday = np.nan_to_num(start // DAY % 7, nan=-1) if weekday is None else weekday
    return Periods(start, end, weekday.astype(np.int8), are_trips)
