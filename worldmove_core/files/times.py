"""Dates and times in users' tables, as minutes on an area's clock."""

import re
import warnings
from collections.abc import Callable
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from worldmove_core.errors import InputError
from worldmove_core.files.table import Table

DAY = 1440  # minutes
_ZERO = pd.Timestamp("1900-01-01")  # a Monday
_OFFSET = r"(?:utc|gmt|z)?\s*([+-])(\d\d?):?(\d\d)?|utc|gmt|z"
_SUFFIX = (
    rf"(?i)^(.*\d:\d\d(?:[.,]\d+)?(?:\s*[ap]m)?)\s*((?:{_OFFSET})(?:\s*\(.*\))?|[b-oq-z][a-z]{{2,4}}|[ap][a-z]{{2,3}})$"
)
_CLOCK = r"(?i)(\d{1,2})[:.h](\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?"
_COMPACT = {10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 8: "%Y%m%d"}
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y")
_ADVICE = "Write it as 2025-01-31 08:30"
_ROWS_A_PART = 500_000


def zone_named(name: str) -> tzinfo:
    """A zone such as Europe/Paris, or an offset such as GMT+3, which is three hours ahead of UTC."""
    if offset := re.fullmatch(rf"(?i)(?:{_OFFSET})(?:\s*\(.*\))?", name.strip().replace("\u2212", "-")):
        sign, hours, minutes = offset.groups("0")
        if int(hours) <= 14:
            return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise InputError(f"There is no time zone {name!r}. Name one such as UTC, GMT+3 or Europe/Paris.") from None


def _in_parts(convert: Callable[[pd.Series], pd.Series], text: pd.Series) -> pd.Series:
    """Pandas copies what it parses, so a long column goes a part at a time."""
    return pd.concat(convert(text.iloc[first : first + _ROWS_A_PART]) for first in range(0, len(text), _ROWS_A_PART))


def _read_as(text: pd.Series, spelling: str) -> pd.Series:
    return _in_parts(lambda part: pd.to_datetime(part, format=spelling, errors="coerce").dt.as_unit("ms"), text)


def _spelt(table: Table, text: pd.Series) -> pd.Series:
    """Times from text that is ISO 8601, names its month, or is in one order of day and month that fits every row."""
    known = _known(text)
    if known.str.match(r"\d{4}-\d\d-\d\d").all():
        midnight = text.str.contains(r"[ T]24:00", na=False)
        times = _read_as(text.str.replace(r"[ T]24:00", " 00:00", regex=True) if midnight.any() else text, "ISO8601")
        if times.count() == len(known):
            return times.mask(midnight, times + pd.Timedelta(days=1))
    if not known.str.match(r"\d{1,2}[/.-]\d{1,2}[/.-]\d{2}").all():
        table.refuse(known, ~known.str.contains(r"\d{4}|\d[ -][A-Za-z]{3}"), f"is not a date and time. {_ADVICE}")
        # A zone that is left in the text would be read by the parser's own rules, which reverse GMT+3.
        table.refuse(known, known.str.contains(r"(?i):\d\d.*(?:[+-]\d|utc|gmt)"), f"is not a date and time. {_ADVICE}")
        with warnings.catch_warnings(action="ignore"):
            times = _read_as(text, guess_datetime_format(known.iloc[0]) or "mixed")
        table.refuse(text, times.isna() & text.notna(), f"is not a date and time. {_ADVICE}")
        return times
    even = text.str.replace(r"^(\d+)[/.-](\d+)[/.-](\d+)[ ,T]*", r"\1/\2/\3 ", regex=True).str.strip()
    clocks = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", "")
    formats = [a + b for a, b in product(_DATES, clocks) if _read_as(even.dropna().head(1), a + b).count()]
    best, *others = sorted((_read_as(even, spelling) for spelling in formats or _DATES), key=lambda t: -t.count())
    table.refuse(text, best.isna() & text.notna(), f"is not a date and time. {_ADVICE}")
    for other in (other for other in others if other.count() == best.count()):
        table.refuse(text, (other != best) & text.notna(), f"could be day first or month first. {_ADVICE}")
    return best


