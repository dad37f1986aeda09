"""Draw synthetic people: workers from the commuting flows, everyone else from the rest of each cell's residents."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.day import Role

LEAST_RESIDENTS = 0.5  # the share of a run's people who live inside the boundary, however large its surroundings
COMMUTER_BOOST = 8  # outsiders who work inside are drawn this much more often than other outsiders


@dataclass(frozen=True)
class Sample:
    """People in random order."""

    cells: NDArray  # home, then workplace or home again, (n, 2)
    role: NDArray
    weight: NDArray  # the people for whom each stands


def systematic(mass: NDArray, n: int, rng: np.random.Generator) -> NDArray:
    """`n` positions in proportion to `mass`. Every run of positions gets its share to within one."""
    ladder = np.cumsum(mass, dtype=float)
    return np.searchsorted(ladder, (np.arange(n) + rng.random()) / max(n, 1) * ladder[-1], side="right")


def draw(cells: pd.DataFrame, od: pd.DataFrame, shares: NDArray, people: int, rng: np.random.Generator) -> Sample:
    """The flows' workers, and others by the roles' `shares`. Weights sum to each side of the boundary's people."""
    population, inside, everywhere = cells.population.to_numpy(), cells.inside.to_numpy(), np.arange(len(cells))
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
    kinds, weights = [], []
    for side, n in ((True, people - outsiders), (False, outsiders)):
        if n:
            boost = np.where(inside[work] & ~inside[home] & thinned, COMMUTER_BOOST, 1)
            kinds.append(systematic(mass * boost * (inside[home] == side), n, rng))
            weights.append(population[inside == side].sum() / boost[kinds[-1]] / (1 / boost[kinds[-1]]).sum())
    shuffle = rng.permutation(people)
    kind, weight = np.concatenate(kinds)[shuffle], np.concatenate(weights)[shuffle]
    studies = rng.random(people) * (1 - shares[Role.WORKER]) < shares[Role.STUDENT]
    role = np.where(order[kind] < len(od), Role.WORKER, studies * Role.STUDENT)
    return Sample(np.column_stack([home[kind], work[kind]]).astype(np.int32), role, weight)
