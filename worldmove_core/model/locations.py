"""Choice of secondary locations: minimum-distance decoding (WorldMove, equation 6) and preferential return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.day import ACTIVITIES, FIRST_SECONDARY, MAX_SECONDARIES
from worldmove_core.model.networks import vectors
from worldmove_core.model.networks.conditioning import Conditioning, km_of, unit
from worldmove_core.places.barriers import Barriers

# These five are assumed. No diary of several days that the model learnt from has places.
REACH = 0.35  # how far a place may move to match its embedding, as a share of the way to the nearest known place
EMBEDDING_WEIGHT = 0.5
DETOUR_POWER = 2  # a trip is less likely by this power of how much water lengthens it
FAVOURITES = 8  # a person's secondary activities, each with its own noise; the k-th is drawn in proportion to 1 / k
RETURN_REACH = 0.8  # a trip that ends within this share of its length of its favourite's place goes there again
BARRED = 1000  # km; worse than any way out of the area
_SHORTLIST = np.r_[0, np.exp(2j * np.pi * np.arange(6) / 6)]
_SWINGS = np.exp(1j * np.radians([35, -35, 70, -70, 120, -120]))  # about the origin, which keep a trip's length
_TURNS = np.exp(1j * np.radians([0, 30, -30, 65, -65, 110, -110, 180]))


class PreferentialReturn:
    """The secondary activities that each person tends to repeat, and the place at which each was first done."""

    def __init__(self, people: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = rng.standard_normal((people * FAVOURITES, vectors.PLACE_WIDTH), np.float32)
        self._point = np.full(people * FAVOURITES, np.inf, complex)
        self._cell, self._activity = np.zeros((2, people * FAVOURITES), np.int32)

    def draw(self, who: NDArray) -> tuple[NDArray, NDArray]:
        """The keys of some people's favourites for a day, (n, MAX_SECONDARIES), and their standard normal noise."""
        keys = self._rng.standard_exponential((len(who), FAVOURITES)) * np.arange(1, FAVOURITES + 1)
        drawn = who[:, None] * FAVOURITES + np.argsort(keys, axis=1)[:, :MAX_SECONDARIES]
        return drawn, self._noise.take(drawn, axis=0).reshape(len(who), -1)

    def visit(self, key: NDArray, origin: NDArray, *fresh: NDArray) -> list[NDArray]:
        """The point, cell and activity of some favourites: the known place if the `fresh` one is near it."""
        point = fresh[0]
        memories = (self._point, self._cell, self._activity)
        first = np.isinf(self._point[key])
        for memory, value in zip(memories, fresh, strict=True):
            memory[key[first]] = value[first]
        again = np.abs(self._point[key] - point) <= RETURN_REACH * np.abs(point - origin)
        return [np.where(again, memory[key], value) for memory, value in zip(memories, fresh, strict=True)]


