"""Fit assets/models/commuting.safetensors on observed flows, and score it on places left out of the fit.

python scripts/fit_commuting.py DATA/commuting [--no-scores]

Features are computed on the 1 km grid and summed to each source's zones. São Paulo's flows are never fitted, since
its survey is used to score the trajectory model zero-shot.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from commuting_areas import Area, read_areas
from fitting import descend
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy import sparse

from worldmove_core import perceptron
from worldmove_core.profile import commuting
from worldmove_core.profile.town import POI_FEATURES, Town

FITTED_CITIES = ("leeds", "paris", "lima")
# These censuses file people who work at home, or have no fixed place, under their own zone. Such people make no
# commute, so the fit sets a share of them aside; it would otherwise learn far too steep a decay.
WITH_HOME_WORKERS = ("paris", "lima")
STEPS = 800
WIDTHS = [64, 32, 3]


def tensor(values: NDArray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)


class Target:
    """An area's flows by zone, in a form that has gradients and is quick."""

    def __init__(self, area: Area) -> None:
        self.area, pairs = area, area.overlap.tocoo()
        self.zone, self.cell = torch.tensor(pairs.row).long(), torch.tensor(pairs.col).long()
        self.of_cell = tensor(pairs.data / area.overlap.sum(axis=0)[pairs.col])
        self.of_zone = tensor(area.spread[pairs.row, pairs.col])
        self.features, self.base = tensor(area.town.features()), tensor(commuting.base_jobs(area.town))
        self.km2 = torch.cdist(tensor(area.centres), tensor(area.centres)) ** 2
        self.workers, self.roots = tensor(area.population / area.population.sum()), tensor(area.observed).sqrt()

    def loss(self, weights: dict[str, torch.Tensor], pois: bool) -> torch.Tensor:
        """The squared Hellinger distance, which is close to one minus CPC, and smooth."""
        features = (
            self.features if pois else torch.nn.functional.pad(self.features[:, :-POI_FEATURES], (0, POI_FEATURES))
        )
        jobs, decay = commuting.tendencies(weights, features, self.base, torch)
        jobs = torch.zeros(len(self.km2)).index_add(0, self.zone, jobs[self.cell] * self.of_cell)
        decay = torch.zeros(len(self.km2), 2).index_add(0, self.zone, decay[self.cell] * self.of_zone[:, None])
        radii2 = tensor(self.area.radii2)
        kernel = commuting.deterrence(decay, self.km2, radii2[:, None] + radii2, torch)
        push, pull = commuting.balance(kernel, self.workers, jobs)
        flows = push[:, None] * kernel * pull
        if self.area.name in WITH_HOME_WORKERS:
            at_home = weights[self.area.name].sigmoid()
            flows = (1 - at_home) * flows + at_home * self.workers.diag()
        return 1 - (self.roots * (flows + 1e-20).sqrt()).sum()

    def sample(self, rng: np.random.Generator) -> torch.Tensor:
        people = self.area.town.population
        return self.features[rng.choice(len(people), 300, p=people / people.sum())]


def fit(counties: list[Target], cities: list[Target], rng: np.random.Generator) -> dict[str, NDArray]:
    def loss(weights: dict[str, torch.Tensor]) -> torch.Tensor:
        total = 0.5 * cities[rng.integers(len(cities))].loss(weights, False)
        return total + sum(counties[i].loss(weights, k > 0) for k, i in enumerate(rng.choice(len(counties), 3)))

    sample = torch.cat([target.sample(rng) for target in counties + cities * 20]).numpy()
    start = perceptron.initial("commuting", sample, WIDTHS, rng)
    weights = descend(start | {name: np.float32([-1.5]) for name in WITH_HOME_WORKERS}, loss, STEPS, decay=0.5)
    return {name: weights[name] for name in start}


def score(area: Area, weights: dict[str, NDArray]) -> dict[str, float]:
    """CPC by zone of the product's own cell-to-cell flows, and of plain gravity (population / distance)."""

    def cpc(flows: NDArray) -> float:
        return float(np.minimum(flows / flows.sum(), area.observed).sum())

    def modelled(town: Town) -> float:
        od = commuting.flows(town, weights)
        cells = sparse.csr_array((od.commuters.to_numpy(float), (od.origin, od.destination)), (len(town.xy),) * 2)
        homes = area.spread * area.population[:, None]
        return cpc(((homes / homes.sum(axis=0)) @ cells @ (area.overlap / area.overlap.sum(axis=0)).T).toarray())

    km = np.linalg.norm(area.centroids[:, None] - area.centroids, axis=-1) + np.diag(
        np.sqrt(area.overlap.sum(axis=1)) / 2
    )
    gravity = area.population / np.maximum(km, 0.1)
    return {
        "gravity": cpc(gravity * (area.population / gravity.sum(axis=1))[:, None]),
        "without POIs": modelled(replace(area.town, pois=None)),
        "with POIs": np.nan if area.town.pois is None else modelled(area.town),
    }


def main(folder: Path, scores: bool) -> None:
    torch.set_num_threads(1)
    us, others = read_areas(folder)
    counties, cities = [Target(area) for area in us], {name: Target(others[name]) for name in FITTED_CITIES}
    rng = np.random.default_rng(0)
    weights = fit(counties, list(cities.values()), rng)
    save_file(weights, commuting.PATH)
    if scores:
        print("sao_paulo", score(others["sao_paulo"], weights), flush=True)
        held_out = []
        for name, fold in zip(FITTED_CITIES, np.array_split(rng.permutation(len(counties)), 3), strict=True):
            kept = [county for i, county in enumerate(counties) if i not in fold]
            weights = fit(kept, [city for other, city in cities.items() if other != name], rng)
            held_out += [score(us[i], weights) for i in fold]
            print(name, score(others[name], weights), flush=True)
        print(f"Mean of {len(held_out)} US counties, each held out:", pd.DataFrame(held_out).mean().round(3).to_dict())


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--no-scores" not in sys.argv)
