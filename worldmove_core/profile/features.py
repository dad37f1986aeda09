"""What the model of jobs sees of a cell. Every feature is local, so none changes as the drawing grows."""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.places import gazetteer
from worldmove_core.profile.land_use import LandUse, blur
from worldmove_core.sources.categories import POI_CATEGORIES
from worldmove_core.sources.estimate import lights_at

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
POI_FEATURES = len(POI_GROUPS) + 4
_MEMBERSHIP = np.array([[category in group for group in POI_GROUPS] for category in POI_CATEGORIES], np.float32)
_LARGEST_PLACE = 100_000  # people; a larger place's point says no more about the streets around it


def with_pois(features: NDArray, land_use: LandUse) -> NDArray:
    """The features that `of_cells` gives, with those of the town's POIs filled in."""
    assert land_use.pois is not None
    # Places differ more in how well they are mapped than in what they have, so compare each kind with its own
    # total: a value of 1 is as many as the cell's residents would suggest.
    counts = np.column_stack([land_use.pois @ _MEMBERSHIP, land_use.pois.sum(axis=1)])
    equivalent = counts / (counts[land_use.mapped].sum(axis=0) + 20) * land_use.population[land_use.mapped].sum()
    expected = land_use.population + 200 * np.maximum(land_use.area, 0.05)
    nearby = [blur(land_use.xy, equivalent[:, -1], km) / blur(land_use.xy, expected, km) for km in (1, 3)]
    columns = [np.ones(len(counts)), np.log1p(equivalent / expected[:, None]), *np.log1p(nearby)]
    return np.column_stack([features[:, :-POI_FEATURES], *columns]).astype(np.float32)


def of_cells(land_use: LandUse) -> tuple[NDArray, NDArray]:
    """A first guess at the jobs outside the centres, (n,), and features, (n, f), whose last are left for POIs."""
    xy = land_use.xy
    lights = lights_at(land_use.lonlat)
    density = land_use.population / np.maximum(land_use.area, 0.05)  # the floor keeps a sliver from looking crowded
    near, around, wide = (blur(xy, land_use.population, km) + 20 for km in (1, 2.5, 7))

    places = gazetteer.within(land_use.bounds)
    place_xy = land_use.projection.to_km(places[["lon", "lat"]].to_numpy())
    inside = land_use.tree.query(place_xy)[0] < 1.5
    listed = places.population.to_numpy()[inside].clip(max=_LARGEST_PLACE)

    features = [
        np.log(around),
        np.log((density + 20) / near),
        np.log(near / around),
        np.log(around / wide),
        lights,
        lights - blur(xy, lights * land_use.area, 2.5) / blur(xy, land_use.area + 1e-6, 2.5),
        *(np.log1p(blur(xy, land_use.in_centres, km) / around) for km in (1, 2.5)),
        np.log1p(blur(xy, land_use.in_centres, 7) / wide),
        *(np.log1p(blur(xy, listed, km, place_xy[inside]) / (around + 100)) for km in (0.7, 2)),
    ]
    guess = (
        land_use.population + 0.5 * land_use.area * land_use.barriers.dry * around * lights**2 + 1e-3
    ) * land_use.ashore
    return guess, np.column_stack([*features, np.zeros((len(xy), POI_FEATURES))]).astype(np.float32)
