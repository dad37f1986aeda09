"""A day as the diffusion model sees it.

An itinerary lists a day's stays by place: "HWAH" is home, work or school, errand A, home. Given one, the model
generates a vector that holds, for each of the 48 slots, which stay is in force, and for each errand its place: the
trip that first reaches it, its location embedding and its activity. A place is generated once however many slots it
fills, so nobody flickers between neighbouring cells.
"""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

SLOTS = 48
EMBEDDING = 8
PLACES = "HWABCDE"
HOME, ANCHOR, FIRST_ERRAND = 0, 1, 2
MAX_STAYS = 10
MAX_ERRANDS = len(PLACES) - FIRST_ERRAND
ACTIVITIES = ("home", "work", "education", "shop", "leisure", "other")
ERRAND_ACTIVITIES = 3  # the last of ACTIVITIES

# An errand's channels.
LENGTH, HEADING, EMBEDDED, PURPOSE = 0, slice(1, 3), slice(3, 3 + EMBEDDING), slice(3 + EMBEDDING, None)
ERRAND_WIDTH = 3 + EMBEDDING + ERRAND_ACTIVITIES
WIDTH = SLOTS + MAX_ERRANDS * ERRAND_WIDTH
CONDITIONS = MAX_STAYS * len(PLACES) + 4 + 7 + 2 * EMBEDDING + 7
_ROOMY_KM = 8  # a city with a larger radius no longer hems in errands
_SHORT_KM = 0.15  # lengths are logarithmic above this


class Role(IntEnum):
    """What the anchor, "W", is."""

    NONE = 0
    WORKER = 1
    STUDENT = 2
    NEW_STUDENT = 3  # has no school yet: the day's one errand is the school


def tokens_of(itineraries: list[str]) -> NDArray:
    """Each stay's position in `PLACES`, padded with -1: (n, MAX_STAYS)."""
    rows = [[PLACES.find(letter) for letter in itinerary.ljust(MAX_STAYS)] for itinerary in itineraries]
    return np.array(rows, np.int8).reshape(-1, MAX_STAYS)


def squash(km: NDArray) -> NDArray:
    """A length as a number of about unit spread."""
    return (np.log(km + _SHORT_KM) - 0.7) / 1.2


def unsquash(value: NDArray) -> NDArray:
    """The inverse of `squash`, in km."""
    return np.maximum(np.exp(value * 1.2 + 0.7) - _SHORT_KM, 0)


def unit(offset: NDArray) -> NDArray:
    """The direction of complex offsets; east where there is none."""
    return (offset + 1e-9) / np.abs(offset + 1e-9)


