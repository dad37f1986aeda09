"""The vocabulary of a day: slots, activities, modes and activity chains.

An activity chain lists a day's stays by place: "HWAH" is home, the anchor (work or school), secondary activity A, home.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

SLOTS = 48
SLOT_MINUTES = 30
TRIP_ROOM = 0.45  # of a stay, that the trip on either side of it may take
IN_CELL_KM = 0.5  # about the mean way between two points of a cell
PLACES = "HWABCDE"
HOME, ANCHOR, FIRST_SECONDARY = 0, 1, 2  # positions in PLACES
MAX_STAYS = 10
MAX_SECONDARIES = len(PLACES) - FIRST_SECONDARY


class Activity(IntEnum):
    """What a stay is for. From `SHOP` on, it is a secondary activity."""

    HOME = 0
    WORK = 1
    EDUCATION = 2
    SHOP = 3
    LEISURE = 4
    OTHER = 5


class Mode(IntEnum):
    """The main means of a trip. A car's passengers count with its driver."""

    WALK = 0
    BIKE = 1
    MOTORCYCLE = 2
    CAR = 3
    TRANSIT = 4
    OTHER = 5


class Role(IntEnum):
    """What the anchor of a day's chain is."""

    FREE = 0  # it has none
    WORKER = 1
    STUDENT = 2
    NEW_STUDENT = 3  # has no school yet: the day's one secondary place is the school


ACTIVITIES = tuple(activity.name.lower() for activity in Activity)
MODES = tuple(mode.name.lower() for mode in Mode)
ANCHOR_ACTIVITY = np.array([Activity.HOME, Activity.WORK, Activity.EDUCATION], np.int8)  # by role


def tokens_of(chains: list[str]) -> NDArray:
    """Each stay's position in `PLACES`, padded with -1: (n, MAX_STAYS)."""
    rows = [[PLACES.find(letter) for letter in chain.ljust(MAX_STAYS)] for chain in chains]
    return np.array(rows, np.int8).reshape(-1, MAX_STAYS)


def anchor_hours(tokens: NDArray, starts: NDArray) -> NDArray:
    """The slots of first reaching the anchor and of last leaving it, (n, 2); both 0 on a day without it.

    `starts` is each stay's first slot, (n, MAX_STAYS), padded with 48.
    """
    there = tokens == ANCHOR
    ends = np.column_stack([starts[:, 1:], np.full(len(starts), SLOTS)])
    return np.column_stack([np.where(there, starts, SLOTS).min(axis=1) % SLOTS, (there * ends).max(axis=1)])
