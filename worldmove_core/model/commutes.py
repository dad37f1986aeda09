"""Bend a profile's commuting flows towards the lengths seen in a user's data."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.profile.cells import km_between

BAND_EDGES_KM = (0.5, 1.7, 3, 5, 8, 12, 17, 25)
PRIOR_COMMUTERS = 20  # the flows' own lengths count for this many observed commuters


def _bands(cells: pd.DataFrame, od: pd.DataFrame) -> NDArray:
    return np.digitize(km_between(cells, od), BAND_EDGES_KM)


def reweighted(cells: pd.DataFrame, od: pd.DataFrame, factors: NDArray) -> pd.DataFrame:
    """Flows scaled by a factor for each band of length, with each origin's total kept."""
    scaled = od.commuters.to_numpy() * factors[_bands(cells, od)]
    return od.assign(
        commuters=scaled * np.bincount(od.origin, od.commuters)[od.origin] / np.bincount(od.origin, scaled)[od.origin]
    )


def fit_factors(cells: pd.DataFrame, od: pd.DataFrame, km: NDArray, weight: NDArray) -> NDArray:
    """The factors that give the flows the lengths of some observed commutes."""
    bands = _bands(cells, od)
    size = len(BAND_EDGES_KM) + 1

    def shares(factors: NDArray) -> NDArray:
        return np.bincount(bands, reweighted(cells, od, factors).commuters, size) / od.commuters.sum() + 1e-6

    factors = np.ones(size)
    seen = np.bincount(np.digitize(km, BAND_EDGES_KM), weight * len(km) / max(weight.sum(), 1e-9), size)
    target = (seen + PRIOR_COMMUTERS * shares(factors)) / (len(km) + PRIOR_COMMUTERS)
    for _ in range(15):
        factors = (factors * target / shares(factors)).clip(0.01, 100)
    return factors
