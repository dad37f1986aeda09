"""Measures of days, and distances between two sets of them. Positions are complex km."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import jensenshannon

from worldmove_core.model.day import SLOTS
from worldmove_core.model.diaries import UNKNOWN, Diaries

type Sample = tuple[NDArray, NDArray]  # values and weights
BLOCK_KM = 4  # a survey has too few trips to give flows between single cells
UNITS = {"radius": "km", "jump length": "km", "daily distance": "km", "duration": "hours", "daily locations": "cells"}
_KM_EDGES: NDArray = np.r_[0.01, np.geomspace(0.45, 150, 18)]
EDGES: dict[str, NDArray] = dict.fromkeys(UNITS, _KM_EDGES) | {
    "duration": np.arange(0.75, 24, 0.5),
    "daily locations": np.arange(1.5, 12),
}
LEAST_WHOLE_DAYS = 30


def snapped(days: Diaries) -> Diaries:
    """Days at the centres of 1 km squares."""
    xy = np.floor(np.ascontiguousarray(days.xy).view(float))
    xy += 0.5
    return replace(days, xy=xy.view(complex))


def moves(days: Diaries) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """The day, slot, origin and destination of each change of position between successive known slots."""
    begins = days.activity >= 0
    begins[:, 1:] &= days.xy[:, 1:] != days.xy[:, :-1]
    row, slot = np.nonzero(begins)
    points = days.xy[row, slot]
    at = np.flatnonzero((row[1:] == row[:-1]) & (points[1:] != points[:-1]))
    return row[at], slot[at + 1], points[at], points[at + 1]


def samples(days: Diaries) -> dict[str, Sample]:
    """The values of each of `UNITS`. Durations come only from whole days."""
    row, slot, origin, destination = moves(days)
    km = np.abs(destination - origin)
    ordered = np.sort(days.xy, axis=1)
    distinct = 1 + ((ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, 1:])).sum(axis=1)
    starts = np.sort(np.r_[np.arange(len(days)) * SLOTS, row * SLOTS + slot])
    whole = days.whole[starts // SLOTS]
    return {
        "radius": (np.sqrt((np.var if days.whole.all() else np.nanvar)(days.xy, axis=1).real), days.weight),
        "jump length": (km, days.weight[row]),
        "daily distance": (np.bincount(row, km, len(days)), days.weight),
        "duration": (np.diff(starts, append=len(days) * SLOTS)[whole] / 2, days.weight[starts // SLOTS][whole]),
        "daily locations": (distinct, days.weight),
    }


def ks(a: Sample, b: Sample) -> float:
    """The largest gap between two weighted cumulative distributions."""
    _, index = np.unique(np.r_[a[0], b[0]].round(6), return_inverse=True)
    return float(np.abs(np.cumsum(np.bincount(index, np.r_[a[1] / a[1].sum(), -b[1] / b[1].sum()]))).max())


def histogram(name: str, sample: Sample) -> NDArray:
    """A measure's shares in its fixed bins."""
    edges = EDGES[name]
    return np.bincount(np.searchsorted(edges, sample[0]), sample[1], len(edges) + 1) / sample[1].sum()


def jsd(p: NDArray, q: NDArray) -> float:
    """The Jensen-Shannon divergence of two sets of shares, in bits, from 0 to 1."""
    return float(np.nan_to_num(jensenshannon(p, q, base=2)) ** 2)


def block_flows(days: Diaries) -> pd.Series:
    """Shares of trips between blocks, by the x and y of origin and destination."""
    row, _, *ends = moves(days)
    keys = [np.floor(axis / BLOCK_KM) for end in ends for axis in (end.real, end.imag)]
    return pd.Series(days.weight[row] / days.weight[row].sum()).groupby(keys).sum()


def cpc(a: NDArray, b: NDArray) -> float:
    """The common part of two sets of flows, from 0 to 1."""
    return float(2 * np.minimum(a, b).sum() / (a.sum() + b.sum()))


def rmse(a: NDArray, b: NDArray) -> float:
    """The root of the mean squared difference."""
    return float(np.sqrt(np.mean((a - b) ** 2)))


def away(days: Diaries) -> NDArray:
    """The share of people outside their home cell in each slot, among those whose position is known."""
    home = np.floor(days.home.real) + 1j * np.floor(days.home.imag) + (0.5 + 0.5j)
    known = ~np.isnan(days.xy)
    return days.weight @ (known & (days.xy != home[:, None])) / np.maximum(days.weight @ known, 1e-12)


def seen_like(generated: Diaries, real: Diaries, travellers_only: bool) -> tuple[Diaries, Diaries]:
    """Both snapped, with the generated days given the real ones' mix of weekdays and weekends and their gaps."""
    generated = snapped(generated)
    real = snapped(real)
    rng = np.random.default_rng(0)
    if travellers_only:
        generated, real = (days.take(np.unique(moves(days)[0])) for days in (generated, real))
    weekend = generated.weekday >= 5
    wanted = np.average(real.weekday >= 5, weights=real.weight)
    if weekend.any():
        have = np.average(weekend, weights=generated.weight)
        generated = replace(
            generated, weight=generated.weight * np.where(weekend, wanted / have, (1 - wanted) / (1 - have))
        )
    gaps = np.isnan(real.xy)[rng.choice(len(real), len(generated), p=real.weight / real.weight.sum())]
    return replace(
        generated, xy=np.where(gaps, np.nan, generated.xy), activity=np.where(gaps, UNKNOWN, generated.activity)
    ), real


def compare(generated: Diaries, real: Diaries) -> dict[str, float]:
    """Every score of days that have passed through `seen_like`. RMSE is in trips per thousand."""
    ours = samples(generated)
    theirs = samples(real)
    names = [name for name in UNITS if len(ours[name][0]) and len(theirs[name][0])]
    names = [name for name in names if name != "duration" or real.whole.sum() >= LEAST_WHOLE_DAYS]
    scores = {f"KS of {name}": ks(ours[name], theirs[name]) for name in names}
    scores = {"Mean KS": float(np.mean(list(scores.values()))), **scores}
    scores |= {f"JSD of {name}": jsd(histogram(name, ours[name]), histogram(name, theirs[name])) for name in names}
    if "jump length" in names:
        flows = [shares.to_numpy() for shares in block_flows(generated).align(block_flows(real), fill_value=0)]
        scores |= {f"CPC at {BLOCK_KM} km": cpc(*flows), f"RMSE at {BLOCK_KM} km": 1000 * rmse(*flows)}
    enough = (~np.isnan(real.xy)).sum(axis=0) >= min(20, len(real))
    return scores | {"Rhythm error": float(np.abs(away(generated) - away(real))[enough].max(initial=0))}
