"""What the model of jobs sees of a cell. Every feature is local, so none changes as the drawing grows."""

import numpy as np
from numpy.typing import NDArray

from worldmove_core.places import gazetteer
from worldmove_core.profile.town import Town, blur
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


def with_pois(features: NDArray, town: Town) -> NDArray:
    """The features that `of_cells` gives, with those of the town's POIs filled in."""
    assert town.pois is not None
    # Places differ more in how well they are mapped than in what they have, so compare each kind with its own
    # total: a value of 1 is as many as the cell's residents would suggest.
    counts = np.column_stack([town.pois @ _MEMBERSHIP, town.pois.sum(axis=1)])
    equivalent = counts / (counts[town.mapped].sum(axis=0) + 20) * town.population[town.mapped].sum()
    expected = town.population + 200 * np.maximum(town.area, 0.05)
    nearby = [blur(town.xy, equivalent[:, -1], km) / blur(town.xy, expected, km) for km in (1, 3)]
    columns = [np.ones(len(counts)), np.log1p(equivalent / expected[:, None]), *np.log1p(nearby)]
    return np.column_stack([features[:, :-POI_FEATURES], *columns]).astype(np.float32)


def of_cells(town: Town) -> tuple[NDArray, NDArray]:
    """A first guess at the jobs outside the centres, (n,), and features, (n, f), whose last are left for POIs."""
    xy, lights = town.xy, lights_at(town.lonlat)
    density = town.population / np.maximum(town.area, 0.05)  # the floor keeps a sliver from looking crowded
    near, around, wide = (blur(xy, town.population, km) + 20 for km in (1, 2.5, 7))

    places = gazetteer.within(town.bounds)
    place_xy = town.frame.to_km(places[["lon", "lat"]].to_numpy())
    inside = town.tree.query(place_xy)[0] < 1.5
    listed = places.population.to_numpy()[inside].clip(max=_LARGEST_PLACE)

    features = [
        np.log(around),
        np.log((density + 20) / near),
        np.log(near / around),
        np.log(around / wide),
        lights,
        lights - blur(xy, lights * town.area, 2.5) / blur(xy, town.area + 1e-6, 2.5),
        *(np.log1p(blur(xy, town.in_centres, km) / around) for km in (1, 2.5)),
        np.log1p(blur(xy, town.in_centres, 7) / wide),
        *(np.log1p(blur(xy, listed, km, place_xy[inside]) / (around + 100)) for km in (0.7, 2)),
    ]
    guess = (town.population + 0.5 * town.area * town.barriers.dry * around * lights**2 + 1e-3) * town.ashore
    return guess, np.column_stack([*features, np.zeros((len(xy), POI_FEATURES))]).astype(np.float32)
