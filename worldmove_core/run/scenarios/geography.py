"""A run's cells as a scenario sees them: which one a point means, which a zone closes, and where a visit can move."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.locations import BARRED
from worldmove_core.model.sampling import chance
from worldmove_core.places.barriers import Barriers, on_land
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.projection import KM_PER_DEGREE, wrap
from worldmove_core.run.folder import Run
from worldmove_core.run.scenarios.changes import Site

_CELL_REACH_KM = 0.75  # from a cell's centre, a little past its corners
_SHORE = 0.003 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])  # degrees; the coast is only so exact
# A moved visit chooses among these, as multiples of its former distance.
_RING = np.exp(2j * np.pi * np.arange(18) / 18) * np.tile([1, 0.75, 1.25], 6)


def cell_at(run: Run, site: Site, kind: str) -> int:
    """The cell that holds a point on land, on the point's own side of the boundary."""
    lonlat = np.array([[float(wrap(site.lon, run.projection.lon)), site.lat]])
    is_inside = shapely.contains_xy(run.boundary.shape, *lonlat[0])
    km = np.linalg.norm(run.cells[["x_km", "y_km"]].to_numpy() - run.projection.to_km(lonlat), axis=1)
    cell = int((km + 1e-3 * (run.cells.inside.to_numpy() != is_inside)).argmin())
    hint = "" if km[cell] < 100 else " Give longitude, then latitude."
    if not on_land(lonlat + _SHORE).any():
        raise InputError(f"The new {kind} at {site} would lie in the sea or a lake. Choose a point on land.{hint}")
    if not km[cell] < _CELL_REACH_KM:
        raise InputError(
            f"The new {kind} at {site} would lie outside {run.name} and its surroundings, {km[cell]:,.0f} km from "
            f"their nearest cell.{hint or ' Draw an area that holds the point.'}"
        )
    return cell


def _closures(cells: pd.DataFrame) -> NDArray:
    return cells.closed.to_numpy() if "closed" in cells else np.zeros(len(cells), np.int64)


def with_closure(run: Run, cells: pd.DataFrame, zone: Boundary) -> pd.DataFrame:
    """The cells with a new bit of `closed` set for those whose centres lie in a zone."""
    lon = wrap(cells.lon.to_numpy(), zone.shape.centroid.x)
    held = shapely.contains_xy(zone.shape, lon, cells.lat.to_numpy())
    if not held.any():
        degrees = shapely.distance(shapely.envelope(zone.shape), shapely.multipoints(np.c_[lon, cells.lat]))
        if degrees > _CELL_REACH_KM / KM_PER_DEGREE / np.cos(np.radians(zone.shape.centroid.y)):
            near = zone.name.removeprefix("Area near ")
            raise InputError(f"The zone to close misses {run.name}: it lies near {near}.")
        raise InputError("The zone to close holds the centre of no cell. Cells are 1 km wide, so draw a larger one.")
    if held.all():
        raise InputError(f"The zone to close holds all of {run.name} and its surroundings, so nobody is a visitor.")
    earlier = _closures(cells)
    return cells.assign(closed=earlier | held << int(earlier.max()).bit_length())


class Geography:
    """The cells after a scenario's changes."""

    def __init__(self, cells: pd.DataFrame, barriers: Barriers) -> None:
        self.index = CellIndex(cells)
        self._barriers = barriers
        self._closed = _closures(cells)

    def km(self, one: NDArray, other: NDArray) -> NDArray:
        """Between the centres of cells."""
        return np.abs(self.index.points[one] - self.index.points[other])

    def is_barred(self, home: NDArray, cell: NDArray) -> NDArray:
        """Whether cells lie in a closed zone that some homes do not."""
        return self._closed[cell] & ~self._closed[home] != 0

    def move(self, keys: tuple[NDArray, ...], home: NDArray, base: NDArray, km: NDArray, activity: NDArray) -> NDArray:
        """An open cell about so many km from each `base`, drawn by its appeal; or the base itself, if none is.

        Equal `keys` give equal draws, so that someone who kept returning to a place returns to its successor.
        """
        turn = np.exp(2j * np.pi * chance(*keys))
        cells, outside = self.index.locate(self.index.points[base, None] + (km * turn)[:, None] * _RING)
        detour_km, openness = self._barriers.between(base[:, None], cells)
        options = np.tile(np.arange(len(_RING)), len(base))
        uniform = chance(*(key.repeat(len(_RING)) for key in keys), options).reshape(cells.shape)
        cost = (
            10 * outside + detour_km - self.index.appeal[cells, activity[:, None]] + np.log(1e-12 - np.log1p(-uniform))
        )
        cost += 2 * BARRED * ((openness < 1) | self.is_barred(home[:, None], cells))
        best = np.arange(len(base)), cost.argmin(axis=1)
        return np.where((cost[best] > BARRED) | (km == 0), base, cells[best])
