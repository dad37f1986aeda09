"""The trips between stays."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.day import MODES, Mode

# For a run that has no modes: a shorter trip is taken to be walked and a longer one driven, at one speed.
ASSUMED_WALK_KM = 1.0
ASSUMED_KM_AN_HOUR = 25


def trips(stays: pd.DataFrame) -> pd.DataFrame:
    """One row a change of stay: `person`, `day`, `slot`, `origin`, `destination`, `purpose`; any `mode`, `travel_min`.

    Origin and destination are the same cell for a trip inside a cell.
    """
    arrivals = np.flatnonzero(stays["mode"].notna() if "mode" in stays else stays.start_slot > 0)
    columns = stays.filter(["person", "day", "start_slot", "cell", "activity", "mode", "travel_min"])
    names = {"start_slot": "slot", "cell": "destination", "activity": "purpose"}
    table = columns.iloc[arrivals].rename(columns=names).reset_index(drop=True)
    table.insert(3, "origin", stays.cell.to_numpy()[arrivals - 1])
    return table


def modes_and_minutes(stays: pd.DataFrame, km: NDArray) -> tuple[pd.Categorical, NDArray]:
    """Those of the trips of some length that reach some stays; assumed, if the run has none."""
    if "mode" in stays:
        return pd.Categorical(stays["mode"]), stays.travel_min.to_numpy(float, na_value=0)
    modes = np.where(km < ASSUMED_WALK_KM, Mode.WALK, Mode.CAR)
    return pd.Categorical.from_codes(modes, pd.Index(MODES)), 2 + 60 * km / ASSUMED_KM_AN_HOUR
