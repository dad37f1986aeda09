"""Quantile mapping of the student's times onto the surveys'.

A small network smooths the peaks and troughs of a day, such as lunch. For each class of timing channel, a monotone map
restores their real distribution, and leaves the network's order of people as it is.
"""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.networks.conditioning import Conditioning
from worldmove_core.model.networks.timing import Timing

GRID = np.linspace(-10, 10, 101)  # a channel's values, at which its corrections are kept
PRIOR_DAYS = 100  # a correction is shrunk as if so many more days needed none
DAYS_A_QUANTILE = 25  # so that the map does not follow single people
MOST_QUANTILES = 249


def fit_corrections(timing: Timing, days: Conditioning, real: NDArray, generated: NDArray, source: NDArray) -> NDArray:
    """What to add to each class at each of `GRID`. Both sides are vectors of the days, drawn from the `source` rows."""
    row, channel = np.nonzero(timing.used(days))
    classes = timing.classes(days)[row, channel]
    corrections = np.zeros((timing.class_count, len(GRID)), np.float32)
    for kind in np.unique(classes):
        at = row[classes == kind], channel[classes == kind]
        distinct = len(np.unique(source[at[0]]))
        quantiles = np.linspace(0, 1, 2 + np.clip(distinct // DAYS_A_QUANTILE, 1, MOST_QUANTILES))[1:-1]
        have, want = (np.quantile(vectors[at], quantiles) for vectors in (generated, real))
        corrections[kind] = np.interp(GRID, have, want - have) * distinct / (distinct + PRIOR_DAYS)
    return corrections


def corrected(timing: Timing, corrections: NDArray, days: Conditioning, vectors: NDArray) -> NDArray:
    """Some days' vectors, changed in place."""
    is_used = timing.used(days)
    times = vectors[:, : timing.width]
    values = times[is_used]
    position = ((values - np.float32(GRID[0])) / np.float32(GRID[1] - GRID[0])).clip(0, len(GRID) - 1.001)
    within = position - np.floor(position)
    point = position.astype(np.intp) + len(GRID) * timing.classes(days)[is_used]
    times[is_used] = values + corrections.take(point) * (1 - within) + corrections.take(point + 1) * within
    return vectors
