"""The difference between two runs' totals, with the standard error that comes of their few synthetic people."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr

FALSE_DISCOVERIES = 0.05  # the expected share of a table's clear differences that are chance
_LEAST_STRATUM = 10  # people; a smaller one says too little of its own mean


class Tally(NamedTuple):
    """What each person of a run adds to some totals."""

    values: sparse.csr_array  # (people, totals)
    weight: NDArray
    unit: NDArray  # that was drawn: the person, or the one whose week they copy


def _by_unit(tally: Tally, units: int) -> tuple[sparse.csr_array, NDArray, NDArray]:
    """Each unit's weighted values, (units, totals); its weight in each stratum; and the strata's means."""
    person = np.arange(len(tally.weight))
    # A run draws a fixed number of people of each weight, so those are its strata.
    _, stratum, size = np.unique(tally.weight, return_inverse=True, return_counts=True)
    members = sparse.csr_array(((size >= _LEAST_STRATUM)[stratum] / size[stratum], (stratum, person)))
    weights = sparse.csr_array((tally.weight, (tally.unit, person)), (units, len(person)))
    in_strata = sparse.csr_array((tally.weight, (tally.unit, stratum)), (units, len(size)))
    return weights @ tally.values, in_strata.toarray(), (members @ tally.values).toarray()


def _discoveries(p: NDArray) -> NDArray:
    """Which p-values pass Benjamini and Hochberg's step-up test."""
    ranked = np.sort(p)
    return p <= ranked[ranked <= FALSE_DISCOVERIES * np.arange(1, len(p) + 1) / len(p)].max(initial=-1)


def differences(first: Tally, second: Tally) -> pd.DataFrame:
    """For each total: `first`, `second`, `difference`, its standard `error`, and whether it is `clear` of chance.

    People are paired by their numbers. Those of a scenario and its base then cancel unless they have changed, and
    those of unrelated runs add their variances, so one formula serves both.
    """
    units = max(first.unit.max(), second.unit.max()) + 1
    (one, one_strata, one_means), (other, other_strata, other_means) = (_by_unit(t, units) for t in (first, second))
    change = other - one
    strata = np.hstack([-one_strata, other_strata])
    means = np.vstack([one_means, other_means])
    # The sum of squares of `change - strata @ means`, which would be dense.
    squares = change.power(2).sum(axis=0) + ((strata.T @ strata @ means - 2 * strata.T @ change) * means).sum(axis=0)
    changed = (abs(change) > 0).sum(axis=0)
    difference = change.sum(axis=0)
    error = np.sqrt(squares.clip(min=0)) * (changed > 0)
    # A total that rests on a few people gets Student's wider tails.
    p = 2 * stdtr(np.maximum(changed - 1, 1), -np.abs(difference) / (error + 1e-300))
    clear = np.zeros(len(p), bool)
    clear[changed > 0] = _discoveries(p[changed > 0])
    table = {"first": one.sum(axis=0), "second": other.sum(axis=0), "difference": difference, "error": error}
    return pd.DataFrame(table | {"clear": clear})
