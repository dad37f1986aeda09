"""Who works where: a doubly constrained gravity model, over distances that count water and borders."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy import sparse

from worldmove_core import perceptron
from worldmove_core.environment import ASSETS
from worldmove_core.profile.jobs import Jobs
from worldmove_core.profile.land_use import LandUse, blur
from worldmove_core.sources.estimate import density_at

PATH = ASSETS / "models" / "commuting.safetensors"
# Deterrence is exp(-a log(km) - b km - c km squared). These are a, b and c, which the fitted weights scale.
TYPICAL_DECAY = (1.3, 0.03, 5e-4)
CELL_KM2 = 0.13  # added to a squared distance, since homes and jobs are not at the centres of their cells
ACCESS_KM = 0.3  # what every trip costs besides its length
REGION_KM = 15  # the blur of the density that slows a region's cars
ROUNDS, EXACT_ROUNDS = 8, 60  # of Furness balancing: for modelled jobs, and for a user's counts
NEAR_PAIRS = 300_000  # the nearest destinations are computed exactly; a town of 550 cells is exact throughout
LEAST_NEAR = 24
FAR_PAIRS = 600_000  # about; the rest are sampled, so that time grows only as the number of cells
FAR_DRAWS = (6, 400)  # for an origin, by the root of its workers


@cache
def bundled_weights() -> perceptron.Weights:
    """The fitted weights of the jobs' network and of the gravity parameters."""
    return load_file(PATH)


def traits(land_use: LandUse, jobs: Jobs) -> tuple[NDArray, NDArray]:
    """What the gravity parameters depend on: traits of origins, (n, 3), and of destinations, (n, 2).

    Where people drive, commutes lengthen as the region thins out; on foot they do not. Centres draw from afar.
    """
    regional = np.log(density_at(land_use.lonlat, REGION_KM) + 20) - 8.5
    near, wide, widest = (blur(land_use.xy, jobs.total, km) for km in (1, 5, 8))
    jobs_ratio = np.log((wide + 1) / (blur(land_use.xy, land_use.workers, 5) + 1))
    origins = [np.ones(len(near)), regional * land_use.rate("vehicles"), jobs_ratio.clip(-2, 2)]
    destinations = [jobs.central - 0.3, np.log((near + 20) / (widest + 20)) - 1]
    return np.column_stack(origins).astype(np.float32), np.column_stack(destinations).astype(np.float32)


def decays(weights: perceptron.Weights, origins: Any, destinations: Any, xp: Any = np) -> tuple[Any, Any]:
    """Each origin's and each destination's factors, (3, n), whose products are a pair's a, b and c."""
    typical = xp.asarray(TYPICAL_DECAY, dtype=xp.float32)
    return (typical * xp.exp(origins @ weights["origin"])).T, xp.exp(destinations @ weights["destination"]).T


def deterrence(decay: Any, km2: Any, detour_km: Any, xp: Any = np) -> Any:
    """How much the way discounts a job, given pairs' `decay`, (3, ...), their squared distances and their detours."""
    km = xp.sqrt(km2 + CELL_KM2) + detour_km
    return xp.exp(-(decay[0] * xp.log(km + ACCESS_KM) + (decay[1] + decay[2] * km) * km).clip(max=60))


def furness(kernel: Any, workers: Any, jobs: Any, rounds: int = ROUNDS) -> tuple[Any, Any]:
    """Furness balancing: row and column factors that sum a kernel's rows to `workers`, and its columns near `jobs`."""
    pull = jobs
    for _ in range(rounds):
        pull = jobs / (kernel.T @ (workers / (kernel @ pull + 1e-30)) + 1e-12)
    return workers / (kernel @ pull + 1e-30), pull


