"""Draw agents: workers from the commuting flows, everyone else from the rest of each cell's residents."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.model.population import Status
from worldmove_core.model.sampling import inverse_cdf, systematic

LEAST_RESIDENTS = 0.5  # the share of a run's people who live inside the boundary, however large its surroundings
COMMUTER_BOOST = 8  # outsiders who work inside are drawn this much more often than other outsiders


@dataclass(frozen=True)
class Agents:
    """Synthetic people, in random order."""

    cells: NDArray  # home, then workplace or home again, (n, 2)
    status: NDArray
    segment: NDArray
    weight: NDArray  # the people for whom each stands

    def __len__(self) -> int:
        return len(self.status)

    def take(self, rows: slice) -> Self:
        """Some of them."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def draw(cells: pd.DataFrame, od: pd.DataFrame, shares: NDArray, people: int, rng: np.random.Generator) -> Agents:
    """The flows' workers, and others, by `shares`, (statuses, segments). Weights sum to each side's people."""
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
            kinds.append(systematic(mass * boost * (inside[home] == side), n, rng.random()))
            weights.append(population[inside == side].sum() / boost[kinds[-1]] / (1 / boost[kinds[-1]]).sum())
    shuffle = rng.permutation(people)
    kind = np.concatenate(kinds)[shuffle]
    weight = np.concatenate(weights)[shuffle]
    other, _, students = shares.sum(axis=1)
    studies = rng.random(people) * (other + students) < students
    status = np.where(order[kind] < len(od), Status.EMPLOYED, np.where(studies, Status.STUDENT, Status.OTHER))
    ends = np.column_stack([home[kind], work[kind]]).astype(np.int32)
    return Agents(ends, status.astype(np.int8), inverse_cdf(shares, status, rng.random(people)).astype(np.int8), weight)