def _counted(table: Table, text: pd.Series) -> pd.Series:
    """Times from digits: a date without its marks, Unix time in any unit, or a spreadsheet's days."""
    text = text.str.replace(r"\.0$", "", regex=True)
    known = text.dropna()
    if known.str.fullmatch(r"(19[5-9]\d|20\d\d)\d+").all() and (spelling := _COMPACT.get(known.str.len().max())):
        times = _read_as(text, spelling)
        if times.count() == len(known) or len(spelling) > 8:
            table.refuse(text, times.isna() & text.notna(), f"is not a date and time. {_ADVICE}")
            return times
    values = text.astype("float64[pyarrow]").astype(float)
    if values.between(20_000, 70_000).sum() == len(known) and (values % 1).any():
        table.notes.append(f"{text.name} is a spreadsheet's count of days.")
        return pd.Timestamp("1899-12-30") + pd.to_timedelta((values * 86_400).round(), "s")
    seconds = values / 1000 ** max(np.log10(max(values.max(), 1) / 3e8) // 3, 0)
    table.refuse(text, ~seconds.between(3e8, 4e9) & text.notna(), f"is not Unix time. {_ADVICE}")
    table.notes.append(f"{text.name} is Unix time.")
    return pd.to_datetime(seconds.round(), unit="s", utc=True)


def _stated_zone(table: Table, header: str) -> str:
    """The zone of times that name none: the user's, or the one in their header, or in a column of its own."""
    stated = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?:\s*[+-]\d[\d:]*)?|(?<=[(\[])(?!\w{1,2}/)[a-z]+/\w{4,}", header)
    short = re.search(r"(?<=[(\[])[A-Z]{2,3}T(?=[)\]])", header)
    columns = table.named("time_?zone|tz")
    zones = table.values(columns[0]).astype("str").unique() if columns else []
    if table.file.time_zone or stated or short:
        return table.file.time_zone or (stated or short)[0]  # type: ignore[index]
    if len(zones) > 1:
        raise InputError(f"{table.name} has several zones in {columns[0]}. Name that of {header} (--time-zone ZONE).")
    return next(iter(zones), "")


def _to_local(table: Table, times: pd.Series, name: str, area: str) -> pd.Series:
    """Bare times of a named zone on the area's clock."""
    own = {datetime(2025, month, 1, tzinfo=ZoneInfo(area)).tzname() for month in (1, 7)} - {"GMT"}
    if name.upper() in own or name.lower() in ("", "local"):
        return times
    if re.fullmatch("[A-Za-z]{2,5}", name) and name.upper() not in ("UTC", "GMT"):
        if table.file.time_zone in ("", name):
            raise InputError(
                f"{table.name} has times in {name}, which is short for more than one time zone. Name it in full, "
                "such as Europe/Paris or GMT+3 (--time-zone ZONE)."
            )
        name = table.file.time_zone
    if (note := f"Its times are moved from {name} to the clock of {area}.") not in table.notes:
        table.notes.append(note)
    zoned = times.dt.tz_localize(zone_named(name), ambiguous="NaT", nonexistent="NaT")
    return zoned.dt.tz_convert(area).dt.tz_localize(None)


def _text(column: pd.Series) -> pd.Series:
    return _in_parts(lambda part: part.astype("str").str.strip().replace("", np.nan), column)


def _known(text: pd.Series) -> pd.Series:
    return text.dropna() if text.hasnans else text


def _moments(table: Table, column: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    """A column's times as written, and the zone that each names, if they do."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return column, None
    if not len(known := _known(text := _text(column))):
        raise InputError(f"{table.name} has nothing in its column {column.name}.")
    if known.str.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?").all():
        return _counted(table, text), None
    may_be_zoned = known.str.contains(r":\d\d.*[A-Za-z+-]").any()  # which is many times quicker to tell
    if not may_be_zoned or not (zoned := _in_parts(lambda part: part.str.fullmatch(_SUFFIX), known)).any():
        return _spelt(table, text), None
    table.refuse(known, ~zoned, "has no time zone, where other rows have one")
    zones = _in_parts(lambda part: part.str.replace(_SUFFIX, r"\2", regex=True), text).astype("category")
    return _spelt(table, _in_parts(lambda part: part.str.replace(_SUFFIX, r"\1", regex=True), text)), zones


def clock_minutes(table: Table, column: pd.Series) -> NDArray | None:
    """Minutes from midnight, which may run past a day, if a column holds times of day alone."""
    if pd.api.types.is_datetime64_any_dtype(column) or not _text(column.head(1000)).str.fullmatch(_CLOCK).any():
        return None
    codes, spellings = pd.factorize(text := _text(column))
    table.refuse(text, ~text.str.fullmatch(_CLOCK) & text.notna(), "is not a time of day. Write it as 08:30")
    parts = pd.Series(spellings).str.extract(_CLOCK)
    hours, minutes, seconds = parts[[0, 1, 2]].astype(float).fillna(0).to_numpy().T
    table.refuse(text, np.r_[(minutes > 59) | (hours > 47), False][codes], "is not a time of day. Write it as 08:30")
    hours = np.where(parts[3].notna(), hours % 12 + 12 * (parts[3].astype("str").str.lower() == "pm"), hours)
    return np.r_[hours * 60 + minutes + seconds / 60, np.nan][codes]


def dates(table: Table, column: pd.Series) -> pd.Series:
    """The midnight of each of a column's dates."""
    return _moments(table, column)[0].dt.tz_localize(None).dt.normalize()


def local_minutes(table: Table, header: str, area: str, times: pd.Series | None = None) -> NDArray:
    """A column's times, or those given for it, in minutes from a Monday's midnight in the zone `area`."""
    times, zones = _moments(table, table.values(header)) if times is None else (times, None)
    if times.dt.tz is not None:
        times = times.dt.tz_convert(area).dt.tz_localize(None)
    elif zones is None:
        times = _to_local(table, times, _stated_zone(table, header), area)
    else:
        parts = [_to_local(table, part, str(name), area) for name, part in times.groupby(zones)]
        times = pd.concat(parts).reindex(times.index)
    return ((times - _ZERO) / pd.Timedelta(minutes=1)).to_numpy()
