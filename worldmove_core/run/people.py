"""Draw synthetic residents: homes by population, workplaces by the commuting flows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def draw_homes(population: NDArray, people: int, rng: np.random.Generator) -> NDArray:
    """A home cell for each person, in random order. Every cell gets its share to within one person."""
    ladder = np.cumsum(population / population.sum())
    marks = (np.arange(people) + rng.random()) / people * ladder[-1]
    return rng.permutation(np.searchsorted(ladder, marks, side="right")).astype(np.int32)


class Workplaces:
    """Draws workplaces in proportion to flows that are sorted by origin."""

    def __init__(self, od: pd.DataFrame, cells: int) -> None:
        self.destination = od.destination.to_numpy()
        self.ladder = np.cumsum(od.commuters.to_numpy(), dtype=float)
        self.outflow = np.bincount(od.origin, od.commuters, cells)
        self.before = np.cumsum(self.outflow) - self.outflow

    def draw(self, homes: NDArray, rng: np.random.Generator) -> NDArray:
        """A workplace cell for each home; the home itself where no flow leaves it."""
        work, flowing = homes.copy(), self.outflow[homes] > 0
        marks = self.before[homes[flowing]] + rng.random(flowing.sum()) * self.outflow[homes[flowing]]
        work[flowing] = self.destination[
            np.searchsorted(self.ladder, marks, side="right").clip(max=len(self.ladder) - 1)
        ]
        return work
