"""Where a user's file ends, as against where it has nothing to count."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.places.barriers import on_land
from worldmove_core.places.grid import Grid

SETTLED = 20  # people in a blank cell of land, for the cells beside it to count as cut by the file's edge
_NEIGHBOUR_KM = 1.5


def left_out(cover: NDArray, grid: Grid, people: NDArray, gap_km: float = 0, margin_km: float = 0) -> NDArray:
    """The share of each cell about which a file is silent, given the share that its shapes or pixels `cover`.

    A blank counts if it reaches `gap_km` from any data, and then up to `margin_km` from the data. Narrower blanks
    are empty land, and slivers along a coast or between two drawings of one outline are nothing.
    """
    if (blank := cover < 1e-3).all():
        return np.ones(len(cover))
    km = KDTree(grid.xy[~blank]).query(grid.xy)[0]
    if not (wide := blank & (km >= gap_km)).any():
        return np.zeros(len(cover))
    is_land = on_land(grid.projection.to_degrees(grid.xy))
    settled = wide & is_land & (people >= SETTLED)
    wide = wide & (is_land | (km > _NEIGHBOUR_KM))
    near = KDTree(grid.xy[settled]).query(grid.xy, distance_upper_bound=gap_km + _NEIGHBOUR_KM)[0] < np.inf
    return (1 - cover).clip(0, 1) * (wide | near) * (km >= margin_km)