@dataclass(frozen=True)
class Setting:
    """All that is known of some days before they are generated. Points are complex: km east + 1j * km north."""

    tokens: NDArray  # (n, MAX_STAYS)
    role: NDArray
    weekday: NDArray  # 0 is a Monday
    home: NDArray
    anchor: NDArray  # the home where the day has no anchor
    home_cell: NDArray
    anchor_cell: NDArray
    centre: NDArray  # where the city's jobs are densest
    radius: NDArray  # km, of the city's population around the centre
    density: NDArray  # people a km2 around the home
    trips: NDArray  # the mobility level's trips a traveller

    def take(self, rows: NDArray) -> Self:
        """Some of the days."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def axis(self) -> NDArray:
        """Headings are measured from this direction: to the anchor, or else to the centre."""
        return unit(np.where(np.abs(self.anchor - self.home) > 0.3, self.anchor, self.centre) - self.home)

    @property
    def errands(self) -> NDArray:
        """Which errands each day has, (n, MAX_ERRANDS)."""
        return self.tokens.max(axis=1, keepdims=True) >= FIRST_ERRAND + np.arange(MAX_ERRANDS)

    @property
    def used(self) -> NDArray:
        """Which channels each day has, (n, WIDTH)."""
        return np.hstack([np.ones((len(self.role), SLOTS), bool), self.errands.repeat(ERRAND_WIDTH, axis=1)])

    def departure_of(self, errand: int) -> NDArray:
        """The place from which each day first sets out for an errand."""
        first = (self.tokens == FIRST_ERRAND + errand).argmax(axis=1)
        return self.tokens[np.arange(len(first)), np.maximum(first - 1, 0)]

    def conditions(self, embeddings: NDArray) -> NDArray:
        """The denoiser's conditions, (n, CONDITIONS), given the embedding of every cell. The last one is sideways."""
        anchored = np.isin(self.role, (Role.WORKER, Role.STUDENT))
        inward = unit(self.centre - self.home) / self.axis
        columns = [
            (self.tokens[..., None] == np.arange(len(PLACES), dtype=np.int8)).reshape(len(self.role), -1),
            self.role[:, None] == np.arange(len(Role)),
            self.weekday[:, None] == np.arange(7),
            embeddings[self.home_cell],
            embeddings[self.anchor_cell] * anchored[:, None],
            squash(np.abs(self.anchor - self.home)) * anchored,
            squash(np.abs(self.centre - self.home)) - 1,
            squash(np.minimum(self.radius, _ROOMY_KM)) - 1,
            np.log(self.density + 50) - 8,
            self.trips - 3,
            inward.real,
            inward.imag,
        ]
        return np.concatenate([column.reshape(len(self.role), -1) for column in columns], axis=1, dtype=np.float32)


def encode(setting: Setting, starts: NDArray, points: NDArray, embedded: NDArray, purposes: NDArray) -> NDArray:
    """Days as vectors, (n, WIDTH).

    `starts` is each stay's first slot, (n, MAX_STAYS), padded with 48. Errands have `points`, (n, MAX_ERRANDS);
    embeddings, (n, MAX_ERRANDS, EMBEDDING); and `purposes` from 0 to 2, (n, MAX_ERRANDS).
    """
    n = len(starts)
    stay = (starts[:, 1:, None] <= np.arange(SLOTS)).sum(axis=1) - _middle(setting.tokens)
    places = np.column_stack([setting.home, setting.anchor, points])
    trips = points - np.column_stack([places[np.arange(n), setting.departure_of(k)] for k in range(MAX_ERRANDS)])
    heading = unit(trips) / setting.axis[:, None]
    channels = [squash(np.abs(trips)), heading.real * 1.4, heading.imag * 1.4, embedded]
    errands = np.dstack([*channels, 2 * np.eye(ERRAND_ACTIVITIES)[purposes] - 2 / 3])
    return (np.hstack([stay, errands.reshape(n, -1)]) * setting.used).astype(np.float32)


def _middle(tokens: NDArray) -> NDArray:
    return ((tokens >= 0).sum(axis=1, keepdims=True) - 1).astype(np.float32) / 2


def starts_of(vectors: NDArray, tokens: NDArray) -> NDArray:
    """Each stay's first slot, (n, MAX_STAYS), padded with 48. Every stay gets at least one slot."""
    n, position = len(tokens), np.arange(MAX_STAYS)
    stay = (vectors[:, :SLOTS] + _middle(tokens) + 0.5).clip(0, MAX_STAYS - 1).astype(np.intp)
    lengths = np.bincount((stay + np.arange(n)[:, None] * MAX_STAYS).ravel(), minlength=n * MAX_STAYS).reshape(n, -1)
    slack = np.maximum.accumulate(np.cumsum(lengths, axis=1) - lengths - position, axis=1)
    room = SLOTS - (tokens >= 0).sum(axis=1, keepdims=True)
    return np.where(tokens >= 0, np.minimum(slack, room) + position, SLOTS)


def errands_of(vectors: NDArray) -> NDArray:
    """The errands' channels, (n, MAX_ERRANDS, ERRAND_WIDTH)."""
    return vectors[:, SLOTS:].reshape(len(vectors), MAX_ERRANDS, ERRAND_WIDTH)
