"""Trips, and flows between zones."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.analysis.zones import Zones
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


def between(zones: Zones, pairs: pd.DataFrame, volume: pd.Series | NDArray) -> pd.DataFrame:
    """`origin`, `destination` and `volume` of pairs of cells, summed to zones, largest first."""
    ends = zones.of_cell[pairs.origin], zones.of_cell[pairs.destination]
    matrix = sparse.csr_array((np.asarray(volume, float), ends), (len(zones),) * 2).tocoo()
    table = pd.DataFrame({"origin": matrix.row, "destination": matrix.col, "volume": matrix.data})
    return table.sort_values("volume", ascending=False, kind="stable", ignore_index=True)


def commuting(zones: Zones) -> pd.DataFrame:
    """Commuters from home to work, of all residents."""
    return between(zones, zones.run.od, zones.run.od.commuters)


def in_window(zones: Zones, days: list[int], first_slot: int, end_slot: int) -> pd.DataFrame:
    """Trips that arrive in a window of slots on an average one of `days`, scaled up to all residents."""
    moves = trips(zones.run.stays)
    moves = moves[moves.day.isin(days) & (moves.slot >= first_slot) & (moves.slot < end_slot)]
    return between(zones, moves, zones.run.weights[moves.person] / max(len(days), 1))
