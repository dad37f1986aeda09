"""A profile's cells as the trajectory model uses them. Points are complex: km east + 1j * km north."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from worldmove_core.model.day import ACTIVITIES
from worldmove_core.model.mode_shares import UrbanForm
from worldmove_core.model.networks.conditioning import Conditioning
from worldmove_core.profile.cells import features
from worldmove_core.profile.land_use import blur, mapped
from worldmove_core.sources.categories import POI_CATEGORIES

# Visits gather more than jobs or POIs do. Chosen on New York's check-ins and Las Palmas's shops; schools take 1.
APPEAL_POWER = np.array([1 if doing == "education" else 2 for doing in ACTIVITIES])
_CITY_KM = 40  # from the centre; a region's farther towns do not make its main city larger
_STEP = 1 / 3  # km; a square cell is exactly three by three of these
_HALF_DIAGONAL = 0.72  # km
_POIS_OF = {
    "education": "education kindergarten",
    "shop": "shop_beauty shop_clothes boutique shop_transport retail commodity marketplace home_improvement "
    "shop_livelihood",
    "leisure": "entertainment food cafe fast_food ice_cream pub restaurant sport tourism religion",
    "other": "finance public health government education kindergarten office travel_agency transport shop_beauty",
}
_SUITS = np.array(
    [[kind in _POIS_OF.get(doing, "").split() for doing in ACTIVITIES] for kind in POI_CATEGORIES], np.float32
)


def _appeal(cells: pd.DataFrame, pois: NDArray) -> NDArray:
    """The log of how much each cell draws each activity, (cells, activities): by its POIs, or else by its jobs."""
    xy = cells[["x_km", "y_km"]].to_numpy()
    population = cells.population.to_numpy()
    services = (cells.jobs * cells.get("service_share", 1)).to_numpy()  # a stored run of 0.1.0 has no shares
    services = services * population.sum() / max(services.sum(), 1)
    guess = np.column_stack([(population if doing == "education" else services) + 20 for doing in ACTIVITIES])
    known = cells.mapped.to_numpy() if "mapped" in cells else mapped(xy, population, pois, cells.inside.to_numpy())
    if known.any():
        suited = pois[known] @ _SUITS + 0.3
        guess[known] = suited * guess[known].sum(axis=0) / suited.sum(axis=0)
    return (APPEAL_POWER * np.log(guess)).astype(np.float32)


class CellIndex:
    """Cells, their features, the city's centre and size, and a table of the nearest cell to any point."""

    def __init__(self, cells: pd.DataFrame) -> None:
        xy = cells[["x_km", "y_km"]].to_numpy()
        population = cells.population.to_numpy()
        self.points = xy @ [1, 1j]
        self.population = population
        self.features = features(cells)
        self.density = blur(xy, population, 2.5)
        self.centre = self.points[blur(xy, cells.jobs.to_numpy() + population * 1e-6, 2).argmax()]
        self.radius = np.sqrt(np.average(np.abs(self.points - self.centre) ** 2, weights=population))
        city = np.abs(self.points - self.centre) < _CITY_KM
        self.form = UrbanForm.of(population[city], cells.area_km2.to_numpy()[city].clip(min=0.3))

        pois = self.features[:, 1 : 1 + len(POI_CATEGORIES)]
        self.appeal = _appeal(cells, pois)

        # Nobody is sent to a cell in which nobody lives or works, and which has nothing to visit.
        visitable = np.flatnonzero((population > 0) | (cells.jobs > 0) | pois.any(axis=1))
        self._corner = np.floor(xy.min(axis=0)) @ [1, 1j]
        owner = np.full((np.ptp(np.floor(xy), axis=0) + 1).astype(int) * 3, -1)
        owner[self._pixel(self.points[visitable], owner.shape)] = visitable
        self._nearest = owner[
            tuple(ndimage.distance_transform_edt(owner < 0, return_distances=False, return_indices=True))
        ]

        # A cell that the boundary cuts has a row for each side, which share its pixels by their areas.
        twin = np.arange(len(cells))
        share = np.zeros(len(cells))
        first = visitable[~pd.Series(self.points[visitable]).duplicated()]
        last = self.locate(self.points[first])[0]
        area = cells.area_km2.to_numpy()
        twin[last] = first
        share[last] = area[first] / (area[first] + area[last])
        ninth = (np.indices(owner.shape) % 3).T @ [3, 1]
        self._nearest = np.where(share[self._nearest] > (ninth.T + 0.5) / 9, twin[self._nearest], self._nearest)
        self._nearest = np.ascontiguousarray(self._nearest)

    def _pixel(self, points: NDArray, shape: tuple[int, ...]) -> tuple[NDArray, NDArray]:
        steps = (points - self._corner) * (1 / _STEP)
        return steps.real.clip(0, shape[0] - 1).astype(np.intp), steps.imag.clip(0, shape[1] - 1).astype(np.intp)

    def locate(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """The nearest cell to each point, and how many km the point lies outside it."""
        east, north = self._pixel(points, self._nearest.shape)
        cells = self._nearest.take(east * self._nearest.shape[1] + north)
        return cells, np.maximum(np.abs(points - self.points.take(cells)) - _HALF_DIAGONAL, 0)

    def conditioning(self, points: NDArray, cells: NDArray, trips: float, **days: NDArray) -> Conditioning:
        """That of days whose homes and anchors are at `points` in `cells`, both (n, 2). `days` has its other fields."""
        return Conditioning(
            **days,
            home=points[:, 0],
            anchor=points[:, 1],
            home_cell=cells[:, 0],
            anchor_cell=cells[:, 1],
            centre=np.full(len(cells), self.centre),
            radius=np.full(len(cells), self.radius),
            density=self.density[cells[:, 0]],
            trips=np.full(len(cells), trips),
        )
