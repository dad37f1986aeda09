"""All that is known of a day before it is generated, and the channels through which the denoiser sees it."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.day import ANCHOR, FIRST_SECONDARY, MAX_SECONDARIES, MAX_STAYS, PLACES, SLOTS, Role
from worldmove_core.model.population import AGES, SEXES, Status, log_density
from worldmove_core.model.rows import Rows

EMBEDDING = 8
# A stored model's weights follow this order, so a new channel goes last, where an older model gets zeros for it.
_WIDTHS = {
    "chain": MAX_STAYS * len(PLACES),
    "role": len(Role),
    "weekday": 7,
    "home_embedding": EMBEDDING,
    "anchor_embedding": EMBEDDING,
    "commute": 1,
    "way_to_centre": 1,
    "radius": 1,
    "density": 1,
    "trips": 1,
    "inward_along": 1,
    "inward_across": 1,
    "age": len(AGES),
    "sex": len(SEXES),
    "status": len(Status),
    "is_usual": 1,
    "hours": 2,
}
CHANNELS = {
    name: slice(end - _WIDTHS[name], end) for name, end in zip(_WIDTHS, accumulate(_WIDTHS.values()), strict=True)
}
CONDITIONS = sum(_WIDTHS.values())
_ROOMY_KM = 8  # a city with a larger radius no longer hems in secondary activities
_SHORT_KM = 0.15  # lengths are logarithmic above this


def log_standardised(km: NDArray) -> NDArray:
    """A length as a number of about unit spread."""
    return (np.log(km + _SHORT_KM) - 0.7) / 1.2


def km_of(value: NDArray) -> NDArray:
    """The inverse of `log_standardised`."""
    return np.maximum(np.exp(value * 1.2 + 0.7) - _SHORT_KM, 0)


def unit(offset: NDArray) -> NDArray:
    """The direction of complex offsets; east where there is none."""
    return (offset + 1e-9) / np.abs(offset + 1e-9)


def _one_hot(codes: NDArray, size: int) -> NDArray:
    """A code of -1 gives zeros."""
    return np.eye(size + 1, size, dtype=np.float32).take(codes, axis=0)


@dataclass(frozen=True)
class Conditioning(Rows):
    """One row a day. Points are complex: km east + 1j * km north.

    A usual day has no `hours`. It goes to the anchor and back, and its times become the person's usual hours.
    """

    tokens: NDArray  # (n, MAX_STAYS)
    role: NDArray
    weekday: NDArray  # of the working week
    hours: NDArray  # the slots of first reaching the anchor and of last leaving it, or zeros, (n, 2)
    segment: NDArray  # -1 if unknown
    status: NDArray  # likewise
    home: NDArray
    anchor: NDArray  # the home where the day has no anchor
    home_cell: NDArray
    anchor_cell: NDArray
    centre: NDArray  # where the city's jobs are densest
    radius: NDArray  # km, of the city's population around the centre
    density: NDArray  # people a km2 around the home
    trips: NDArray  # the region's, by each traveller

    @property
    def is_usual(self) -> NDArray:
        """Which days are usual ones."""
        return (self.role != Role.FREE) & (self.hours[:, 1] == 0)

    @property
    def axis(self) -> NDArray:
        """Headings are measured from this direction: to the anchor, or else to the centre."""
        return unit(np.where(np.abs(self.anchor - self.home) > 0.3, self.anchor, self.centre) - self.home)

    @property
    def secondaries(self) -> NDArray:
        """Which secondary places each day has, (n, MAX_SECONDARIES)."""
        return self.tokens.max(axis=1, keepdims=True) >= FIRST_SECONDARY + np.arange(MAX_SECONDARIES)

    def departure_of(self, secondary: int) -> NDArray:
        """The place from which each day first sets out for a secondary one."""
        first = (self.tokens == FIRST_SECONDARY + secondary).argmax(axis=1)
        return self.tokens[np.arange(len(first)), np.maximum(first - 1, 0)]

    def channels(self, embeddings: NDArray) -> NDArray:
        """The denoiser's conditions, (n, CONDITIONS), given the embedding of every cell."""
        anchored = (self.tokens == ANCHOR).any(axis=1)
        inward = unit(self.centre - self.home) / self.axis
        band, sex = np.divmod(self.segment, len(SEXES))
        values = {
            "chain": _one_hot(self.tokens, len(PLACES)),
            "role": _one_hot(self.role, len(Role)),
            "weekday": _one_hot(self.weekday, 7),
            "home_embedding": embeddings.take(self.home_cell, axis=0),
            "anchor_embedding": embeddings.take(self.anchor_cell, axis=0) * anchored[:, None],
            "commute": log_standardised(np.abs(self.anchor - self.home)) * anchored,
            "way_to_centre": log_standardised(np.abs(self.centre - self.home)) - 1,
            "radius": log_standardised(np.minimum(self.radius, _ROOMY_KM)) - 1,
            "density": log_density(self.density),
            "trips": self.trips - 3,
            "inward_along": inward.real,
            "inward_across": inward.imag,
            "age": _one_hot(band, len(AGES)),
            "sex": _one_hot(np.where(band < 0, -1, sex), len(SEXES)),
            "status": _one_hot(self.status, len(Status)),
            "is_usual": self.is_usual,
            "hours": (self.hours - SLOTS / 2) / 6 * (self.hours[:, 1:] > 0),
        }
        return np.concatenate([values[name].reshape(len(self), -1) for name in CHANNELS], axis=1, dtype=np.float32)
