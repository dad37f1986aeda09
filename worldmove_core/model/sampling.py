"""Draws from discrete distributions, and the probit model behind each yes or no."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

CERTAIN = 12.0  # a probit beyond which nobody differs


def systematic(mass: NDArray, n: int, offset: float) -> NDArray:
    """`n` positions in proportion to `mass`, from an offset in [0, 1). Any run of them gets its share, within one."""
    cdf = np.cumsum(mass, dtype=float)
    return np.searchsorted(cdf, (np.arange(n) + offset) / max(n, 1) * cdf[-1], side="right")


def inverse_cdf(mass: NDArray, rows: NDArray, uniform: NDArray) -> NDArray:
    """For each uniform draw, a column of its row of `mass`, (rows, columns)."""
    cdf = np.cumsum(mass + 1e-30, axis=1, dtype=float)
    cdf = cdf / cdf[:, -1:] + np.arange(len(cdf))[:, None]
    return np.searchsorted(cdf.ravel(), rows + uniform.astype(float).clip(1e-9, 1 - 1e-9)) % mass.shape[1]


def probit_shift(effects: NDArray, weights: NDArray, share: float) -> float:
    """What must be added to some probits for their weighted mean chance to be `share`, or as near as it can be."""
    low, high, total = -CERTAIN, CERTAIN, weights.sum()
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if (ndtr(effects + middle) * weights).sum() < share * total else (low, middle)
    return (low + high) / 2


def correlated(personal: NDArray, share: float, rng: np.random.Generator) -> NDArray:
    """A day's standard normal draws, a `share` of whose variance is some standard normal personal effects."""
    return share**0.5 * personal + (1 - share) ** 0.5 * rng.standard_normal(personal.shape, np.float32)
