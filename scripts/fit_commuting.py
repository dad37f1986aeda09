"""Fit assets/models/commuting.safetensors on observed flows, and score it on places left out of the fit.

python scripts/fit_commuting.py DATA/commuting [--no-scores]

Features are computed on the 1 km grid and summed to each source's zones. São Paulo's flows are never fitted, since
its survey is used to score the trajectory model zero-shot.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import torch
from fitting import descend
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.transform import Affine
from safetensors.numpy import save_file
from scipy import sparse

from worldmove_core import perceptron
from worldmove_core.places.frame import Frame
from worldmove_core.profile import commuting
from worldmove_core.profile.town import POI_FEATURES, Town
from worldmove_core.sources.categories import POI_COLUMNS

CITIES = {"leeds": "GB", "paris": "FR", "lima": "PE", "sao_paulo": "BR"}
FITTED_CITIES = ("leeds", "paris", "lima")
STEP_KM = 0.2
STEPS = 1200


@dataclass
class Area:
    """A county or a city: its cells, its zones and its observed flows."""

    name: str
    town: Town
    overlap: sparse.csr_array  # km2, (zones, cells)
    population: NDArray  # (zones,)
    centres: NDArray  # km, (zones, 2)
    observed: NDArray  # shares, (zones, zones)

    def __post_init__(self) -> None:
        pairs = self.overlap.tocoo()
        self.zone, self.cell = torch.tensor(pairs.row).long(), torch.tensor(pairs.col).long()
        self.of_cell, self.of_zone = (
            tensor(pairs.data / self.overlap.sum(axis=a)[i]) for a, i in ((0, pairs.col), (1, pairs.row))
        )
        self.features, self.base = tensor(self.town.features()), tensor(commuting.base_jobs(self.town))

    def zone_flows(self, weights: dict[str, torch.Tensor], pois: bool) -> torch.Tensor:
        """The model's shares, (zones, zones), in a form that has gradients and is quick."""
        features = (
            self.features if pois else torch.nn.functional.pad(self.features[:, :-POI_FEATURES], (0, POI_FEATURES))
        )
        jobs, decay = commuting.tendencies(weights, features, self.base, torch)
        n = len(self.population)
        jobs = torch.zeros(n).index_add(0, self.zone, jobs[self.cell] * self.of_cell)
        decay = torch.zeros(n, 2).index_add(0, self.zone, decay[self.cell] * self.of_zone[:, None])
        radius2 = tensor(self.overlap.sum(axis=1) / 6).clamp(max=30)  # people cluster within the largest zones
        km2 = torch.cdist(tensor(self.centres), tensor(self.centres)) ** 2
        kernel = commuting.deterrence(decay, km2, radius2[:, None] + radius2, torch)
        push, pull = commuting.balance(kernel, tensor(self.population / self.population.sum()), jobs)
        return push[:, None] * kernel * pull


def tensor(values: NDArray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)


def read_area(name: str, country: str, zones: gpd.GeoDataFrame, flows: pd.DataFrame) -> Area:
    frame = Frame(zones.lon.mean(), zones.lat.mean())
    shapes = shapely.transform(zones.geometry.values, frame.to_km)
    west, south, east, north = shapely.total_bounds(shapes)
    size = int((north - south) / STEP_KM) + 1, int((east - west) / STEP_KM) + 1
    transform = Affine(STEP_KM, 0, west, 0, STEP_KM, south)
    image = rasterize(zip(shapes, range(len(zones)), strict=True), size, -1, transform=transform, dtype="int32")
    row, col = np.nonzero(image >= 0)
    centres = frame.to_km(zones[["lon", "lat"]].to_numpy())
    # Each zone also gets its centre, in case it is smaller than a pixel.
    points = np.vstack([np.column_stack(transform @ (col + 0.5, row + 0.5)), centres])
    zone, km2 = np.r_[image[row, col], : len(zones)], np.r_[np.full(len(row), STEP_KM**2), np.full(len(zones), 1e-3)]
    corners, cell = np.unique(np.floor(points) @ [1, 1j], return_inverse=True)
    overlap = sparse.csr_array((km2, (zone, cell)))
    spread = (overlap / overlap.sum(axis=1)[:, None]).T
    pois = spread @ zones[POI_COLUMNS].to_numpy(float) if POI_COLUMNS[0] in zones else None
    population = zones.population.to_numpy(float) + 1
    town = Town(
        frame,
        country,
        np.column_stack([corners.real, corners.imag]) + 0.5,
        overlap.sum(axis=0),
        spread @ population,
        pois,
    )
    index = pd.Index(zones.zone)
    pairs = index.get_indexer(flows.origin), index.get_indexer(flows.destination)
    observed = sparse.coo_array((flows["count"].to_numpy(float), pairs), (len(zones),) * 2).toarray()
    return Area(name, town, overlap, population, centres, observed / observed.sum())


