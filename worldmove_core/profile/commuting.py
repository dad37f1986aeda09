"""The home-to-work model: a network places jobs and sets how distance deters; workers are balanced against jobs."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy import sparse
from scipy.spatial import KDTree

from worldmove_core import perceptron
from worldmove_core.environment import ASSETS
from worldmove_core.profile.town import POI_FEATURES, Town, blur

PATH = ASSETS / "models" / "commuting.safetensors"
COMMUTER_SHARE = 0.4  # of residents; the flows of Leeds, Lima and Paris hold 0.30, 0.41 and 0.45
ZONE_REACH = 0.4  # share of two zones' squared radii that adds to the squared distance between them
ACCESS_KM = 1.0  # what every trip costs besides its length, which keeps the decay gentle at walking distances
CELL_RADIUS2 = 1 / 6  # km2, the squared radius of gyration of a square kilometre
CENTRAL_PULL = 0.9
BLIND_TRUST = 0.2  # how far the network may move jobs with no POIs, outside the car countries: three cities taught it
BALANCING_ROUNDS = 6
NEAR_PAIRS = 400_000  # the nearest destinations are computed exactly; a town of 630 cells is exact throughout
LEAST_NEAR = 32
FAR_DRAWS = 128  # sampled destinations for each origin, beyond the nearest
BLOCKS = 400  # about; far destinations are drawn by block, so that time grows only as the number of cells


def tendencies(weights: perceptron.Weights, features: Any, base_jobs: Any, xp: Any = np) -> tuple[Any, Any]:
    """Relative jobs, (n,), and the residents' power and exponential decay, (n, 2). `xp` is numpy or torch."""
    out = xp.exp(perceptron.forward(weights, "commuting", features).clip(-6, 6))
    informed = (features[:, -POI_FEATURES - 1] + features[:, -POI_FEATURES]).clip(max=1)
    return base_jobs * out[:, 0] ** (BLIND_TRUST + (1 - BLIND_TRUST) * informed), xp.stack(
        [out[:, 1], 0.03 * out[:, 2]], -1
    )


def base_jobs(town: Town) -> NDArray:
    """Jobs before the network moves them: among and near the residents, and more of them towards the centre."""
    km = np.linalg.norm(town.xy - town.centre, axis=1) + 0.7
    near = 0.7 * town.population + 0.3 * town.area * blur(town.xy, town.population, 2.5) + 1e-6
    return near * (km / np.average(km, weights=town.population) + 0.1) ** -CENTRAL_PULL


def deterrence(decay: Any, km2: Any, radii2: Any, xp: Any = np) -> Any:
    """How much distance discounts a job. `decay` is (origins, 2); squared distances are (origins, destinations)."""
    km = xp.sqrt(km2 + ZONE_REACH * radii2) + ACCESS_KM
    return xp.exp(-(decay[:, :1] * xp.log(km) + decay[:, 1:] * km).clip(max=40))


def balance(kernel: Any, workers: Any, jobs: Any) -> tuple[Any, Any]:
    """Row and column factors that make a kernel's rows sum to `workers` and its columns nearly to `jobs`."""
    jobs = jobs * workers.sum() / jobs.sum()
    pull = jobs
    for _ in range(BALANCING_ROUNDS):
        pull = jobs / (kernel.T @ (workers / (kernel @ pull)) + 1e-9)
    return workers / (kernel @ pull), pull


def _squared(xy: NDArray, others: NDArray) -> NDArray:
    return (xy[:, :1] - others[..., 0]) ** 2 + (xy[:, 1:] - others[..., 1]) ** 2


