"""Fit assets/models/commuting.safetensors on observed flows: first where the jobs are, then the gravity parameters.

python scripts/fit_commuting.py DATA/commuting

The flows of São Paulo and of Melbourne with the towns around it are never fitted, since those cities' surveys score the
trajectory model zero-shot. benchmarks/commuting.py scores the fit.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from build_gazetteer import geonames
from commuting_areas import CITIES, REGIONS, Area, read_counties, read_places
from fitting import descend
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy import sparse

from worldmove_core import perceptron
from worldmove_core.places import catalogue
from worldmove_core.profile import commuting, features, jobs
from worldmove_core.profile.land_use import LandUse
from worldmove_core.sources import centres

type Weights = dict[str, torch.Tensor]
WIDTHS = [32, 16, 1]
JOB_STEPS = 600
GRAVITY_STEPS = 300
CITY_WEIGHT = 3  # against a US county, of which there are many that are much alike
CORE_WEIGHT = 0.07  # of the squared error in the log of the jobs in the densest zones
LENGTH_WEIGHT = 0.3  # of the squared error in the log of the mean commute
MOST_BLOCKS = 1000


def tensor(values: NDArray | sparse.sparray) -> torch.Tensor:
    if sparse.issparse(values):
        pairs = values.tocoo()
        matrix = torch.sparse_coo_tensor(np.array(pairs.coords), pairs.data, pairs.shape, check_invariants=True)
        return matrix.float().coalesce()
    return torch.tensor(values, dtype=torch.int64 if values.dtype.kind == "i" else torch.float32)


def hellinger(shares: torch.Tensor, observed: torch.Tensor) -> torch.Tensor:
    """The squared Hellinger distance, which is close to one minus CPC, and smooth."""
    return 1 - (observed.sqrt() * (shares / shares.sum() + 1e-14).sqrt()).sum()


def without_table() -> pd.DataFrame:
    """The centres that there would be with no labelled table: one for each city, at the gazetteer's point."""
    cities = catalogue.table().to_pandas().query("part_of == ''")
    return centres.inferred(cities.drop(columns=["lon", "lat"]).join(geonames()[["lon", "lat"]], on="id"))


class JobTarget:
    """An area's jobs by zone, and a town from which to model them."""

    def __init__(self, area: Area, land_use: LandUse) -> None:
        guess, blind = features.of_cells(land_use)
        self.guess = tensor(guess)
        self.blind = tensor(blind)
        self.informed = tensor(features.with_pois(blind, land_use)) if land_use.mapped.any() else self.blind
        self.market = jobs.Market(*map(tensor, jobs.market_of(land_use)))
        self.to_zones = tensor(area.cell_shares)
        self.observed = tensor(area.observed.sum(axis=0))
        # The share of each zone that belongs to the densest fifth of the jobs.
        arrivals = area.observed.sum(axis=0)
        order = np.argsort(-arrivals / (area.cell_shares @ land_use.area))
        densest = np.zeros(len(order))
        densest[order] = np.diff(np.cumsum(arrivals[order]).clip(max=0.2), prepend=0) / (arrivals[order] + 1e-12)
        # A county is seldom a whole city, so its densest zones need not be a core.
        self.densest = tensor(densest)
        self.core_weight = CORE_WEIGHT * (area.land_use.pois is None)
        self.sample = self.informed[np.random.default_rng(0).choice(len(guess), 200, p=guess / guess.sum())]

    def loss(self, weights: Weights, pois: bool = False) -> torch.Tensor:
        pull = jobs.attraction(weights, self.guess, self.informed if pois else self.blind, torch)
        placed = self.to_zones @ sum(jobs.allocate(self.market, pull))
        # Overlap alone rewards hedging, and a city's core would come out too flat.
        sharper = placed @ self.densest / placed.sum() / 0.2
        return hellinger(placed, self.observed) + self.core_weight * sharper.log() ** 2


def _blocks(xy: NDArray, mass: NDArray) -> NDArray:
    """Each cell's block: squares of up to 8 km, the smaller where more people live and work."""
    most = mass.sum() / MOST_BLOCKS
    while True:
        key = xy @ [1, 1j]
        for side in (2, 4, 8):
            corner = np.floor(xy / side) @ [side, side * 1j] + side / 100
            square = np.unique(corner, return_inverse=True)[1]
            key = np.where(np.bincount(square, mass)[square] < most, corner, key)
        if (block := np.unique(key, return_inverse=True)[1]).max() < MOST_BLOCKS:
            return block
        most *= 1.3


