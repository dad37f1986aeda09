"""How long the residents of each place spend in every other."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.run.folder import Run


def time_share(run: Run, of_cell: NDArray, parts: Iterable[pd.DataFrame]) -> sparse.csr_array:
    """Home by visited place, from parts of the stays. A row sums to 1, or is empty if nobody drawn lives there."""
    size, homes = of_cell.max() + 1, of_cell[run.people.home]
    total = sparse.csr_array((size, size))
    for stays in parts:
        time = (stays.end_slot - stays.start_slot).to_numpy() * run.weights[stays.person]
        total += sparse.csr_array((time, (homes[stays.person], of_cell[stays.cell])), total.shape)
    return sparse.csr_array(total / np.maximum(total.sum(axis=1), 1e-12)[:, None])
