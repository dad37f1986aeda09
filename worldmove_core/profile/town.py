"""What the commuting model sees of an area. Features are in kilometres and densities, so they carry between cities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from worldmove_core.places import gazetteer
from worldmove_core.places.frame import Frame
from worldmove_core.sources.categories import POI_CATEGORIES

CAR_COUNTRIES = ("US", "CA", "AU", "NZ")  # built around the car, with longer commutes than their densities explain
LEAST_COVER = 0.7
POI_GROUPS = (
    ("finance", "government", "office", "travel_agency", "service"),
    ("food", "cafe", "pub", "restaurant", "ice_cream"),
    ("fast_food",),
    ("shop_beauty", "shop_clothes", "boutique", "shop_transport", "home_improvement"),
    ("commodity", "marketplace", "shop_livelihood"),
    ("retail",),
    ("health",),
    ("education", "kindergarten", "dormitory"),
    ("accommodation", "entertainment", "tourism"),
    ("transport",),
    ("public_transport",),
    ("public", "recycling"),
    ("religion",),
    ("residential",),
)
_MEMBERSHIP = np.array([[category in group for group in POI_GROUPS] for category in POI_CATEGORIES], np.float32)


def blur(xy: NDArray, counts: NDArray, km: float, at: NDArray | None = None) -> NDArray:
    """Smoothed density at cells, (n, 2), of counts that lie at those cells or `at` other points among them."""
    corner = np.floor(xy.min(axis=0))
    shape = (np.floor(xy.max(axis=0)) - corner + 1).astype(int)
    index = np.ravel_multi_index(tuple(((xy if at is None else at) - corner).astype(int).T), shape, "clip")
    image = np.bincount(index, counts, shape.prod()).reshape(shape).astype(np.float32)
    return ndimage.gaussian_filter(image, km, mode="constant", truncate=3)[tuple((xy - corner).astype(int).T)]


def covers(xy: NDArray, population: NDArray, pois: NDArray) -> bool:
    """Whether most people have a POI within a few km. A file of one district would draw the whole city into it."""
    return population @ (blur(xy, pois.sum(axis=1), 2) > 0) > LEAST_COVER * population.sum()


@dataclass(frozen=True)
class Town:
    """The cells of an area, before anything is known of its commuting."""

    frame: Frame
    country_code: str
    xy: NDArray  # km, (n, 2)
    area: NDArray  # km2, (n,)
    population: NDArray  # (n,)
    pois: NDArray | None  # counts, (n, 34)

    @cached_property
    def density(self) -> NDArray:
        """People a km2; the floor keeps a sliver at the boundary from looking crowded."""
        return self.population / np.maximum(self.area, 0.05)

    @cached_property
    def steering_pois(self) -> NDArray | None:
        """The POIs, unless they cover only part of the area."""
        return self.pois if self.pois is not None and covers(self.xy, self.population, self.pois) else None

    @cached_property
    def _places(self) -> tuple[NDArray, NDArray]:
        """Position and population of the gazetteer's places in the area. Their points mark the town centres."""
        lonlat = self.frame.to_degrees(self.xy)
        places = gazetteer.within((*(lonlat.min(axis=0) - 0.02), *(lonlat.max(axis=0) + 0.02)))
        xy = self.frame.to_km(places[["lon", "lat"]].to_numpy())
        inside = KDTree(self.xy).query(xy)[0] < 1.5
        return xy[inside], places.population.to_numpy(float)[inside]

    @cached_property
    def centre(self) -> NDArray:
        """The point of the largest place, or else the densest cell."""
        xy, people = self._places
        return xy[people.argmax()] if len(xy) else self.xy[blur(self.xy, self.population, 2.5).argmax()]

    def features(self) -> NDArray:
        """(n, features)."""
        total, weights = self.population.sum(), self.population / self.population.sum()

        def relative(values: NDArray) -> NDArray:
            return np.log(values / (values @ weights + 1e-9) + 0.02)

        def rank(values: NDArray) -> NDArray:
            order = np.argsort(values, kind="stable")
            return np.interp(values, values[order], np.cumsum(weights[order]))

        around = [blur(self.xy, self.population, km) for km in (1, 2.5, 6, 15)]
        place_xy, place_people = self._places
        centres = (self.xy[around[1].argmax()], self.centre, weights @ self.xy)
        distances = [np.linalg.norm(self.xy - centre, axis=1) + 0.7 for centre in centres]
        anywhere = [
            np.log(self.density + 20),
            *(relative(density) for density in (self.density, *around[:3])),
            *(rank(density) for density in around[1:3]),
            relative(distances[1]),
            *(np.log1p(blur(self.xy, place_people, km, place_xy) / (around[1] + 100)) for km in (1, 3)),
        ]
        # Only the car countries have flows enough to show what size does; elsewhere it would name the city.
        by_size = [
            *(np.log(density + 20) - 7 for density in around),
            relative(around[3]),
            rank(around[3]),
            *(np.log(distance) - 2 for distance in distances),
            *(relative(distance) for distance in distances[::2]),
            np.full(len(weights), np.log(total) - 13),
            np.ones(len(weights)),
        ]
        by_car = self.country_code in CAR_COUNTRIES
        return np.column_stack([*anywhere, np.transpose(by_size) * by_car, self._poi_features()]).astype(np.float32)

    def _poi_features(self) -> NDArray:
        if (pois := self.steering_pois) is None:
            return np.zeros((len(self.xy), POI_FEATURES))
        groups = pois @ _MEMBERSHIP
        # Places differ more in how well they are mapped than in what they have, so compare each kind with its own
        # total: a value of 1 is as many as the cell's residents would suggest.
        shares = np.column_stack([groups, pois.sum(axis=1)])
        equivalent = shares / (shares.sum(axis=0) + 20) * self.population.sum()
        expected = self.population + 200 * np.maximum(self.area, 0.05)
        nearby = [blur(self.xy, equivalent[:, -1], km) / blur(self.xy, expected, km) for km in (1, 3)]
        return np.column_stack([np.ones(len(groups)), np.log1p(equivalent / expected[:, None]), *np.log1p(nearby)])


POI_FEATURES = len(POI_GROUPS) + 4  # the last columns of `Town.features`, after the flag of a car country
