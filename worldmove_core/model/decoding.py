"""Minimum-distance decoding: from a generated trip and embedding to a cell (WorldMove, equation 6)."""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model import day
from worldmove_core.model.landscape import Landscape
from worldmove_core.places.barriers import Barriers

REACH = 0.35  # how far a place may move to match its embedding, as a share of the way to the nearest known place
EMBEDDING_WEIGHT = 0.5
_RING = np.exp(2j * np.pi * np.arange(6) / 6)
_SHORTLIST = np.r_[0, _RING]
_SWINGS = np.exp(1j * np.radians([35, -35, 70, -70, 120, -120]))  # about the origin, which keep a trip's length
_TURNS = np.exp(1j * np.radians([0, 30, -30, 65, -65, 110, -110, 180]))
DETOUR_POWER = 2  # a trip is less likely by this power of how much water lengthens it
_BARRED = 1000  # km; worse than any way out of the area


def aim(
    landscape: Landscape,
    barriers: Barriers,
    origin: NDArray,
    start: NDArray,
    axis: NDArray,
    errand: NDArray,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray]:
    """The point and cell at which generated trips, (n, ERRAND_WIDTH), end. They leave `origin`, in the `start` cells.

    A trip into the sea or out of the area is turned, not shortened, so that visits do not pile up along the edge.
    So is one that a border or a detour puts off.
    """
    trip = day.unsquash(errand[:, day.LENGTH]) * day.unit(errand[:, day.HEADING] @ [1, 1j]) * axis
    km, resolve = np.abs(trip)[:, None] + 1, rng.random((len(trip), 1))

    def obstacles(rows: NDArray | slice, targets: NDArray) -> tuple[NDArray, NDArray]:
        cells, outside = landscape.locate(targets)
        detour_km, openness = barriers.between(start[rows, None], cells)
        return cells, outside + _BARRED * (resolve[rows] > openness * (1 + detour_km / km[rows]) ** -DETOUR_POWER)

    target = origin + trip
    cell, cost = (column[:, 0] for column in obstacles(slice(None), target[:, None]))
    lost = np.flatnonzero(cost > 0)
    # Turning left or right first, by the trip's own sign, keeps the choice free of handedness.
    turns = np.where(errand[lost, day.HEADING.stop - 1, None] > 0, _TURNS, _TURNS.conj())
    options = origin[lost, None] + trip[lost, None] * turns
    cells, cost = obstacles(lost, options)
    best = np.arange(len(lost)), cost.argmin(axis=1)
    hemmed_in = cost[best] >= _BARRED
    target[lost] = np.where(hemmed_in, origin[lost], options[best])
    cell[lost] = np.where(hemmed_in, start[lost], cells[best])
    return target, cell


def match(
    landscape: Landscape,
    barriers: Barriers,
    embeddings: NDArray,
    target: NDArray,
    aimed_at: NDArray,
    known: NDArray,
    errand: NDArray,
    activity: NDArray,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray]:
    """The point and cell, near each target, at the least joint distance in position and embedding.

    `known` holds the places that the trip relates to, (n, k), its origin first: the nearer one is, the less the target
    may move. It stays on the same side of any border or water as the cell `aimed_at`.
    """
    origin, room = known[:, :1], np.abs(known - target[:, None]).min(axis=1, keepdims=True) + 1e-6
    options = np.hstack([target[:, None] + REACH * room * _SHORTLIST, origin + (target[:, None] - origin) * _SWINGS])
    cells, outside = landscape.locate(options)
    cells[:, 0] = aimed_at
    detour_km, openness = barriers.between(aimed_at[:, None], cells)
    gap = embeddings[cells] - errand[:, None, day.EMBEDDED]
    cost = (
        (np.abs(options - target[:, None]) / room) ** 2
        + EMBEDDING_WEIGHT * np.einsum("nke,nke->nk", gap, gap)
        + 10 * outside
    )
    # Gumbel noise turns the least cost into a draw in proportion to each cell's appeal for the activity.
    gumbel = -np.log(rng.standard_exponential(cost.shape, np.float32) + 1e-30)
    cost += detour_km + _BARRED * (openness < 1) - landscape.appeal[cells, activity[:, None]] - gumbel
    best = np.arange(len(target)), cost.argmin(axis=1)
    return np.where(outside[best] > 0, landscape.points[cells[best]], options[best]), cells[best]
