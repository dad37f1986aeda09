"""Minimum-distance decoding: from a generated trip and embedding to a cell (WorldMove, equation 6)."""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model import day
from worldmove_core.model.landscape import Landscape

REACH = 0.35  # how far a place may move to match its embedding, as a share of the way to the nearest known place
EMBEDDING_WEIGHT = 0.5
_RING = np.exp(2j * np.pi * np.arange(6) / 6)
_SHORTLIST = np.r_[0, 0.5 * _RING, _RING * np.exp(1j * np.pi / 6)]
_TURNS = np.exp(1j * np.radians([0, 30, -30, 65, -65, 110, -110, 180]))


def aim(landscape: Landscape, origin: NDArray, axis: NDArray, errand: NDArray) -> NDArray:
    """Where generated trips, (n, ERRAND_WIDTH), end.

    A trip into the sea or out of the area is turned, not shortened, so that visits do not pile up along the edge.
    """
    trip = day.unsquash(errand[:, day.LENGTH]) * day.unit(errand[:, day.HEADING] @ [1, 1j]) * axis
    target = origin + trip
    lost = np.flatnonzero(landscape.locate(target)[1] > 0)
    # Turning left or right first, by the trip's own sign, keeps the choice free of handedness.
    turns = np.where(errand[lost, day.HEADING.stop - 1, None] > 0, _TURNS, _TURNS.conj())
    options = origin[lost, None] + trip[lost, None] * turns
    target[lost] = options[np.arange(len(lost)), landscape.locate(options)[1].argmin(axis=1)]
    return target


def match(
    landscape: Landscape,
    embeddings: NDArray,
    target: NDArray,
    known: NDArray,
    errand: NDArray,
    activity: NDArray,
    rng: np.random.Generator,
) -> tuple[NDArray, NDArray]:
    """The point and cell, near each target, at the least joint distance in position and embedding.

    `known` holds the places that the trip relates to, (n, k): the nearer one is, the less the target may move.
    """
    reach = REACH * np.abs(known - target[:, None]).min(axis=1, keepdims=True)
    options = target[:, None] + reach * _SHORTLIST
    cells, outside = landscape.locate(options)
    gap = embeddings[cells] - errand[:, None, day.EMBEDDED]
    cost = np.abs(_SHORTLIST) ** 2 + EMBEDDING_WEIGHT * np.einsum("nke,nke->nk", gap, gap) + 10 * outside
    if landscape.appeal is not None:
        # Gumbel noise turns the least cost into a draw in proportion to the POIs that suit the activity.
        cost = cost - landscape.appeal[cells, activity[:, None]] - rng.gumbel(size=cost.shape)
    best = np.arange(len(target)), cost.argmin(axis=1)
    return np.where(outside[best] > 0, landscape.points[cells[best]], options[best]), cells[best]
