"""The cells in which an area's schools and colleges are taken to be, and which one each student goes to."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.day import Activity
from worldmove_core.model.population import AGE_OF, SCHOOL_LEAVING_AGE
from worldmove_core.model.sampling import systematic
from worldmove_core.places.barriers import Barriers
from worldmove_core.places.projection import LocalProjection
from worldmove_core.sources import centres

# From each age: the students of one site, which is assumed, and the activity whose appeal places it.
STAGES = {0: (700, Activity.EDUCATION), 15: (1000, Activity.EDUCATION), SCHOOL_LEAVING_AGE: (8000, Activity.OTHER)}
STAGE_OF = np.digitize(AGE_OF, list(STAGES)) - 1  # by segment
_CANDIDATES = 4


class Schools:
    """Sites follow the POIs of education where those are known, and else the residents. Colleges follow services."""

    def __init__(self, index: CellIndex, barriers: Barriers, projection: LocalProjection, students: NDArray) -> None:
        """`students` is the share of all people who study, by segment."""
        self._index = index
        self._barriers = barriers
        counts = np.bincount(STAGE_OF, students) * index.population.sum()
        is_open = index.population > 0
        self.sites = [
            np.unique(systematic(np.exp(index.appeal[:, activity]) * is_open, int(count / size) + 1, 0.5))
            for count, (size, activity) in zip(counts, STAGES.values(), strict=True)
        ]
        lonlat = projection.to_degrees(_xy(index.points))
        known = centres.within(centres.labelled(), (*lonlat.min(axis=0), *lonlat.max(axis=0)))
        campuses = known[known.kind == "campus"]
        cells, outside = index.locate(projection.to_km(campuses[["lon", "lat"]].to_numpy()) @ [1, 1j])
        self.sites[-1] = np.union1d(self.sites[-1], cells[outside == 0])

    def choose(self, segment: NDArray, target: NDArray, aimed_at: NDArray) -> NDArray:
        """The site nearest to each `target` point on its side of any barrier, or else the cell `aimed_at`."""
        chosen = aimed_at.copy()
        for stage, sites in enumerate(self.sites):
            rows = np.flatnonzero(STAGE_OF[segment] == stage)
            ranks = range(1, min(_CANDIDATES, len(sites)) + 1)
            km, near = KDTree(_xy(self._index.points[sites])).query(_xy(target[rows]), list(ranks))
            detour_km, openness = self._barriers.between(aimed_at[rows, None], sites[near])
            cost = np.where(openness < 1, np.inf, km + detour_km)
            best = np.arange(len(rows)), cost.argmin(axis=1)
            site, is_open = sites[near[best]], np.isfinite(cost[best])
            chosen[rows[is_open]] = site[is_open]
        return chosen


def _xy(points: NDArray) -> NDArray:
    return np.column_stack([points.real, points.imag])
