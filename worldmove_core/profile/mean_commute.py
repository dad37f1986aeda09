"""Bend a profile's flows to a known mean commute, by a power of each flow's length and Furness balancing."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.errors import InputError
from worldmove_core.profile import commuting
from worldmove_core.profile.build import Profile
from worldmove_core.profile.cells import km_between, mean_commute
from worldmove_core.solving import TOLERANCE, root

_GREATEST_POWER = 6
_ROUNDS = (20, 0)  # of balancing; with none, the jobs give way to a mean that they rule out


def with_mean_commute(profile: Profile, km: float) -> Profile:
    """The profile whose resident workers live so many km from work, on average. Each cell keeps its workers."""
    cells, od = profile.cells, profile.od
    present = mean_commute(cells, od)
    if np.isnan(present):
        raise InputError(f"No resident of {profile.boundary.name} has a workplace, so none can commute {km:g} km.")
    if profile.inputs["od"].standing == "supplied":
        if abs(present / km - 1) > TOLERANCE:
            raise InputError(
                f"A mean commute of {km:g} km conflicts with the supplied flows, whose own is {present:.3g} km."
            )
        return profile
    order = np.argsort(od.origin, kind="stable")
    origin, destination, commuters = (od[name].to_numpy()[order] for name in ("origin", "destination", "commuters"))
    length = km_between(cells, od)[order]
    counted = cells.inside.to_numpy()[origin].astype(float)
    workers, jobs = (np.bincount(end, commuters, len(cells)) for end in (origin, destination))
    shares = commuters / jobs[destination]
    rows = np.searchsorted(origin, np.arange(len(cells) + 1))

    def bent(power: float, rounds: int) -> NDArray:
        kernel = sparse.csr_array((shares * (length + 1) ** power, destination, rows), (len(cells),) * 2)
        push, pull = commuting.furness(kernel, workers, jobs, rounds)
        return push[origin] * kernel.data * pull[destination]

    def excess(rounds: int, power: float) -> float:
        return np.average(length, weights=bent(power, rounds) * counted) - km

    for rounds in _ROUNDS:
        expected = bent(root(partial(excess, rounds), _GREATEST_POWER, steps=12), rounds)
        flows = commuting.whole_commuters(origin, destination, expected)
        if abs((reached := mean_commute(cells, flows)) / km - 1) <= TOLERANCE / 2:
            break
    else:
        raise InputError(
            f"A mean commute of {km:g} km conflicts with where people live and work in {profile.boundary.name}, which "
            f"allows {'at least' if reached > km else 'at most'} {reached:.3g} km. It is the straight line, one way."
        )
    moved = _moved(jobs, np.bincount(flows.destination, flows.commuters, len(cells)))
    placed = profile.inputs.get("jobs", profile.inputs["od"])  # a stored run of 0.1.0 has one label for both
    if moved > TOLERANCE and placed.standing == "supplied":
        raise InputError(
            f"A mean commute of {km:g} km conflicts with the supplied jobs: {moved:.0%} of them would have to move. "
            f"The commuting model gives {present:.3g} km."
        )
    note = f"Bent from a mean of {present:.3g} km to {km:g} km" + f", which moves {moved:.0%} of jobs" * (moved > 0.01)
    return profile.with_flows(flows, profile.inputs["od"].noted(f"{note}."))


def _moved(before: NDArray, after: NDArray) -> float:
    return float((after - before).clip(min=0).sum() / before.sum())
