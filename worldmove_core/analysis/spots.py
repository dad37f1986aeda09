"""A fixed point within its cell for each person's place, so that people do not all stand at cell centres."""

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.model.sampling import chance
from worldmove_core.places import land
from worldmove_core.places.patch import Patch
from worldmove_core.run.folder import Run

SIDE = 8  # a cell is judged at SIDE by SIDE points
_SQUARE_REACH, _HEXAGON_REACH = 0.48, 0.27  # km each way that are sure to lie inside a cell


class Spots:
    """Points on dry land, and on their cell's side of the boundary, where the cell allows."""

    def __init__(self, run: Run) -> None:
        self.projection = run.projection
        self.centres = run.cells[["x_km", "y_km"]].to_numpy()
        self.reach = _HEXAGON_REACH if run.info["grid"] == "h3" else _SQUARE_REACH
        self.offsets = ((np.indices((SIDE, SIDE)).reshape(2, -1).T + 0.5) * 2 / SIDE - 1) * self.reach
        lonlat = self.projection.to_degrees((self.centres[:, None] + self.offsets).reshape(-1, 2))
        patch = Patch.around((*lonlat.min(axis=0), *lonlat.max(axis=0)), margin_km=1)
        column, row = (np.array(~patch.transform @ tuple(lonlat.T)) * land.SUBPIXELS).astype(int)
        own_side = shapely.contains_xy(run.boundary.shape, lonlat) == run.cells.inside.to_numpy().repeat(SIDE**2)
        merit = (2 * land.mask(patch)[row, column] + own_side).reshape(-1, SIDE**2)
        self.best = np.argsort(-merit.astype(int), axis=1, kind="stable")
        self.choices = (merit == merit.max(axis=1, keepdims=True)).sum(axis=1)

    def locate(self, person: NDArray, cell: NDArray, activity: NDArray) -> NDArray:
        """Longitude and latitude, (n, 2), continuous across the antimeridian. The same three give the same point."""
        pick, east, north = (chance(person, cell, activity, np.full(len(cell), salt)) for salt in range(3))
        offset = self.offsets[self.best[cell, (pick * self.choices[cell]).astype(int)]]
        return self.projection.to_degrees(
            self.centres[cell] + offset + (np.column_stack([east, north]) - 0.5) * self.reach * 2 / SIDE
        )