class FlowTarget:
    """An area's flows by zone, and its cells in blocks that are few enough for dense matrices."""

    def __init__(self, area: Area, weights: dict[str, NDArray]) -> None:
        land_use, homes = (
            (area.land_use, area.cell_shares) if area.land_use.pois is None else (area.census, area.home_shares)
        )
        placed = jobs.modelled(land_use, weights)
        masses = (land_use.workers + 1e-6, placed.total + 1e-6)
        cells = np.arange(len(land_use.xy))
        block = _blocks(land_use.xy, sum(masses))
        # Each block's mean, by workers and by jobs, as matrices (blocks, cells).
        leaving, arriving = (sparse.csr_array((m / np.bincount(block, m)[block], (block, cells))) for m in masses)
        spreads = [
            mean @ (land_use.xy**2).sum(axis=1) - ((mean @ land_use.xy) ** 2).sum(axis=1)
            for mean in (leaving, arriving)
        ]
        between = torch.cdist(tensor(leaving @ land_use.xy), tensor(arriving @ land_use.xy))
        self.km2 = between**2 + tensor((spreads[0][:, None] + spreads[1]).clip(min=0) / 2)
        parcels = sparse.csr_array((np.ones(len(cells)), (cells, land_use.barriers.parcel)))
        self.detour_km = tensor(leaving @ parcels @ land_use.barriers.detour_km @ (arriving @ parcels).T)
        origins, destinations = commuting.traits(land_use, placed)
        self.traits = tensor(leaving @ origins), tensor(arriving @ destinations)
        self.workers, self.jobs = (tensor(np.bincount(block, mass) / mass.sum()) for mass in masses)
        self.homes = tensor(homes @ leaving.T)
        self.workplaces = tensor(area.cell_shares @ arriving.T)
        self.observed = tensor(area.observed)
        self.km = torch.cdist(*[tensor(area.centroids)] * 2)

    def loss(self, weights: Weights) -> torch.Tensor:
        leaving, arriving = commuting.decays(weights, *self.traits, torch)
        kernel = commuting.deterrence(leaving[:, :, None] * arriving[:, None], self.km2, self.detour_km, torch)
        push, pull = commuting.furness(kernel, self.workers, self.jobs)
        flows = self.homes @ (self.workplaces @ (push[:, None] * kernel * pull).T).T
        longer = (flows * self.km).sum() / flows.sum() / (self.observed * self.km).sum()
        return hellinger(flows, self.observed) + LENGTH_WEIGHT * longer.log() ** 2


def _fit_jobs(cities: list[Area], regions: list[Area], counties: list[Area], rng: np.random.Generator) -> dict:
    bare = without_table()
    # The network serves with the table and without, and with the bundled population or a census.
    large = [
        [JobTarget(a, land_use) for land_use in (a.land_use, a.land_use, replace(a.land_use, known_centres=bare))]
        for a in cities
    ]
    small = [[JobTarget(area, area.land_use)] for area in regions]
    us = [
        [JobTarget(a, land_use) for land_use in (a.census, a.land_use, replace(a.land_use, known_centres=bare))]
        for a in counties
    ]

    def pick(targets: list[list[JobTarget]], version: int | None = None) -> JobTarget:
        versions = targets[rng.integers(len(targets))]
        return versions[rng.integers(len(versions)) if version is None else version]

    def loss(weights: Weights) -> torch.Tensor:
        total = CITY_WEIGHT * (pick(large).loss(weights) + pick(large).loss(weights)) + 0.5 * pick(small).loss(weights)
        return total + pick(us).loss(weights) + sum(pick(us, version).loss(weights, True) for version in (0, 0, None))

    sample = torch.cat([versions[0].sample for versions in us + large * 20]).numpy()
    return descend(perceptron.initial("jobs", sample, WIDTHS, rng), loss, JOB_STEPS, rate=6e-3, decay=2)


def fit(cities: list[Area], regions: list[Area], counties: list[Area]) -> dict[str, NDArray]:
    """The weights of the jobs' network and of the gravity parameters."""
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    placing = _fit_jobs(cities, regions, counties, rng)
    groups = [[FlowTarget(area, placing) for area in areas] for areas in (cities, regions, counties)]
    steps = iter(range(GRAVITY_STEPS))

    def loss(weights: Weights) -> torch.Tensor:
        step = next(steps)
        city, region, county = (targets[step % len(targets)].loss(weights) for targets in groups)
        return (
            city
            + 0.5 * (region + county)
            + 1e-3 * (weights["origin"][1:].square().sum() + weights["destination"].square().sum())
        )

    start = {"origin": np.zeros((3, 3), np.float32), "destination": np.zeros((2, 3), np.float32)}
    return placing | descend(start, loss, GRAVITY_STEPS, rate=0.05, decay=0)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    save_file(fit(read_places(data, CITIES), read_places(data, REGIONS), read_counties(data)), commuting.PATH)
