"""Stays made exact enough for simulators: a point in the cell, a second within the slot, and an assumed mode."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from worldmove_core.analysis.spots import Spots, chance
from worldmove_core.exports.calendar import local_times
from worldmove_core.model.day import SLOTS
from worldmove_core.places.projection import wrap
from worldmove_core.run.folder import Run

WALK_KM = 1.0  # a shorter trip is walked, and a longer one driven
KM_AN_HOUR = 25  # in a straight line
_PEOPLE_A_PART = 5000


def _exact(run: Run, spots: Spots, stays: pd.DataFrame) -> pd.DataFrame:
    keys = np.column_stack([stays.person, stays.cell, stays.activity.cat.codes])
    moved = (np.diff(keys, axis=0, prepend=-1) != 0).any(axis=1)
    stays, (person, cell, activity) = stays[moved], keys[moved].T
    lonlat, slot = spots.locate(person, cell, activity), stays.day.to_numpy(int) * SLOTS + stays.start_slot.to_numpy()
    km = np.abs(np.diff(run.projection.to_km(lonlat) @ [1, 1j], prepend=0)) * (slot > 0)
    # A slot belongs to the stay at its middle, so the change falls within a quarter of an hour of the slot's start.
    middle = (slot + chance(person, slot) - 0.5) * 1800 * (slot > 0)
    gaps = np.where(slot > 0, np.diff(middle, prepend=0), np.inf)
    room = np.minimum(gaps, np.minimum(np.roll(gaps, -1), run.info["days"] * 86_400 - middle))
    half = np.minimum(km / KM_AN_HOUR * 1800 + 60, 0.45 * room) * (slot > 0)
    first, leaves = slot == 0, (middle - half).astype(int)
    table = {
        "person": person,
        "cell": cell,
        "activity": stays.activity.array,
        "lon": wrap(lonlat[:, 0]).round(6),
        "lat": lonlat[:, 1].round(6),
        "start": (middle + half).astype(int),
        "end": np.where(np.roll(first, -1), run.info["days"] * 86_400, np.roll(leaves, -1)),
        "first": first,
        "km": km,
        "mode": pd.Categorical.from_codes((km >= WALK_KM).astype(int), pd.Index(["walk", "car"])),
        "weight": run.weights[person],
    }
    return pd.DataFrame(table)


def visits(run: Run) -> Iterator[pd.DataFrame]:
    """Stays joined across midnight, in parts of whole people.

    `start` and `end` are seconds from the run's start and leave time to travel. `km` and `mode` are those of the
    trip to the stay, unless it is the person's `first`.
    """
    spots = Spots(run)
    for part in run.parts("stays"):
        for _, stays in part.groupby(part.person // _PEOPLE_A_PART):
            yield _exact(run, spots, stays)


def fixes(run: Run, part: pd.DataFrame) -> pd.DataFrame:
    """Two rows a visit, at its start and its end, so that people wait and do not drift."""
    seconds = part[["start", "end"]].to_numpy().ravel()
    return part.loc[part.index.repeat(2)].reset_index(drop=True).assign(time=local_times(run, seconds))