def _far_draws(xy: NDArray, jobs: NDArray, decay: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Destinations for each origin, (n, FAR_DRAWS), and how often each is expected among that origin's draws."""
    side = np.sqrt(len(xy) / BLOCKS)
    _, block = np.unique(np.floor(xy / side) @ [1, 1e5], return_inverse=True)
    block_jobs = np.bincount(block, jobs)
    centres = np.column_stack([np.bincount(block, jobs * axis) / block_jobs for axis in xy.T]).astype(np.float32)
    order = np.argsort(block, kind="stable")
    ladder, block_start = np.cumsum(jobs[order]), np.cumsum(block_jobs) - block_jobs
    cells, expected = [], []
    for rows in np.array_split(np.arange(len(xy)), len(xy) // 2000 + 1):
        chance = deterrence(decay[rows], _squared(xy[rows], centres), 8 + side**2) * block_jobs
        chance /= chance.sum(axis=1, keepdims=True)
        # Evenly spaced draws: one search over all rows, each shifted by its own number.
        local = np.arange(len(rows))[:, None]
        marks = local + (np.arange(FAR_DRAWS) + rng.random((len(rows), 1))) / FAR_DRAWS
        drawn = (np.searchsorted(np.cumsum(chance), marks) - local * len(centres)).clip(0, len(centres) - 1)
        within = block_start[drawn] + rng.random(drawn.shape) * block_jobs[drawn]
        cells.append(order[np.searchsorted(ladder, within).clip(max=len(xy) - 1)])
        expected.append(FAR_DRAWS * chance[local, drawn] * jobs[cells[-1]] / block_jobs[drawn])
    return np.concatenate(cells), np.concatenate(expected)


def _kernel(xy: NDArray, jobs: NDArray, decay: NDArray, rng: np.random.Generator) -> sparse.csr_array:
    """A sparse matrix whose expectation is the dense matrix of deterrence."""
    n = len(xy)
    km, cells = KDTree(xy).query(xy, min(n, max(LEAST_NEAR, NEAR_PAIRS // n)))
    km2, cells = (km**2).reshape(n, -1).astype(np.float32), cells.reshape(n, -1)
    values = deterrence(decay, km2, 2 * CELL_RADIUS2)
    if cells.shape[1] < n:
        rim = km2[:, -1:] - 1e-2  # cells that tie for last place all count as far
        far, expected = _far_draws(xy, jobs, decay, rng)
        far_km2 = _squared(xy, xy[far])
        far_values = deterrence(decay, far_km2, 2 * CELL_RADIUS2) / (expected + 1e-12) * (far_km2 >= rim)
        cells, values = np.hstack([cells, far]), np.hstack([values * (km2 < rim), far_values])
    kernel = sparse.csr_array((values.ravel().astype(float), cells.ravel(), np.arange(n + 1) * cells.shape[1]), (n, n))
    kernel.sum_duplicates()
    return kernel


@cache
def _weights() -> perceptron.Weights:
    return load_file(PATH)


def jobs_of(town: Town) -> NDArray:
    """Relative jobs in each cell."""
    return tendencies(_weights(), town.features(), base_jobs(town))[0]


def flows(town: Town, weights: perceptron.Weights | None = None) -> pd.DataFrame:
    """Estimated `origin`, `destination` and whole `commuters`, sorted by origin. The same town gives the same flows."""
    jobs, decay = tendencies(weights or _weights(), town.features(), base_jobs(town))
    kernel = _kernel(town.xy.astype(np.float32), jobs, decay, np.random.default_rng(0))
    push, pull = balance(kernel, town.population * COMMUTER_SHARE, jobs)
    pairs = kernel.tocoo()
    return whole_commuters(pairs.row, pairs.col, push[pairs.row] * pairs.data * pull[pairs.col])


def whole_commuters(origin: NDArray, destination: NDArray, expected: NDArray) -> pd.DataFrame:
    """Flows rounded along their running total, which keeps each origin's sum to within one and drops most pairs."""
    commuters = np.diff(np.round(np.cumsum(expected)), prepend=0)
    table = pd.DataFrame({"origin": origin, "destination": destination, "commuters": commuters})
    return table[commuters > 0].astype("int32").reset_index(drop=True)
