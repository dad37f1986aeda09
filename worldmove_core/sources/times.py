"""Dates and times in users' tables."""

import warnings
from itertools import product

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from worldmove_core.errors import InputError
from worldmove_core.sources.tables import Table

_ZONED = r"(?i)\d:\d\d(?:[.,]\d+)?\s*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)$"
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y")


def _spelt(table: Table, text: pd.Series, zoned: bool) -> pd.Series:
    """Times from text that is ISO 8601, names its month, or is in one order of day and month that fits every row."""
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=zoned)
    if times.count() == text.count():
        return times
    if not text.dropna().str.match(r"\d{1,2}[/.-]\d{1,2}[/.-]\d{2}").all():
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(
                text, format=guess_datetime_format(text.dropna().iloc[0]) or "mixed", errors="coerce", utc=zoned
            )
        table.refuse(text, times.isna() & text.notna(), "is not a date and time. Write it as 2025-01-31 08:30")
        return times
    even = text.str.replace(r"^(\d+)[/.-](\d+)[/.-](\d+)[ ,T]*", r"\1/\2/\3 ", regex=True).str.strip()
    clocks = [
        clock + "%z" * zoned for clock in (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", "")
    ]
    first = even.dropna().head(1)
    formats = [
        a + b
        for a, b in product(_DATES, clocks)
        if pd.to_datetime(first, format=a + b, errors="coerce", utc=zoned).count()
    ]
    readings = [pd.to_datetime(even, format=spelling, errors="coerce", utc=zoned) for spelling in formats] or [times]
    best, *others = sorted(readings, key=lambda reading: -reading.count())
    table.refuse(text, best.isna() & text.notna(), "is not a date and time. Write it as 2025-01-31 08:30")
    for other in (other for other in others if other.count() == best.count()):
        table.refuse(
            text, (other != best) & text.notna(), "could be day first or month first. Write it as 2025-01-31 08:30"
        )
    return best


def local_times(table: Table, values: pd.Series, zone: str, file_zone: str | None) -> pd.Series:
    """Times on the clock of `zone`, without a zone. Times that name none are in `file_zone`, or else local already."""
    if not pd.api.types.is_datetime64_any_dtype(values):
        text = values.astype("str").str.strip().replace("", None)
        numbers, zoned = pd.to_numeric(text, errors="coerce"), text.dropna().str.contains(_ZONED)
        if numbers.count() and numbers.count() == text.count():
            table.refuse(text, (numbers < 1e8) | (numbers > 1e13), "is not Unix time. Write it as 2025-01-31 08:30")
            values = pd.to_datetime(numbers, unit="ms" if numbers.max() > 1e11 else "s", utc=True)
        else:
            table.refuse(text.dropna(), ~zoned & zoned.any(), "has no time zone, where other rows have one")
            values = _spelt(table, text, bool(zoned.any()))
    try:
        if values.dt.tz is None and file_zone:
            values = values.dt.tz_localize(file_zone, ambiguous="NaT", nonexistent="NaT")
    except (KeyError, ValueError, OSError):
        raise InputError(f"There is no time zone {file_zone!r}. Name one such as UTC or Europe/Paris.") from None
    return values if values.dt.tz is None else values.dt.tz_convert(zone).dt.tz_localize(None)
