"""How long the residents of each place spend in every other."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from worldmove_core.analysis.regions import Regions
from worldmove_core.run.folder import Run


def time_share(run: Run, regions: Regions, parts: Iterable[pd.DataFrame]) -> sparse.csr_array:
    """Home by visited place, from parts of the stays. A row sums to 1, or is empty if nobody drawn lives there."""
    homes = regions.of(run.people.home, run.people.person)
    total = sparse.csr_array((len(regions),) * 2)
    for stays in parts:
        time = (stays.end_slot - stays.start_slot).to_numpy() * run.weights[stays.person]
        total += sparse.csr_array((time, (homes[stays.person], regions.of(stays.cell, stays.person))), total.shape)
    return sparse.csr_array(total / np.maximum(total.sum(axis=1), 1e-12)[:, None])
