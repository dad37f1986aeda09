"""A profile's cells as the trajectory model uses them. Points are complex: km east + 1j * km north."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from worldmove_core.model.day import Setting
from worldmove_core.profile.cells import features
from worldmove_core.profile.town import blur

_STEP = 1 / 3  # km; a square cell is exactly three by three of these
_HALF_DIAGONAL = 0.72  # km


class Landscape:
    """Cells, their features, the city's centre and size, and a table of the nearest cell to any point."""

    def __init__(self, cells: pd.DataFrame) -> None:
        xy, population = cells[["x_km", "y_km"]].to_numpy(), cells.population.to_numpy()
        self.points = xy @ [1, 1j]
        self.features = features(cells)
        self.density = blur(xy, population, 2.5)
        self.centre = self.points[blur(xy, cells.jobs.to_numpy() + population * 1e-6, 2).argmax()]
        self.radius = np.sqrt(np.average(np.abs(self.points - self.centre) ** 2, weights=population))

        # Nobody is sent to a cell in which nobody lives or works.
        visitable = np.flatnonzero((population > 0) | (cells.jobs > 0))
        self._corner = np.floor(xy.min(axis=0)) @ [1, 1j]
        owner = np.full((np.ptp(np.floor(xy), axis=0) + 1).astype(int) * 3, -1)
        owner[self._pixel(self.points[visitable], owner.shape)] = visitable
        self._nearest = owner[
            tuple(ndimage.distance_transform_edt(owner < 0, return_distances=False, return_indices=True))
        ]

    def _pixel(self, points: NDArray, shape: tuple[int, ...]) -> tuple[NDArray, NDArray]:
        steps = (points - self._corner) / _STEP
        return steps.real.clip(0, shape[0] - 1).astype(np.intp), steps.imag.clip(0, shape[1] - 1).astype(np.intp)

    def locate(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """The nearest cell to each point, and how many km the point lies outside it."""
        cells = self._nearest[self._pixel(points, self._nearest.shape)]
        return cells, np.maximum(np.abs(points - self.points[cells]) - _HALF_DIAGONAL, 0)

    def setting(
        self, tokens: NDArray, role: NDArray, weekday: NDArray, points: NDArray, cells: NDArray, trips: float
    ) -> Setting:
        """The setting of days whose homes and anchors are at `points` in `cells`, both (n, 2)."""
        centre, radius, level = (np.full(len(role), value) for value in (self.centre, self.radius, trips))
        home, anchor, home_cell, anchor_cell = *points.T, *cells.T
        density = self.density[home_cell]
        return Setting(tokens, role, weekday, home, anchor, home_cell, anchor_cell, centre, radius, density, level)
