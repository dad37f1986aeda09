"""The channels of a day's vector that say when its stays begin.

Starts are each stay's first slot, (n, MAX_STAYS), padded with 48. Those of a usual day keep their fractions, until a
country's customs have shifted them.
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.day import ANCHOR, FIRST_SECONDARY, MAX_STAYS, SLOTS, Role
from worldmove_core.model.networks.conditioning import Conditioning

_POSITION = np.arange(MAX_STAYS)
_TRIPS = MAX_STAYS - 1


class Timing(Protocol):
    """A coding of starts."""

    width: int
    class_count: int

    def classes(self, days: Conditioning) -> NDArray:
        """A number for each channel, (n, width), which those that are distributed alike share."""

    def used(self, days: Conditioning) -> NDArray:
        """Which channels each day has, (n, width)."""

    def is_settled(self, days: Conditioning) -> NDArray:
        """Which days their conditions describe in full."""

    def encode(self, days: Conditioning, starts: NDArray) -> NDArray:
        """(n, width)."""

    def decode(self, days: Conditioning, channels: NDArray) -> NDArray:
        """Starts, which give every stay at least one slot."""


def _in_order(starts: NDArray, tokens: NDArray) -> NDArray:
    slack = np.maximum.accumulate((starts - _POSITION).clip(min=0), axis=1)
    room = SLOTS - (tokens >= 0).sum(axis=1, keepdims=True)
    return np.where(tokens >= 0, np.minimum(slack, room) + _POSITION, SLOTS)


class TripTimes:
    """The time of each trip, and the log of the length of the stay before it, which places a brief stay more exactly.

    The hours at the anchor are kept as the conditions give them.
    """

    width = 2 * _TRIPS
    # Larger than the noise, so that single slots are told apart while much of it is left.
    _SLOTS_A_UNIT = 2.7
    _LENGTH_SCALE = 3
    _MIDDLE_SLOT = 26
    _MIDDLE_LENGTH = 6
    _BRIEF_SLOTS = 4
    # A time or a length; the role, with one more for a worker's usual day; each end's kind; the first trip; the last.
    _CLASSES = 2, len(Role) + 1, FIRST_SECONDARY + 1, FIRST_SECONDARY + 1, 2, 2
    class_count = math.prod(_CLASSES)

    def classes(self, days: Conditioning) -> NDArray:
        role = np.where(days.is_usual & (days.role == Role.WORKER), len(Role), days.role)[:, None]
        kind = days.tokens.clip(0, FIRST_SECONDARY)
        is_last = np.roll(days.tokens, -2, axis=1)[:, :-1] < 0
        times = np.zeros(is_last.shape, np.int16)
        for size, digit in zip(
            self._CLASSES[1:], (role, kind[:, :-1], kind[:, 1:], _POSITION[:-1] == 0, is_last), strict=True
        ):
            times = times * size + digit.astype(np.int16)
        return np.hstack([times, times + self.class_count // 2])

    def used(self, days: Conditioning) -> NDArray:
        return np.tile(days.tokens[:, 1:] >= 0, 2)

    def is_settled(self, days: Conditioning) -> NDArray:
        return (days.tokens.max(axis=1) == ANCHOR) & (days.tokens[:, 3] < 0) & ~days.is_usual

    def encode(self, days: Conditioning, starts: NDArray) -> NDArray:
        within = np.random.default_rng(0).uniform(-0.4, 0.4, (2, len(starts), _TRIPS))  # their slots
        lengths = np.log((np.diff(starts).clip(min=1) + within[1]) / self._MIDDLE_LENGTH) * self._LENGTH_SCALE
        return np.hstack([(starts[:, 1:] + within[0] - self._MIDDLE_SLOT) / self._SLOTS_A_UNIT, lengths])

    def decode(self, days: Conditioning, channels: NDArray) -> NDArray:
        times, lengths = np.ascontiguousarray(channels.T).reshape(2, _TRIPS, len(days))
        starts = np.vstack([np.zeros(len(days)), times * self._SLOTS_A_UNIT + self._MIDDLE_SLOT])
        starts = np.where(days.is_usual, starts, starts.round())
        lengths = (np.exp(lengths.clip(max=12) / self._LENGTH_SCALE) * self._MIDDLE_LENGTH).round().clip(min=1)
        is_brief = lengths <= self._BRIEF_SLOTS
        there = (days.tokens == ANCHOR) & (days.hours[:, 1:] > 0)
        arrives = there.argmax(axis=1)
        leaves = np.where(there.any(axis=1), MAX_STAYS - there[:, ::-1].argmax(axis=1), 0)
        arrival, departure = days.hours.T
        for k in range(1, MAX_STAYS):
            previous, start = starts[k - 1 : k + 1]
            np.copyto(start, previous + lengths[k - 1], where=is_brief[k - 1])
            np.copyto(start, departure, where=leaves == k)
            np.copyto(start, arrival, where=arrives == k)
        for k in range(MAX_STAYS - 2, 0, -1):
            start, following = starts[k : k + 2]
            np.copyto(start, following - lengths[k], where=(k < arrives) & is_brief[k])
            np.copyto(start, np.minimum(start, following - 1), where=k < leaves)
        return _in_order(starts.T, days.tokens)


class SlotStays:
    """Which stay is in force in each slot, as models of formats 1 and 2 have it. They know no usual hours."""

    width = SLOTS
    class_count = 1

    def classes(self, days: Conditioning) -> NDArray:
        return np.zeros((len(days), SLOTS), int)

    def used(self, days: Conditioning) -> NDArray:
        return np.ones((len(days), SLOTS), bool)

    def is_settled(self, days: Conditioning) -> NDArray:
        return np.zeros(len(days), bool)

    def encode(self, days: Conditioning, starts: NDArray) -> NDArray:
        return (starts[:, 1:, None] <= np.arange(SLOTS)).sum(axis=1) - self._middle(days)

    def decode(self, days: Conditioning, channels: NDArray) -> NDArray:
        stay = channels + self._middle(days) + 0.5
        return _in_order((stay[:, None].clip(min=0) < _POSITION[:, None]).sum(axis=2), days.tokens)

    def _middle(self, days: Conditioning) -> NDArray:
        return ((days.tokens >= 0).sum(axis=1, keepdims=True) - 1) / 2


TIMINGS: dict[int, Timing] = {TripTimes.width: TripTimes(), SlotStays.width: SlotStays()}
