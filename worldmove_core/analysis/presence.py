"""Where people are through the week. Results are (days * 48 slots, zones), scaled up to all residents."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.analysis.selection import EVERYONE, Selection
from worldmove_core.analysis.zones import Zones
from worldmove_core.model.day import SLOTS
from worldmove_core.run.flows import trips

NIGHT_SLOT = 7  # 03:30, when the most people are at home


def _count(zones: Zones, rows: pd.DataFrame, slot: str, cell: str) -> NDArray:
    moments = zones.run.info["days"] * SLOTS
    index = (rows.day.to_numpy(np.intp) * SLOTS + rows[slot].to_numpy()) * len(zones) + zones.of_cell[rows[cell]]
    return np.bincount(index, zones.run.weights[rows.person], (moments + 1) * len(zones)).reshape(-1, len(zones))[
        :moments
    ]


def present(zones: Zones, only: Selection = EVERYONE) -> NDArray:
    """People in each zone."""
    stays = only.stays(zones.run)
    change = _count(zones, stays, "start_slot", "cell") - _count(zones, stays, "end_slot", "cell")
    return change.cumsum(axis=0).round(6)


def arrivals(zones: Zones, only: Selection = EVERYONE) -> NDArray:
    """Trips that end in each zone."""
    moves = only.trips(zones.run, trips(zones.run.stays))
    return _count(zones, moves, "slot", "destination")


def departures(zones: Zones, only: Selection = EVERYONE) -> NDArray:
    """Trips that begin in each zone."""
    moves = only.trips(zones.run, trips(zones.run.stays))
    return _count(zones, moves, "slot", "origin")


def day_minus_night(zones: Zones, only: Selection = EVERYONE) -> NDArray:
    """People in each zone, less those who were there at 03:30 of the same day."""
    days = present(zones, only).reshape(-1, SLOTS, len(zones))
    return (days - days[:, [NIGHT_SLOT]]).reshape(-1, len(zones))