def read_areas(folder: Path) -> tuple[list[Area], dict[str, Area]]:
    def read(name: str) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
        return gpd.read_parquet(folder / name / "zones.parquet"), pd.read_parquet(folder / name / "flows.parquet")

    zones, flows = read("us_lodes2018")
    by_county = flows.groupby("area", observed=True)
    counties = [
        read_area(key, "US", part, by_county.get_group(key)) for key, part in zones.groupby("area", observed=True)
    ]
    return counties, {name: read_area(name, country, *read(name)) for name, country in CITIES.items()}


def fit(counties: list[Area], cities: list[Area], rng: np.random.Generator) -> dict[str, NDArray]:
    def loss(weights: dict[str, torch.Tensor]) -> torch.Tensor:
        batch = [(counties[i], k > 0, 1.0) for k, i in enumerate(rng.choice(len(counties), 3))]
        batch.append((cities[rng.integers(len(cities))], False, 0.5))
        total = torch.zeros(())
        for area, pois, weight in batch:
            # The Hellinger distance is close to one minus CPC, and smooth.
            total = total + weight * (1 - (tensor(area.observed) * area.zone_flows(weights, pois) + 1e-20).sqrt().sum())
        return total

    drawn = [
        a.features[rng.choice(len(a.base), 300, p=a.town.population / a.town.population.sum())]
        for a in counties + cities * 20
    ]
    return descend(perceptron.initial("commuting", torch.cat(drawn).numpy(), [48, 24, 3], rng), loss, STEPS, decay=0.5)


def score(area: Area, weights: dict[str, NDArray]) -> dict[str, float]:
    """CPC by zone of the product's own cell-to-cell flows, and of plain gravity (population / distance)."""

    def cpc(flows: NDArray) -> float:
        return float(np.minimum(flows / flows.sum(), area.observed).sum())

    def modelled(town: Town) -> float:
        od = commuting.flows(town, weights)
        cells = sparse.csr_array((od.commuters.to_numpy(float), (od.origin, od.destination)), (len(town.xy),) * 2)
        homes = area.overlap * (area.population / area.overlap.sum(axis=1))[:, None]
        return cpc(((homes / homes.sum(axis=0)) @ cells @ (area.overlap / area.overlap.sum(axis=0)).T).toarray())

    km = np.linalg.norm(area.centres[:, None] - area.centres, axis=-1) + np.diag(np.sqrt(area.overlap.sum(axis=1)) / 2)
    gravity = area.population / np.maximum(km, 0.1)
    return {
        "gravity": cpc(gravity * (area.population / gravity.sum(axis=1))[:, None]),
        "without POIs": modelled(replace(area.town, pois=None)),
        "with POIs": np.nan if area.town.pois is None else modelled(area.town),
    }


def main(folder: Path, scores: bool) -> None:
    torch.set_num_threads(1)
    counties, cities = read_areas(folder)
    rng = np.random.default_rng(0)
    weights = fit(counties, [cities[name] for name in FITTED_CITIES], rng)
    save_file(weights, commuting.PATH)
    if scores:
        print("sao_paulo", score(cities["sao_paulo"], weights), flush=True)
        held_out = []
        for name, fold in zip(FITTED_CITIES, np.array_split(rng.permutation(len(counties)), 3), strict=True):
            others = [cities[other] for other in FITTED_CITIES if other != name]
            weights = fit([county for i, county in enumerate(counties) if i not in fold], others, rng)
            held_out += [score(counties[i], weights) for i in fold]
            print(name, score(cities[name], weights), flush=True)
        print(f"Mean of {len(held_out)} US counties, each held out:", pd.DataFrame(held_out).mean().round(3).to_dict())


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--no-scores" not in sys.argv)
