"""Find the value of a parameter at which a figure is met."""

from collections.abc import Callable

TOLERANCE = 0.03  # of a figure that a user gives, within which a run meets it


def root(rising: Callable[[float], float], reach: float, steps: int = 30) -> float:
    """Where a rising function passes zero, within `reach` of zero; or else the end at which it comes nearest."""
    low, high = -reach, reach
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2
