"""Activity chains: how often each is followed, given the hours at work or school."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.day import SLOTS, Role

# The pattern of a day is 0 if it is free, and else its role's with one of these shifts.
MORNING, FULL, LATE, NIGHT = SHIFTS = range(4)
PATTERNS = 1 + 2 * len(SHIFTS)
ROLE_OF_PATTERN = np.repeat([Role.FREE, Role.WORKER, Role.STUDENT], [1, len(SHIFTS), len(SHIFTS)])
_MORNING_ENDS, _LATE_BEGINS = 29, 22  # slots
# A day may end away from home: at a secondary place, or at work that began before or from these slots.
_NIGHT_BANDS = (34, 40)
NIGHTS = 2 + len(_NIGHT_BANDS)


def pattern_of(role: NDArray, hours: NDArray) -> NDArray:
    """The pattern of days whose anchors have some start and end, (n, 2)."""
    start, end = hours.T
    shift = np.select([end == SLOTS, start >= _LATE_BEGINS, end <= _MORNING_ENDS], [NIGHT, LATE, MORNING], FULL)
    return np.where(role == Role.FREE, 0, np.where(role == Role.WORKER, 1, 1 + len(SHIFTS)) + shift)


def night_of(at_anchor: NDArray, start: NDArray) -> NDArray:
    """The row of `returns` for stays that begin at some slots, and are open at midnight."""
    return at_anchor * (1 + np.digitize(start, _NIGHT_BANDS))


@dataclass(frozen=True)
class ChainFrequencies:
    """Frequencies over all surveys. Chains run from short to long, and begin with staying home."""

    chains: list[str]
    trips: list[float]  # reported on a day of each chain, which includes those too brief to fill a slot
    chances: list[list[list[float]]]  # by weekday or weekend, pattern and chain, among people who go out
    patterns: list[list[float]]  # the share of each shift among workers, and among students, on a weekday
    returns: list[list[float]]  # by `night_of`: the chance of getting home at each slot of the next day

    @property
    def night_share(self) -> float:
        """Of workers."""
        return self.patterns[0][NIGHT]

    def mean_trips(self, chances: NDArray, roles: NDArray) -> NDArray:
        """The trips of weekday travellers under some `chances`, (..., 2, patterns, chains), given the roles' shares."""
        mix = np.r_[1, *self.patterns] * roles[ROLE_OF_PATTERN]
        return chances[..., 0, :, :] @ self.trips @ mix / max(mix.sum(), 1e-9)

    def reweighted(self, roles: NDArray, trips: float) -> NDArray:
        """`chances`, leaning long or short so that weekday travellers make so many trips."""
        options = np.array(self.chances) * np.exp(
            np.linspace(-2, 2, 161)[:, None, None, None] * np.minimum(self.trips, 8)
        )
        options /= options.sum(axis=-1, keepdims=True).clip(min=1e-30)
        return options[np.abs(self.mean_trips(options, roles) - trips).argmin()]
