"""Draws from discrete distributions, and the probit model behind each yes or no."""

from collections.abc import Callable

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


def root(rising: Callable[[float], float], reach: float) -> float:
    """Where a rising function passes zero, within `reach` of zero; or else the end at which it comes nearest."""
    low, high = -reach, reach
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2


def probit_shift(effects: NDArray, weights: NDArray, share: float) -> float:
    """What must be added to some probits for their weighted mean chance to be `share`, or as near as it can be."""
    wanted = share * weights.sum()
    return root(lambda shift: ndtr(effects + shift) @ weights - wanted, CERTAIN)


def correlated(personal: NDArray, share: float, rng: np.random.Generator) -> NDArray:
    """A day's standard normal draws, a `share` of whose variance is some standard normal personal effects."""
    return share**0.5 * personal + (1 - share) ** 0.5 * rng.standard_normal(personal.shape, np.float32)