@dataclass(frozen=True)
class LocationChoice:
    """Turns generated places, (n, PLACE_WIDTH), into points and cells of an area."""

    index: CellIndex
    barriers: Barriers
    embeddings: NDArray
    rng: np.random.Generator

    def aim(self, origin: NDArray, start: NDArray, axis: NDArray, place: NDArray) -> tuple[NDArray, NDArray]:
        """The point and cell at which the trips to some places end. They leave `origin`, in the `start` cells.

        A trip into the sea or out of the area is turned, not shortened, so that visits do not pile up along the edge.
        So is one that a border or a detour puts off.
        """
        heading = unit(place[:, vectors.ALONG] + 1j * place[:, vectors.ACROSS])
        trip = km_of(place[:, vectors.LENGTH]) * heading * axis
        km = np.abs(trip)[:, None] + 1
        uniform = self.rng.random((len(trip), 1))

        def obstacles(rows: NDArray | slice, targets: NDArray) -> tuple[NDArray, NDArray]:
            cells, outside = self.index.locate(targets)
            detour_km, openness = self.barriers.between(start[rows, None], cells)
            return cells, outside + BARRED * (uniform[rows] > openness * (1 + detour_km / km[rows]) ** -DETOUR_POWER)

        target = origin + trip
        cell, cost = (column[:, 0] for column in obstacles(slice(None), target[:, None]))
        lost = np.flatnonzero(cost > 0)
        # Turning left or right first, by the trip's own sign, keeps the choice free of handedness.
        turns = np.where(place[lost, vectors.ACROSS, None] > 0, _TURNS, _TURNS.conj())
        options = origin[lost, None] + trip[lost, None] * turns
        cells, cost = obstacles(lost, options)
        best = np.arange(len(lost)), cost.argmin(axis=1)
        target[lost], cell[lost] = options[best], cells[best]
        hemmed_in = lost[cost[best] >= BARRED]
        target[hemmed_in], cell[hemmed_in] = origin[hemmed_in], start[hemmed_in]
        return target, cell

    def match(
        self, target: NDArray, aimed_at: NDArray, known: NDArray, place: NDArray, activity: NDArray
    ) -> tuple[NDArray, NDArray]:
        """The point and cell, near each target, at the least joint distance in position and embedding.

        `known` holds the points that the trip relates to, (n, k), its origin first: the nearer one is, the less the
        target may move. It stays on the same side of any border or water as the cell `aimed_at`.
        """
        origin = known[:, :1]
        target = target[:, None]
        room = np.abs(known - target).min(axis=1, keepdims=True) + 1e-6
        options = np.hstack([target + REACH * room * _SHORTLIST, origin + (target - origin) * _SWINGS])
        cells, outside = self.index.locate(options)
        cells[:, 0] = aimed_at
        detour_km, openness = self.barriers.between(aimed_at[:, None], cells)
        gap = self.embeddings.take(cells, axis=0)
        gap -= place[:, None, vectors.EMBEDDED]
        cost = (np.abs(options - target) / room) ** 2 + EMBEDDING_WEIGHT * np.einsum("nke,nke->nk", gap, gap)
        appeal = self.index.appeal.take(cells * len(ACTIVITIES) + activity[:, None])
        # Gumbel noise turns the least cost into a draw in proportion to each cell's appeal for the activity.
        gumbel = -np.log(self.rng.standard_exponential(cost.shape, np.float32) + 1e-30)
        cost += 10 * outside + detour_km + BARRED * (openness < 1) - appeal - gumbel
        best = np.arange(len(target)), cost.argmin(axis=1)
        point, cell, is_outside = options[best], cells[best], outside[best] > 0
        return np.where(is_outside, self.index.points[cell], point), cell

    def locate(
        self, days: Conditioning, places: NDArray, memory: PreferentialReturn, favourites: NDArray
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The point and cell of each of some days' `PLACES`, (n, 7), and the activity at the secondary ones."""
        shape = (len(days), FIRST_SECONDARY + MAX_SECONDARIES)
        axis = days.axis
        has = days.secondaries
        points, cells, activity = (np.zeros(shape, kind) for kind in (complex, np.int32, np.int8))
        points[:, :FIRST_SECONDARY] = np.column_stack([days.home, days.anchor])
        cells[:, :FIRST_SECONDARY] = np.column_stack([days.home_cell, days.anchor_cell])
        for k in range(MAX_SECONDARIES):
            rows = np.flatnonzero(has[:, k])
            departure = (rows, days.departure_of(k)[rows])
            place = places[rows, k]
            origin = points[departure]
            purpose = vectors.activities_of(place)
            known = np.column_stack([origin, points[rows, :FIRST_SECONDARY]])
            fresh = self.match(*self.aim(origin, cells[departure], axis[rows], place), known, place, purpose)
            at = (rows, FIRST_SECONDARY + k)
            points[at], cells[at], activity[at] = memory.visit(favourites[rows, k], origin, *fresh, purpose)
        return points, cells, activity
