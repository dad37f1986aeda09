"""How long the residents of each place spend in every other."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.run.folder import Run


def time_share(
    run: Run, place_of: Callable[[pd.Series, pd.Series], NDArray], size: int, parts: Iterable[pd.DataFrame]
) -> sparse.csr_array:
    """Home by visited place, from parts of the stays. A row sums to 1, or is empty if nobody drawn lives there.

    `place_of` takes cells and people, and gives one of `size` places for each.
    """
    homes = place_of(run.people.home, run.people.person)
    total = sparse.csr_array((size, size))
    for stays in parts:
        time = (stays.end_slot - stays.start_slot).to_numpy() * run.weights[stays.person]
        total += sparse.csr_array((time, (homes[stays.person], place_of(stays.cell, stays.person))), total.shape)
    return sparse.csr_array(total / np.maximum(total.sum(axis=1), 1e-12)[:, None])
