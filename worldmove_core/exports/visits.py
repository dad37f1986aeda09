"""Stays made exact enough for simulators: a point in the cell, and a second within the slot."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from worldmove_core.analysis.spots import Spots
from worldmove_core.exports.calendar import local_times
from worldmove_core.model.day import SLOTS, TRIP_ROOM
from worldmove_core.model.sampling import chance
from worldmove_core.places.projection import wrap
from worldmove_core.run.flows import modes_and_minutes
from worldmove_core.run.folder import Run

DRIVING_AGE = 20  # the first age band whose car trips are taken to be as the driver
_PEOPLE_A_PART = 5000


def _exact(run: Run, spots: Spots, stays: pd.DataFrame) -> pd.DataFrame:
    keys = np.column_stack([stays.person, stays.cell, stays.activity.cat.codes])
    moved = (np.diff(keys, axis=0, prepend=-1) != 0).any(axis=1)
    stays = stays[moved]
    person, cell, activity = keys[moved].T
    lonlat = spots.locate(person, cell, activity)
    slot = stays.day.to_numpy(int) * SLOTS + stays.start_slot.to_numpy()
    km = np.abs(np.diff(run.projection.to_km(lonlat) @ [1, 1j], prepend=0)) * (slot > 0)
    # A slot belongs to the stay at its middle, so the change falls within a quarter of an hour of the slot's start.
    first = slot == 0
    mode, minutes = modes_and_minutes(stays, km)
    middle = (slot + chance(person) - 0.5) * 1800 * ~first
    before = TRIP_ROOM * np.diff(middle, prepend=0) * ~first
    after = TRIP_ROOM * (np.where(np.roll(first, -1), run.info["days"] * 86_400, np.roll(middle, -1)) - middle) * ~first
    # A trip is centred on the change of stay, as far as the stays on either side leave it room.
    seconds = np.minimum(60 * minutes, before + after)
    leaves = (middle - np.clip(seconds / 2, seconds - after, before)).astype(int)
    is_young = run.people.age.to_numpy()[person] < DRIVING_AGE if "age" in run.people else np.zeros(len(person), bool)
    table = {
        "person": person,
        "cell": cell,
        "activity": stays.activity.array,
        "lon": wrap(lonlat[:, 0]).round(6),
        "lat": lonlat[:, 1].round(6),
        "start": leaves + seconds.astype(int),
        "end": np.where(np.roll(first, -1), run.info["days"] * 86_400, np.roll(leaves, -1)),
        "first": first,
        "km": km,
        "mode": mode,
        "drives": mode.isin(["car", "motorcycle"]) & ~is_young,
        "weight": run.weights[person],
    }
    return pd.DataFrame(table)


def visits(run: Run) -> Iterator[pd.DataFrame]:
    """Stays joined across midnight, in parts of whole people.

    `start` and `end` are seconds from the run's start and leave time to travel. `km`, `mode` and whether the
    person `drives` are of the trip to the stay, unless it is their `first`.
    """
    spots = Spots(run)
    for part in run.parts("stays"):
        for _, stays in part.groupby(part.person // _PEOPLE_A_PART):
            yield _exact(run, spots, stays)


def fixes(run: Run, part: pd.DataFrame) -> pd.DataFrame:
    """Two rows a visit, at its start and its end, so that people wait and do not drift."""
    seconds = part[["start", "end"]].to_numpy().ravel()
    return part.loc[part.index.repeat(2)].reset_index(drop=True).assign(time=local_times(run, seconds))
