"""Draw agents: workers from the commuting flows, everyone else from the rest of each cell's residents."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.model.population import AGE_OF, SCHOOL_LEAVING_AGE, Status
from worldmove_core.model.rows import Rows
from worldmove_core.model.sampling import inverse_cdf, systematic
from worldmove_core.profile.cells import km_between
from worldmove_core.solving import TOLERANCE

LEAST_RESIDENTS = 0.5  # the share of a run's people who live inside the boundary, however large its surroundings
COMMUTER_BOOST = 8  # outsiders who work inside are drawn this much more often than other outsiders
_SAMPLES = 200  # among which one with a given mean commute is sought


@dataclass(frozen=True)
class Agents(Rows):
    """Synthetic people, in random order."""

    cells: NDArray  # home, then workplace or home again, (n, 2)
    status: NDArray
    segment: NDArray
    weight: NDArray  # the people for whom each stands

    @property
    def at_college(self) -> NDArray:
        """Which of them are students past the age of school."""
        return (self.status == Status.STUDENT) & (AGE_OF[self.segment] >= SCHOOL_LEAVING_AGE)


def _balanced(mass: NDArray, n: int, km: NDArray, mean_km: float, rng: np.random.Generator) -> NDArray:
    """A systematic sample whose mean of `km`, which is NaN for those who do not commute, is close to `mean_km`."""
    best = np.inf, np.zeros(0, int)
    for _ in range(_SAMPLES):
        sample = systematic(mass, n, rng.random())
        commutes = km[sample][~np.isnan(km[sample])]
        if (miss := abs(commutes.sum() / max(len(commutes), 1) / mean_km - 1)) < best[0]:
            best = miss, sample
        if miss < TOLERANCE / 6:
            break
    if best[0] > TOLERANCE:
        raise InputError(f"{n:,} synthetic residents are too few for a mean commute of {mean_km:g} km. Add people.")
    return best[1]


def draw(
    cells: pd.DataFrame,
    od: pd.DataFrame,
    shares: NDArray,
    people: int,
    rng: np.random.Generator,
    mean_km: float | None = None,
) -> Agents:
    """The flows' workers, and others, by `shares`, (statuses, segments). Weights sum to each side's people.

    The resident workers keep any `mean_km` of the flows, however few they are.
    """
    population = cells.population.to_numpy()
    inside = cells.inside.to_numpy()
    everywhere = np.arange(len(cells))
    workers = od.commuters.to_numpy()
    others = (population - np.bincount(od.origin, workers, len(cells))).clip(min=0)
    others *= (population.sum() - workers.sum()) / max(others.sum(), 1e-9)
    # One list of kinds of people, by home: each flow's workers, and each cell's others.
    order = np.argsort(np.r_[od.origin, everywhere], kind="stable")
    home, work, mass = (
        np.r_[a, b][order]
        for a, b in ((od.origin, everywhere), (od.destination, everywhere), (workers, others.clip(min=0)))
    )

    outside = mass[~inside[home]].sum() / mass.sum()
    outsiders = min(int(people * (1 - LEAST_RESIDENTS)), round(people * outside))
    thinned = outside > 1 - LEAST_RESIDENTS
    kinds = []
    weights = []
    for side, n in ((True, people - outsiders), (False, outsiders)):
        if n:
            boost = np.where(inside[work] & ~inside[home] & thinned, COMMUTER_BOOST, 1)
            own = mass * boost * (inside[home] == side)
            if side and mean_km:
                km = np.r_[km_between(cells, od), np.full(len(cells), np.nan)][order]
                kinds.append(_balanced(own, n, km, mean_km, rng))
            else:
                kinds.append(systematic(own, n, rng.random()))
            weights.append(population[inside == side].sum() / boost[kinds[-1]] / (1 / boost[kinds[-1]]).sum())
    shuffle = rng.permutation(people)
    kind = np.concatenate(kinds)[shuffle]
    weight = np.concatenate(weights)[shuffle]
    other, _, students = shares.sum(axis=1)
    studies = rng.random(people) * (other + students) < students
    status = np.where(order[kind] < len(od), Status.EMPLOYED, np.where(studies, Status.STUDENT, Status.OTHER))
    ends = np.column_stack([home[kind], work[kind]]).astype(np.int32)
    return Agents(ends, status.astype(np.int8), inverse_cdf(shares, status, rng.random(people)).astype(np.int8), weight)
