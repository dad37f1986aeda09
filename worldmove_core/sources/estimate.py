"""The offline population estimate: a small network over the settlement map, the gazetteer and country totals."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy import ndimage

from worldmove_core import perceptron
from worldmove_core.environment import ASSETS
from worldmove_core.places import gazetteer, land
from worldmove_core.places.countries import countries
from worldmove_core.places.frame import Bounds
from worldmove_core.places.settlement import Patch, Settlement

PATH = ASSETS / "models" / "population.safetensors"
MARGIN_KM = 30  # the widest blur sees this far, so an estimate hardly depends on the box that was asked for
BLURS_KM = (0.8, 2, 5, 12)
PLACE_BANDS = ((0, 1), (20_000, 2), (200_000, 4), (2_000_000, 9))  # least population, and the km it spreads over
TYPICAL_DENSITY = np.array([100, 40, 200, 450, 800, 1000, 2000, 4000], np.float32)  # people a km2, by `Settlement`
LOCAL_PLACE = 200_000
LISTED_DENSITY = 12_000  # people a km2; above it, GeoNames mostly counts a city and its districts twice over
DENSEST_REGION = 16_000  # listed people a km2, over the widest blur
OUTPOST = 5000  # a place this small may be missing from the settlement map altogether
WILDERNESS_KM = 4  # the fit saw only the surroundings of cities; land this far from any settlement stays empty


class Surroundings:
    """What the bundled data knows of a patch. Arrays are (rows, columns)."""

    def __init__(self, patch: Patch) -> None:
        self.patch = patch
        self.classes = patch.classes()
        self.fine_land = land.mask(patch)
        self.land = land.share(self.fine_land)
        self.places = gazetteer.within(patch.bounds)
        settled = (self.classes >= Settlement.RURAL) | (self._count(np.ones(len(self.places))) > 0)
        reach = 2 * np.round(WILDERNESS_KM / patch.pixel_km).astype(int) + 1
        self.habitable = ndimage.maximum_filter(settled, reach) & (self.land > 0)

    def _count(self, values: NDArray) -> NDArray:
        """Sum of a value of each place, by pixel."""
        row, col = self.patch.locate(self.places.lon.to_numpy(), self.places.lat.to_numpy())
        index = np.ravel_multi_index((row, col), self.classes.shape, mode="clip")
        return np.bincount(index, values, self.classes.size).reshape(self.classes.shape)

    def features(self, where: NDArray) -> NDArray:
        """Features of the pixels that a mask selects, (n, features)."""
        classes, pixel_km = self.classes, self.patch.pixel_km

        def blur(layer: NDArray, km: float) -> NDArray:
            return ndimage.gaussian_filter(layer.astype(np.float32), km / pixel_km, truncate=3)[where]

        centre = classes == Settlement.CENTRE
        layers = (centre, classes >= Settlement.SUBURB, classes >= Settlement.RURAL, self.land)
        people = self.places.population.to_numpy() / pixel_km.prod()
        sizes = np.digitize(self.places.population, [least for least, _ in PLACE_BANDS]) - 1
        bands = [blur(self._count(people * (sizes == band)), km) for band, (_, km) in enumerate(PLACE_BANDS)]
        # A megacity's single point says nothing about the few kilometres around it.
        local = self._count(people.clip(max=LOCAL_PLACE / pixel_km.prod()))
        depth = ndimage.distance_transform_edt(centre | (classes == Settlement.WATER), pixel_km)
        row, col = np.nonzero(where)
        country = gazetteer.nearest(self.patch.lon[col], self.patch.lat[row]).country
        return np.column_stack(
            [
                np.eye(len(Settlement))[classes[where]],
                self.land[where],
                np.log1p((depth * centre)[where].clip(max=10)),
                *(blur(layer, km) for layer in layers for km in BLURS_KM),
                *(np.log1p(np.minimum(density, LISTED_DENSITY) / 100) for density in [*bands, sum(bands)]),
                *(np.log1p(blur(local, km).clip(max=LISTED_DENSITY) / 100) for km in (1.2, 3, 8)),
                *(np.log1p(blur(self._count(people > 0), km) * 10) for km in (1.2, 4)),
                np.array([_country_features(code) for code in country.cat.categories])[country.cat.codes],
            ]
        ).astype(np.float32)

    def restraint(self) -> NDArray:
        """A factor under 1 in regions listed as denser than any in the fit, where the network overshoots."""
        listed = self._count(self.places.population.to_numpy()) / self.patch.pixel_km2
        regional = ndimage.gaussian_filter(listed, BLURS_KM[-1] / self.patch.pixel_km, truncate=2.5)
        return DENSEST_REGION / regional.clip(min=DENSEST_REGION)

    def shortfall(self, people: NDArray) -> NDArray:
        """People to add at small places around which an estimate has under half of the listed population."""
        listed = self._count(self.places.population.to_numpy() * (self.places.population < OUTPOST))
        reach = 2 * np.round(1 / self.patch.pixel_km).astype(int) + 1
        return (listed / 2 - ndimage.uniform_filter(people, reach) * reach.prod()).clip(min=0) * (listed > 0) * 2

    def typical(self) -> NDArray:
        """People in each pixel if its land had the usual density of its class; the network scales this."""
        return TYPICAL_DENSITY[self.classes] * self.land * self.patch.pixel_km2 * self.habitable


@cache
def _country_features(code: str) -> list[float]:
    """How much more crowded a country is than its settled land suggests, and how urban it is."""
    country = countries()[code]
    expected = TYPICAL_DENSITY * country.settled_km2 + 1
    crowding = (country.population + 1e5) / (expected.sum() + 1e5)
    return [float(np.log(crowding)), float(expected[Settlement.CENTRE] / expected.sum())]


@cache
def _weights() -> perceptron.Weights:
    return load_file(PATH)


def estimate(bounds: Bounds) -> tuple[NDArray, Bounds]:
    """Estimated residents of a box: people in each 7.5 arc-second pixel, north up, and the raster's own bounds."""
    around, asked = Surroundings(Patch.around(bounds, MARGIN_KM)), Patch.around(bounds)
    top, left = asked.top - around.patch.top, asked.left - around.patch.left
    window = np.s_[top : top + asked.rows, left : left + asked.columns]
    where = np.zeros_like(around.habitable)
    where[window] = around.habitable[window]
    people = around.typical()
    if where.any():
        people[where] *= np.exp(perceptron.forward(_weights(), "density", around.features(where))[:, 0])
    people = people * around.restraint() + around.shortfall(people)
    # A coastal pixel's people go on its land alone.
    n = land.SUBPIXELS
    each = (people / np.maximum(around.land * n * n, 1))[window].astype(np.float32)
    dry = around.fine_land[top * n : (top + asked.rows) * n, left * n : (left + asked.columns) * n]
    return each.repeat(n, axis=0).repeat(n, axis=1) * dry, asked.bounds
