"""How days repeat: each choice has a personal effect, and a daily one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from worldmove_core.model.agents import Agents
from worldmove_core.model.population import Status
from worldmove_core.model.sampling import correlated

# Censuses, and so the flows, put home workers' jobs in their own cell. This probit halves the trips to such jobs, which
# brings their share of commutes near to the surveys'.
HOME_WORKING = 1.3


@dataclass(frozen=True)
class Repetition:
    """The share of the variance of each daily choice that is the person's own."""

    work: float  # going to it
    study: float
    outing: float
    chain: float  # its length, and the times of its secondary activities
    work_hours: float
    study_hours: float
    mode: float
    weekend: float  # the correlation of a person's effects on working at weekends and on weekdays


class UsualHours:
    """Some people's usual start and end, (n, 2) slots, about which their days vary.

    A day moves a person among the others of their `group` in order of their hours (a Gaussian copula), so that each
    single day has the same spread of hours as the usual ones.
    """

    def __init__(self, hours: NDArray, group: NDArray, rng: np.random.Generator) -> None:
        size = np.bincount(group)
        self._usual = hours
        self._first = (np.cumsum(size) - size)[group, None]
        self._size = size[group, None]
        order = np.argsort(100.0 * group[:, None] + hours + rng.uniform(0, 0.01, (len(hours), 1)), axis=0)
        self._sorted = np.take_along_axis(hours, order, axis=0)
        self._scores = ndtri((np.argsort(order, axis=0) - self._first + 0.5) / self._size)

    def on_a_day(self, correlation: NDArray, reach: NDArray, rng: np.random.Generator) -> NDArray:
        """A day's hours. Each person has a `correlation` between two days, and strays by at most `reach` slots."""
        share = correlation[:, None]
        scores = share**0.5 * self._scores + (1 - share) ** 0.5 * rng.standard_normal(share.shape)
        rank = np.minimum(ndtr(scores) * self._size, self._size - 1).astype(np.intp)
        drawn = np.take_along_axis(self._sorted, self._first + rank, axis=0)
        leeway = reach[:, None]
        return drawn.clip(self._usual - leeway, self._usual + leeway)


class PersonalEffects:
    """Standard normal effects of some people, and each day's draws about them."""

    def __init__(
        self, repetition: Repetition, agents: Agents, home_working: float, channels: int, rng: np.random.Generator
    ) -> None:
        is_student = agents.status == Status.STUDENT
        workers = np.flatnonzero(agents.status == Status.EMPLOYED)
        self._repetition = repetition
        self._is_student = is_student
        self._rng = rng
        self._weekday, other, self._outing, self._chain = rng.standard_normal((4, len(is_student)), np.float32)
        # The workers' effects are dealt out again, so that those on which they seldom go fall to home workers.
        is_local = agents.cells[workers, 0] == agents.cells[workers, 1]
        ranked = workers[np.argsort(self._weekday[workers] + home_working * is_local)]
        self._weekday[ranked] = np.sort(self._weekday[workers])
        self._weekend = repetition.weekend * self._weekday + (1 - repetition.weekend**2) ** 0.5 * other
        self._timing = rng.standard_normal((len(is_student), channels), np.float32)

    def attending(self, is_weekend: bool) -> NDArray:
        """Draws for going to work or school."""
        personal = self._weekend if is_weekend else self._weekday
        shares = self._repetition
        return correlated(personal, np.where(self._is_student, shares.study, shares.work), self._rng)

    def outing(self) -> NDArray:
        """Draws for going out otherwise."""
        return correlated(self._outing, self._repetition.outing, self._rng)

    def chain(self, who: NDArray) -> NDArray:
        """Draws for the length of some people's chains."""
        return correlated(self._chain[who], self._repetition.chain, self._rng)

    def timing(self, who: NDArray) -> NDArray:
        """The denoiser's noise for the timing of some people's days."""
        return correlated(self._timing.take(who, axis=0), self._repetition.chain, self._rng)
