"""Draws from discrete distributions, and the probit model behind each yes or no."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from worldmove_core.solving import root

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


def _scramble(keys: NDArray) -> NDArray:
    """Well-mixed 64-bit hashes of integers (the SplitMix64 finaliser)."""
    mixed = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def chance(*keys: NDArray) -> NDArray:
    """A number in [0, 1) that looks random but depends only on some integers."""
    mixed = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        mixed = _scramble(mixed ^ key.astype(np.uint64))
    return (mixed >> np.uint64(11)) / 2**53


def probit_shift(effects: NDArray, weights: NDArray, share: float) -> float:
    """What must be added to some probits for their weighted mean chance to be `share`, or as near as it can be."""
    wanted = share * weights.sum()
    return root(lambda shift: ndtr(effects + shift) @ weights - wanted, CERTAIN)


def correlated(personal: NDArray, share: float | NDArray, rng: np.random.Generator) -> NDArray:
    """A day's standard normal draws, a `share` of whose variance is some standard normal personal effects."""
    return share**0.5 * personal + (1 - share) ** 0.5 * rng.standard_normal(personal.shape, np.float32)
