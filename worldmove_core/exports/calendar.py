"""Real dates for a run's days, since most tools want them."""

from datetime import date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from worldmove_core.run.folder import Run

FIRST_MONDAY = date(2025, 1, 6)


@lru_cache(maxsize=64)
def _start(zone: str, days: int) -> datetime:
    def steady(monday: datetime) -> bool:
        return len({(monday + timedelta(day)).utcoffset() for day in range(days + 2)}) == 1

    mondays = [
        datetime.combine(FIRST_MONDAY + timedelta(weeks=week), datetime.min.time(), ZoneInfo(zone))
        for week in range(52)
    ]
    return next(filter(steady, mondays), mondays[0])


def start_of(run: Run) -> datetime:
    """Midnight of the first Monday of 2025 from which the run meets no change of the clocks."""
    return _start(run.info["time_zone"], run.info["days"])


def local_times(run: Run, seconds: ArrayLike) -> pd.DatetimeIndex:
    """Times at some seconds from the run's start, all at its first UTC offset."""
    start = pd.Timestamp(start_of(run).isoformat()).as_unit("s")
    return start + pd.TimedeltaIndex(np.asarray(seconds, np.int64).astype("timedelta64[s]"))


def slot_times(run: Run, day: ArrayLike, slot: ArrayLike) -> pd.DatetimeIndex:
    """When some slots begin."""
    return local_times(run, np.asarray(day, np.int64) * 86_400 + np.asarray(slot, np.int64) * 1800)
