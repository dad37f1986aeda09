"""Where the jobs are: in the centres, and the rest where a small network puts them among residents, lights and POIs.

Each job is filled from the workers around it, so jobs and workers balance within every labour market, however many
an area holds.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core import perceptron
from worldmove_core.profile import features
from worldmove_core.profile.land_use import LandUse

CENTRE_REACH_KM, OTHER_REACH_KM = 16, 10  # the scales over which centres, and other jobs, draw their workers
SPEED = (0.65, 0.6)  # scales those, with no vehicles and for each vehicle a resident; assumed
MOST_CENTRAL = 0.85  # of a place's workers; centres that would take more are scaled down
SERVICE_KINDS = ("business", "campus")  # of centre, where people also go to shop, eat and be treated
STRETCH = (0.75, 1.25)  # how far the modelled jobs give way, so that a user's counts can stand as they are


@dataclass(frozen=True)
class Jobs:
    """Jobs in each cell, (n,). They sum to the workers."""

    total: NDArray
    central: NDArray  # the share that lies in a centre
    services: NDArray  # the share that does not lie in an industrial estate, a port or an airport


class Market(NamedTuple):
    """What `allocate` needs to know of n cells in p parcels, as NumPy arrays or torch tensors."""

    in_centres: Any  # jobs, as labelled, (n,)
    parcel: Any  # (n,)
    members: Any  # 1 where a cell lies in a parcel, sparse, (p, n)
    workers: Any  # (p,)
    to_centres: Any  # how readily one parcel's workers take another's jobs, (p, p)
    to_others: Any


def market_of(land_use: LandUse) -> Market:
    """A town's labour market."""
    barriers = land_use.barriers
    n = len(land_use.xy)
    members = sparse.csr_array((np.ones(n), (barriers.parcel, np.arange(n))))
    speed = SPEED[0] + SPEED[1] * (members @ land_use.rate("vehicles")) / members.sum(axis=1)
    effort = land_use.parcel_km / np.sqrt(np.outer(speed, speed), dtype=np.float32)
    reaches = (np.exp(-effort / km) * barriers.openness for km in (CENTRE_REACH_KM, OTHER_REACH_KM))
    return Market(land_use.in_centres, barriers.parcel, members, members @ land_use.workers + 1e-9, *reaches)


def attraction(weights: perceptron.Weights, guess: Any, cell_features: Any, xp: Any = np) -> Any:
    """How strongly each cell attracts the jobs that lie in no centre. `xp` is numpy or torch."""
    return guess * xp.exp(perceptron.forward(weights, "jobs", cell_features)[:, 0].clip(-6, 6))


def allocate(market: Market, pull: Any) -> tuple[Any, Any]:
    """Each cell's jobs in centres, and its other jobs, given how strongly it attracts those."""
    in_reach = market.to_centres @ market.workers
    claimed = market.to_centres @ (market.members @ market.in_centres / in_reach)
    granted = (1 + (claimed / MOST_CENTRAL).clip(max=1e6) ** 4) ** -0.25
    central = market.in_centres * (market.to_centres @ (market.workers * granted) / in_reach)[market.parcel]
    free = market.workers * (1 - claimed * granted).clip(min=0)
    return central, pull * (market.to_others @ (free / (market.to_others @ (market.members @ pull))))[market.parcel]


def modelled(land_use: LandUse, weights: perceptron.Weights) -> Jobs:
    """A town's jobs, from the bundled data and any POIs."""
    guess, blind = features.of_cells(land_use)
    pull = attraction(weights, guess, blind)
    if (mapped := land_use.mapped).any():
        # POIs move jobs among the cells that they cover, and draw none from the rest.
        informed = attraction(weights, guess, features.with_pois(blind, land_use))
        pull = np.where(mapped, informed * pull[mapped].sum() / informed[mapped].sum(), pull)
    central, other = allocate(market_of(land_use), pull)
    spread = land_use.centre_jobs
    total = central + other + 1e-12
    is_industrial = ~land_use.centres.kind.isin(SERVICE_KINDS).to_numpy()[spread.centre]
    industrial = np.bincount(spread.cell, spread.jobs * is_industrial, len(total)) / (land_use.in_centres + 1e-12)
    return Jobs(total, central / total, 1 - industrial * central / total)


def with_counts(jobs: Jobs, counts: NDArray, left_out: NDArray) -> tuple[Jobs, float]:
    """Jobs that follow a user's counts but for the share of each cell `left_out`, and the counts' scaling."""
    whole = jobs.total.sum()
    elsewhere = jobs.total @ left_out
    rest = np.clip(whole - counts.sum(), STRETCH[0] * elsewhere, min(STRETCH[1] * elsewhere, whole))
    scale = (whole - rest) / counts.sum()
    return replace(jobs, total=counts * scale + jobs.total * left_out * rest / max(elsewhere, 1e-12) + 1e-12), scale
