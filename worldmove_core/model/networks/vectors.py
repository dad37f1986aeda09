"""A day as the vector that the denoiser generates, given its activity chain.

It holds the day's `Timing`, and then for each secondary place the trip that first reaches it, its location embedding
and its activity. A place is generated once however many slots it fills, so nobody flickers between neighbouring cells.
"""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.day import MAX_SECONDARIES, Activity
from worldmove_core.model.networks.conditioning import EMBEDDING, Conditioning, log_standardised, unit
from worldmove_core.model.networks.timing import Timing

PURPOSES = len(Activity) - Activity.SHOP
# A secondary place's channels.
LENGTH = 0
ALONG = 1
ACROSS = 2
EMBEDDED = slice(3, 3 + EMBEDDING)
PURPOSE = slice(3 + EMBEDDING, None)
PLACE_WIDTH = 3 + EMBEDDING + PURPOSES
PLACES_WIDTH = MAX_SECONDARIES * PLACE_WIDTH


def used_by(timing: Timing, days: Conditioning) -> NDArray:
    """Which channels each day has, (n, channels)."""
    return np.hstack([timing.used(days), days.secondaries.repeat(PLACE_WIDTH, axis=1)])


def encode(
    timing: Timing, days: Conditioning, starts: NDArray, points: NDArray, embedded: NDArray, activities: NDArray
) -> NDArray:
    """Days as vectors, (n, channels).

    `starts` is each stay's first slot, (n, MAX_STAYS), padded with 48. Secondary places have `points` and `activities`,
    (n, MAX_SECONDARIES), and embeddings, (n, MAX_SECONDARIES, EMBEDDING).
    """
    n = len(starts)
    places = np.column_stack([days.home, days.anchor, points])
    departures = np.column_stack([days.departure_of(k) for k in range(MAX_SECONDARIES)])
    trips = points - np.take_along_axis(places, departures, axis=1)
    heading = unit(trips) / days.axis[:, None]
    channels = [log_standardised(np.abs(trips)), heading.real * 1.4, heading.imag * 1.4, embedded]
    secondaries = np.dstack([*channels, 2 * np.eye(PURPOSES)[activities - Activity.SHOP] - 2 / 3])
    return (
        np.hstack([timing.encode(days, starts), secondaries.reshape(n, PLACES_WIDTH)]) * used_by(timing, days)
    ).astype(np.float32)


def decode(timing: Timing, days: Conditioning, vectors: NDArray) -> tuple[NDArray, NDArray]:
    """Each stay's first slot, (n, MAX_STAYS), and the secondary places' channels, (n, MAX_SECONDARIES, PLACE_WIDTH)."""
    places = vectors[:, timing.width :].reshape(len(vectors), MAX_SECONDARIES, PLACE_WIDTH)
    return timing.decode(days, vectors[:, : timing.width]), places


def activities_of(places: NDArray) -> NDArray:
    """The activity at secondary places, (..., PLACE_WIDTH)."""
    return Activity.SHOP + places[..., PURPOSE].argmax(axis=-1)
