"""Scaling laws of mobility, predictability and daily motifs."""

from dataclasses import replace
from functools import cache
from itertools import islice, pairwise, permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize
from scipy.special import entr

from worldmove_core.analysis.metrics import Sample
from worldmove_core.model.diaries import Diaries

# The exponents that the WorldMove paper reports for its six cities.
PUBLISHED = {
    "jump length": (0.92, 1.39),
    "radius": (1.29, 1.71),
    "waiting time": (2.04, 2.37),
    "Zipf rank": (0.42, 0.61),
}
# Schneider et al. 2013, as one walk from home through each network, and per cent of days; second-hand, from fastmob.
MOTIFS = {
    **{"H": 10.1, "HAH": 30.8, "HAHBH": 12.7, "HABH": 9.4, "HAHBAH": 0.6, "HAHBCH": 7.3, "HABCH": 5.0, "HAHBHCH": 1.7},
    **{"HABAHCH": 0.7, "HAHBCDH": 3.0, "HABCDH": 2.3, "HAHBHCDH": 1.3, "HABHCDH": 1.0, "HAHBCDEH": 1.3},
    **{"HABCDEH": 1.3, "HAHBHCDEH": 0.72, "HABHCDEH": 0.86},
}
ZIPF_RANKS = 10
LEAST_DAYS, MOST_DAYS = 3, 7  # of a person, for exploration and predictability
_PEOPLE, _DAYS = 300, 20_000  # more would change no figure


def power_law(sample: Sample, least: float, offset: float = 0, truncated: bool = True) -> float:
    """The likeliest exponent b of (x + offset) ** -b, times exp(-x / k) if `truncated`, over x from `least` up."""
    values, weights = (part[sample[0] >= least] for part in sample)
    if len(np.unique(values)) < 5:
        return float("nan")
    x = np.geomspace(least, values.max() * (3 if truncated else 1), 400)
    means = np.average([np.log(values + offset), values * truncated], axis=1, weights=weights)

    def surprise(guess: NDArray) -> float:
        return guess @ means + np.log(np.trapezoid((x + offset) ** -guess[0] * np.exp(-guess[1] * x * truncated), x))

    return float(minimize(surprise, [1.0, 0.05], bounds=[(-3, 6), (0, 5)]).x[0])


def zipf(days: Diaries) -> float:
    """The exponent of how often people visit their k-th most visited cell."""
    visits = ~np.isnan(days.xy) & (days.xy != np.roll(days.xy, 1, axis=1))
    points = days.xy[visits]
    counts = pd.DataFrame(
        {"person": days.person[np.nonzero(visits)[0]], "x": points.real, "y": points.imag}
    ).value_counts()
    people = counts.groupby(level="person")
    shares = (counts / people.transform("sum")).groupby(people.cumcount() + 1).mean().head(ZIPF_RANKS)
    return float(-np.polyfit(np.log(shares.index), np.log(shares), 1)[0]) if len(shares) > 2 else float("nan")


def _weeks(days: Diaries) -> list[NDArray]:
    """The cells, (days, 48), of the first whole days of people who have several. Each person numbers their own."""
    days = days.take(np.flatnonzero(days.whole)[:_DAYS])
    people = (xy[:MOST_DAYS] for xy in np.split(days.xy, np.flatnonzero(np.diff(days.person)) + 1))
    return [
        np.unique(xy, return_inverse=True)[1] for xy in islice((xy for xy in people if len(xy) >= LEAST_DAYS), _PEOPLE)
    ]


def exploration(weeks: list[NDArray]) -> float:
    """The exponent with which the number of cells that a person has visited grows with the days."""
    if not weeks:
        return float("nan")
    days = np.arange(1, int(np.median([len(week) for week in weeks])) + 1)
    visited = [[len(np.unique(week[:day])) for day in days] for week in weeks if len(week) >= len(days)]
    return float(np.polyfit(np.log(days), np.log(np.mean(visited, axis=0)), 1)[0])


def _bound(cells: NDArray) -> float:
    """Fano's bound on guessing the next of some cells, from the Lempel-Ziv estimate of their entropy."""
    text = "".join(map(chr, cells))
    length = 0
    total = 0
    for at in range(len(text)):
        length = max(length - 1, 0)  # of the longest run from here that has been seen before
        while at + length < len(text) and text.find(text[at : at + length + 1], 0, at) >= 0:
            length += 1
        total += length + 1
    nats = len(text) * np.log(len(text)) / total
    others = len(set(text)) - 1
    if not others or nats >= np.log(others + 1):
        return 1 / (others + 1)
    return brentq(lambda p: entr(p) + entr(1 - p) + (1 - p) * np.log(others) - nats, 1 / (others + 1), 1)


def predictability(weeks: list[NDArray]) -> float:
    """The mean share of hours in which a person's cell could at best be guessed (Song et al. 2010)."""
    return float(np.mean([_bound(week[:, ::2].ravel()) for week in weeks])) if weeks else float("nan")


def exponents(days: Diaries, values: dict[str, Sample]) -> dict[str, float]:
    """Each of `PUBLISHED` and the measures of routine, given the days' `samples`; NaN where the days are too few."""
    weeks = _weeks(days)
    some = days.take(np.arange(min(len(days), _DAYS)))
    hours, weights = values["duration"]
    ends = hours < 24
    waits = hours[ends], weights[ends]
    return {
        "jump length": power_law(values["jump length"], 0.9, offset=1.5),
        "radius": power_law(values["radius"], 0.3, offset=1.5),
        "waiting time": power_law(waits, 0.5, truncated=False),
        "Zipf rank": zipf(days),
        "Zipf rank in a day": zipf(replace(some, person=np.arange(len(some)))),
        "exploration": exploration(weeks),
        "predictability": predictability(weeks),
    }


@cache
def _networks() -> dict[frozenset[tuple[int, int]], str]:
    """Every numbering of each motif's places."""
    networks = {}
    for walk in MOTIFS:
        for order in permutations(set(walk)):
            networks[frozenset(pairwise(map(order.index, walk)))] = walk
    return networks


def motif_of(walk: list[complex]) -> str:
    """The motif whose network of trips is the same as a walk's, or "other"."""
    places = list(dict.fromkeys(walk))
    return _networks().get(frozenset((a, b) for a, b in pairwise(map(places.index, walk)) if a != b), "other")


def motifs(days: Diaries) -> pd.Series:
    """The share of whole days in each motif. A day is closed by returning to where it began."""
    days = days.take(np.flatnonzero(days.whole)[:_DAYS])
    changed = np.diff(days.xy, axis=1, prepend=np.inf) != 0
    points = days.xy[changed].tolist()
    ends = np.cumsum(changed.sum(axis=1)).tolist()
    names = [motif_of([*points[first:end], points[first]]) for first, end in pairwise([0, *ends])]
    return (pd.Series(days.weight).groupby(names).sum() / days.weight.sum()).reindex([*MOTIFS, "other"], fill_value=0)
