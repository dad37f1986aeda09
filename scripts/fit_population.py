"""Fit assets/models/population.safetensors on reference rasters, and score it with whole countries held out.

python scripts/fit_population.py DATA/population
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import torch
from fitting import descend
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy import ndimage

from worldmove_core import perceptron
from worldmove_core.places.settlement import Patch, Settlement
from worldmove_core.sources.estimate import MARGIN_KM, PATH, Surroundings

FOLDS = 5
RURAL_SAMPLE = 600  # pixels a city, beyond its footprint


@dataclass
class Reference:
    """One city's pixels: first its footprint (its urban centre and a rim of two pixels), then a sample of the rest."""

    name: str
    country: str
    features: torch.Tensor
    typical: torch.Tensor
    people: torch.Tensor
    footprint: int

    def predict(self, weights: dict[str, torch.Tensor], blur: float = 0) -> torch.Tensor:
        # Noise on the two country features keeps the network from knowing a country by them.
        noise = torch.nn.functional.pad(blur * torch.randn(2) * torch.tensor([0.5, 1]), (self.features.shape[1] - 2, 0))
        return (
            self.typical
            * perceptron.forward(weights, "density", self.features + noise * weights["density.spread"])[:, 0].exp()
        )


def read_reference(folder: Path, city: pd.Series, rng: np.random.Generator) -> Reference | None:
    """A city's raster beside the estimator's inputs, or None if the raster misses its urban centre."""
    with rasterio.open(folder / "grids" / city.file) as raster:
        around = Surroundings(Patch.around(tuple(raster.bounds), MARGIN_KM))
        col, row = ~raster.transform @ np.meshgrid(around.patch.lon, around.patch.lat)
        values = raster.read(1, masked=True).filled(np.nan)
    people = ndimage.map_coordinates(values, np.floor([row, col]), order=0, cval=np.nan)
    known = np.isfinite(people)
    centres, _ = ndimage.label(around.classes == Settlement.CENTRE, np.ones((3, 3)))
    gap, nearest = ndimage.distance_transform_edt(centres == 0, return_indices=True)
    at = around.patch.locate(np.array(city.lon), np.array(city.lat))
    footprint = ndimage.binary_dilation(centres == centres[tuple(nearest[:, *at])], iterations=2) & known
    if gap[at] > 10 or people[footprint].sum() <= 0:
        return None
    rest = known & around.habitable & ~footprint
    where = footprint | (rest & (rng.random(rest.shape) * rest.sum() < RURAL_SAMPLE))
    order = np.argsort(~footprint[where], kind="stable")
    columns = (around.features(where), (around.typical() * around.restraint())[where], people[where])
    tensors = (torch.tensor(column[order], dtype=torch.float32) for column in columns)
    return Reference(city["name"], city.country, *tensors, int(footprint.sum()))


def errors(estimate: torch.Tensor, people: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Overlap of the shares, and the absolute log of the ratio of the totals."""
    overlap = torch.minimum(estimate / estimate.sum(), people / people.sum()).sum()
    return overlap, (estimate.sum() / people.sum()).log().abs()


def fit(cities: list[Reference], rng: np.random.Generator) -> dict[str, NDArray]:
    # Countries with many rasters would otherwise set the level for the world.
    chance = pd.Series([city.country for city in cities]).pipe(lambda codes: codes.map(codes.value_counts() ** -0.5))

    def loss(weights: dict[str, torch.Tensor]) -> torch.Tensor:
        total = torch.zeros(())
        for index in rng.choice(len(cities), 8, p=chance / chance.sum()):
            city = cities[index]
            estimate = city.predict(weights, blur=0.5)
            for part, weight in ((np.s_[: city.footprint], 1), (np.s_[city.footprint :], 0.2)):
                if city.people[part].sum() > 0:
                    overlap, level = errors(estimate[part], city.people[part])
                    total = total + weight * (1 - overlap + 0.15 * level)
        return total

    sample = torch.cat([city.features[: city.footprint + 100] for city in cities]).numpy()
    return descend(perceptron.initial("density", sample, [64, 32, 1], rng), loss, steps=1500, decay=0.3)


def score(city: Reference, weights: dict[str, NDArray]) -> dict[str, object]:
    estimate = city.predict({key: torch.tensor(value) for key, value in weights.items()})
    overlap, level = errors(estimate[: city.footprint], city.people[: city.footprint])
    return {"name": city.name, "overlap": float(overlap), "total_factor": float(level.exp())}


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    index = pd.read_csv(folder / "index.csv", keep_default_na=False)
    cities = [city for _, row in index.iterrows() if (city := read_reference(folder, row, rng))]
    codes = sorted({city.country for city in cities})
    scores = []
    for held_out in np.array_split(rng.permutation(codes), FOLDS):
        weights = fit([city for city in cities if city.country not in held_out], rng)
        scores += [score(city, weights) for city in cities if city.country in held_out]
    print(f"{len(cities)} of {len(index)} cities, {len(codes)} countries, {FOLDS} folds by country")
    print(pd.DataFrame(scores).describe(percentiles=[0.1, 0.5, 0.9]).round(3))
    save_file(fit(cities, rng), PATH)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