def _far_draws(land_use: LandUse, jobs: NDArray, decay: tuple[NDArray, NDArray]) -> tuple[NDArray, NDArray, NDArray]:
    """Sampled origins and destinations, sorted by origin, and how often each pair is expected among the draws."""
    parcel = land_use.barriers.parcel
    rng = np.random.default_rng(0)
    parcel_jobs = np.bincount(parcel, jobs)
    leaving, arriving = (
        np.array([np.bincount(parcel, row * mass) / np.bincount(parcel, mass) for row in factors], np.float32)
        for factors, mass in zip(decay, (land_use.workers + 1e-9, jobs), strict=True)
    )
    # The nearest cells are not sampled, so their parcels should not take most of the draws.
    chance = (
        deterrence(leaving[:, :, None] * arriving[:, None], land_use.parcel_km**2 + 36, 0) * land_use.barriers.openness
    )
    chance = chance * parcel_jobs / (chance @ parcel_jobs)[:, None]

    roots = np.sqrt(land_use.workers)
    draws = (roots * min(8, FAR_PAIRS / roots.sum())).clip(*FAR_DRAWS).astype(int) * (roots > 0)
    origin = np.arange(len(draws)).repeat(draws)
    # Evenly spaced draws: one search over all rows of `chance`, each shifted by its own number.
    rank = np.arange(len(origin)) - (np.cumsum(draws) - draws - rng.random(len(draws)))[origin]
    home = parcel[origin]
    parcels = len(parcel_jobs)
    drawn = (np.searchsorted(np.cumsum(chance), home + rank / draws[origin]) - home * parcels).clip(0, parcels - 1)
    order = np.argsort(parcel, kind="stable")
    within = np.cumsum(parcel_jobs)[drawn] - rng.random(len(drawn)) * parcel_jobs[drawn]
    destination = order[np.searchsorted(np.cumsum(jobs[order]), within).clip(max=len(order) - 1)]
    return origin, destination, draws[origin] * chance[home, drawn] * jobs[destination] / parcel_jobs[drawn]


def _kernel(land_use: LandUse, jobs: NDArray, decay: tuple[NDArray, NDArray]) -> sparse.csr_array:
    """A sparse matrix whose expectation is the dense matrix of deterrence."""
    n = len(jobs)
    x, y = land_use.xy.T.astype(np.float32)

    def weigh(origin: NDArray, destination: NDArray) -> tuple[NDArray, NDArray]:
        km2 = (x[origin] - x[destination]) ** 2 + (y[origin] - y[destination]) ** 2
        detour_km, openness = land_use.barriers.between(origin, destination)
        return km2, openness * deterrence(decay[0].take(origin, 1) * decay[1].take(destination, 1), km2, detour_km)

    cells = np.arange(n)[:, None]
    k = min(n, max(LEAST_NEAR, NEAR_PAIRS // n))
    near = land_use.tree.query(land_use.xy, k)[1] if k < n else cells.T.repeat(n, axis=0)
    km2, values = weigh(cells, near)
    rim = km2[:, -1] - 1e-2 if k < n else np.full(n, np.inf)  # cells that tie for last place all count as far
    values[km2 >= rim[:, None]] = 0
    kernel = sparse.csr_array((values.ravel(), near.ravel(), np.arange(n + 1) * k), (n, n))
    if k < n:
        origin, destination, expected = _far_draws(land_use, jobs, decay)
        km2, values = weigh(origin, destination)
        rows = np.searchsorted(origin, np.arange(n + 1))
        kernel += sparse.csr_array((values * (km2 >= rim[origin]) / (expected + 1e-12), destination, rows), (n, n))
    return kernel.astype(float)


def flows(land_use: LandUse, jobs: Jobs, weights: perceptron.Weights, rounds: int = ROUNDS) -> pd.DataFrame:
    """Estimated `origin`, `destination` and whole `commuters`, sorted by origin. The same town gives the same flows."""
    kernel = _kernel(land_use, jobs.total, decays(weights, *traits(land_use, jobs)))
    push, pull = furness(kernel, land_use.workers, jobs.total, rounds)
    pairs = kernel.tocoo()
    return whole_commuters(pairs.row, pairs.col, push[pairs.row] * pairs.data * pull[pairs.col])


def rounded_along(expected: NDArray) -> NDArray:
    """Whole numbers whose running total is that of some others, so that any run of them keeps its sum within one."""
    return np.diff(np.round(np.cumsum(expected)), prepend=0)


def whole_commuters(origin: NDArray, destination: NDArray, expected: NDArray) -> pd.DataFrame:
    """Flows, sorted by origin, in whole people. Most pairs drop out."""
    commuters = rounded_along(expected)
    kept = commuters > 0
    table = {"origin": origin[kept], "destination": destination[kept], "commuters": commuters[kept]}
    return pd.DataFrame(table).astype("int32")
