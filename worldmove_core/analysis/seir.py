"""An SEIR model of groups in discrete time: its expected course, or an ensemble of chain-binomial ones."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldmove_core.analysis.findings import check_range

STATES = ("susceptible", "exposed", "infectious", "recovered")
LAST_CASES = 0.01  # people who are exposed or infectious, below which the expected outbreak has ended
LONGEST_DAYS = 36_500  # only an outbreak whose R is within a hair of 1 outlasts this
MAPPED_DAYS = 730  # also the longest course of an ensemble
MOST_MEMBERS = 1000


@dataclass(frozen=True)
class Disease:
    """The defaults are illustrative, and not those of any one disease."""

    r0: float = 2.0
    latent_days: float = 3.0
    infectious_days: float = 5.0
    home_share: float = 0.4  # of transmission, which cutting trips does not reach
    first_cases: float = 10
    trips_cut: float = 0.3
    days: int | None = None  # that the tables show; by default the whole outbreak
    ensemble: int = 40  # stochastic outbreaks
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {"r0": (0, 20), "latent_days": (0.5, 60), "infectious_days": (0.5, 60), "home_share": (0, 1)}
        ranges |= {"first_cases": (1, 10**6), "trips_cut": (0, 1), "ensemble": (0, MOST_MEMBERS), "seed": (0, 2**63)}
        for name, limits in ranges.items():
            check_range(name.replace("_", " "), getattr(self, name), *limits)
        if self.days is not None:
            check_range("days", self.days, 1, MAPPED_DAYS)


class Outbreak(NamedTuple):
    """People at the start of each day."""

    totals: NDArray  # in each state, to the end, (days + 1, 4)
    infectious: NDArray  # for at most `MAPPED_DAYS`, (days + 1, groups)
    infected: NDArray  # in the end, (groups,)


def _course(force: Any, state: NDArray, disease: Disease, take: Callable[[NDArray, Any], NDArray]) -> Iterator[NDArray]:
    """The state, (4, groups, members), changed in place from day to day. `take` draws from people at a chance."""
    steps = math.ceil(1 / min(disease.latent_days, disease.infectious_days))
    progress = [1 / steps / disease.latent_days, 1 / steps / disease.infectious_days]
    while True:
        yield state
        for _ in range(steps):
            chances = [-np.expm1(force @ state[2] / -steps), *progress]
            for stage, moving in enumerate([take(state[stage], chance) for stage, chance in enumerate(chances)]):
                state[stage] -= moving
                state[stage + 1] += moving


def expected(force: Any, people: NDArray, first: NDArray, disease: Disease) -> Outbreak:
    """An outbreak until it ends. `force` is the daily hazard to a group from one case in each, (groups, groups)."""
    totals = []
    infectious = []
    for day, state in enumerate(
        _course(force, np.array([people - first, 0 * first, first, 0 * first]), disease, np.multiply)
    ):
        totals.append(state.sum(axis=1))
        if day <= MAPPED_DAYS:
            infectious.append(state[2].copy())
        if day == LONGEST_DAYS or totals[-1][1:3].sum() <= LAST_CASES:
            break
    return Outbreak(np.array(totals), np.array(infectious), people - state[0])


def ensemble(force: Any, people: NDArray, first: NDArray, disease: Disease) -> NDArray:
    """People in each state on each day of each stochastic outbreak, (days + 1, 4, members)."""
    rng = np.random.default_rng(int(disease.seed))
    members = int(disease.ensemble)
    whole = np.ceil(people).astype(int)
    cases = np.minimum(rng.multinomial(max(round(first.sum()), 1), first / first.sum(), members).T, whole[:, None])
    totals = []
    for state in _course(force, np.array([whole[:, None] - cases, 0 * cases, cases, 0 * cases]), disease, rng.binomial):
        totals.append(state.sum(axis=1))
        if len(totals) > MAPPED_DAYS or not totals[-1][1:3].any():
            break
    return np.array(totals)
