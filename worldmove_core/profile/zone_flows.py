"""Carry flows between zones onto cells."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.sources.flows import ZoneFlows
from worldmove_core.sources.layers import in_km

PARCELS = 1_000_000  # about; each flow is cut into parcels that land in cells, so that no dense matrix is needed


def _members(shapes: NDArray, grid: Grid) -> sparse.csr_array:
    """The cells of each zone, (zones, cells): those whose centres it holds, or else the one that it lies in.

    Summing cells back to zones by their centres then returns the supplied flows.
    """
    shapes = in_km(shapes, grid.frame)
    zone, cell = shapely.STRtree(shapely.points(grid.xy)).query(shapes, predicate="contains")
    small = np.setdiff1d(np.flatnonzero(~shapely.is_empty(shapes)), zone)
    found, host = shapely.STRtree(grid.shapes).query(shapely.point_on_surface(shapes[small]), predicate="intersects")
    pairs = np.r_[zone, small[found]], np.r_[cell, host]
    return sparse.csr_array((np.ones(len(pairs[0])), pairs), (len(shapes), len(grid)))


def _draw(members: sparse.csr_array, weight: NDArray, zones: NDArray, rng: np.random.Generator) -> NDArray:
    """A cell of each of some zones, by weight."""
    ladder = np.r_[0, np.cumsum(weight[members.indices] + 1e-3)]
    first, end = members.indptr[zones], members.indptr[zones + 1]
    marks = ladder[first] + rng.random(len(zones)) * (ladder[end] - ladder[first])
    return members.indices[(np.searchsorted(ladder, marks, side="right") - 1).clip(first, end - 1)]


def on_cells(flows: ZoneFlows, grid: Grid, residents: NDArray, jobs: NDArray, name: str) -> tuple[pd.DataFrame, float]:
    """`origin`, `destination` and `commuters` by cell, and the share of commuters whose zones lie in the area."""
    members, rng = _members(flows.shapes, grid), np.random.default_rng(0)
    placed = np.r_[np.diff(members.indptr) > 0, False]
    kept = placed[flows.origin] & placed[flows.destination] & (flows.commuters > 0)
    if not kept.any():
        raise InputError(f"No flow of {name} both begins and ends in the area.")
    commuters = flows.commuters[kept]
    parcels = np.ceil(commuters / commuters.sum() * PARCELS).astype(int)
    origin = _draw(members, residents, flows.origin[kept].repeat(parcels), rng)
    destination = _draw(members, jobs, flows.destination[kept].repeat(parcels), rng)
    pairs = sparse.csr_array(((commuters / parcels).repeat(parcels), (origin, destination)), (len(grid),) * 2).tocoo()
    table = pd.DataFrame(
        {"origin": pairs.row.astype(np.int32), "destination": pairs.col.astype(np.int32), "commuters": pairs.data}
    )
    return table, commuters.sum() / flows.commuters.sum()
