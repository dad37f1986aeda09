"""Trips, and the days on which they are made."""

import numpy as np
import pandas as pd

from worldmove_core.run.folder import Run


def trips(stays: pd.DataFrame) -> pd.DataFrame:
    """One row a change of stay: `person`, `day`, `slot` (of arrival), `origin`, `destination`, `purpose`.

    Origin and destination are the same cell for a trip inside a cell.
    """
    arrivals = np.flatnonzero(stays.start_slot.to_numpy() > 0)
    names = {"person": "person", "day": "day", "start_slot": "slot", "cell": "destination", "activity": "purpose"}
    table = stays[list(names)].iloc[arrivals].rename(columns=names).reset_index(drop=True)
    table.insert(3, "origin", stays.cell.to_numpy()[arrivals - 1])
    return table


def days_of(run: Run, weekend: bool) -> list[int]:
    """The run's days that are, or are not, on its country's weekend."""
    return [day for day in range(run.info["days"]) if (day % 7 in run.info["weekend"]) == weekend]
