"""Deterministic DDIM (Song et al. 2020), forwards and backwards, on NumPy arrays or torch tensors."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

type Velocity = Callable[[Any, float, Any], Any]  # of noisy days, at an angle and under conditions
CACHED_DAYS = 1024  # a batch whose activations fit in a core's cache


def _angles(steps: int) -> list[float]:
    return [(1 - step / steps) * math.pi / 2 for step in range(steps + 1)]


def _ddim_loop(velocity: Velocity, start: Any, conditions: Any, used: Any, angles: list[float]) -> Any:
    days = start * used
    for angle, following in pairwise(angles):
        step = angle - following
        days = (math.cos(step) * days - math.sin(step) * velocity(days, angle, conditions)) * used
    return days


def ddim(velocity: Velocity, noise: Any, conditions: Any, used: Any, steps: int) -> Any:
    """From noise to days, both (n, channels), zero in channels not `used`."""
    return _ddim_loop(velocity, noise, conditions, used, _angles(steps))


def ddim_batches(velocity: Velocity, noise: Any, conditions: Any, used: Any, steps: int, size: int) -> list[Any]:
    """`ddim` on so many days at a time."""
    batches = (slice(first, first + size) for first in range(0, len(noise), size))
    return [ddim(velocity, noise[rows], conditions[rows], used[rows], steps) for rows in batches]


def invert(velocity: Velocity, days: Any, conditions: Any, used: Any, steps: int) -> Any:
    """The noise from which `ddim` would reach some days."""
    return _ddim_loop(velocity, days, conditions, used, _angles(steps)[::-1])
