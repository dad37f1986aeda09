"""The bundled world rasters: Kontur's estimate of the population, and NASA's night lights."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from worldmove_core.environment import ASSETS
from worldmove_core.places import land
from worldmove_core.places.patch import Patch
from worldmove_core.places.projection import Bounds

POPULATION = ASSETS / "world" / "population.tif"
LIGHTS = ASSETS / "world" / "lights.tif"
PEOPLE = (50 * (2 ** (np.arange(256) / 6) - 1)).astype(np.float32)  # by a pixel's code
BRIGHTEST = 15
_SPILL_PIXELS = 2  # how far Kontur's hexagons carry a coast's people out to sea


def estimate(bounds: Bounds) -> tuple[NDArray, Bounds]:
    """Estimated residents of a box: people in each 7.5 arc-second pixel, north up, and the raster's own bounds."""
    patch = Patch.around(bounds, margin_km=_SPILL_PIXELS)
    people = PEOPLE[patch.read(POPULATION)]
    dry = land.mask(patch)
    share = land.share(dry)
    if share.any():
        gap, ashore = ndimage.distance_transform_edt(share == 0, return_indices=True)
        spilt = (gap > 0) & (gap <= _SPILL_PIXELS)
        np.add.at(people, tuple(ashore[:, spilt]), people[spilt])
        people[spilt] = 0
    # A coastal pixel's people go on its land. Far from any, they live on an islet that the coasts lack.
    each = people / (np.where(share > 0, share, 1) * land.SUBPIXELS**2)
    return land.refined(each) * (dry | land.refined(share == 0)), patch.bounds


def lights_at(lonlat: NDArray) -> NDArray:
    """Brightness at night, from 0 to 1, at a compact set of points, (n, 2)."""
    patch = Patch.around((*lonlat.min(axis=0), *lonlat.max(axis=0)), margin_km=1)
    return patch.sample(patch.read(LIGHTS), lonlat) / BRIGHTEST


def density_at(lonlat: NDArray, blur_km: float = 0) -> NDArray:
    """People a km2 at a compact set of points, (n, 2), perhaps smoothed by a Gaussian."""
    patch = Patch.around((*lonlat.min(axis=0), *lonlat.max(axis=0)), margin_km=1 + 2 * blur_km)
    density = PEOPLE[patch.read(POPULATION)] / patch.pixel_km2.astype(np.float32)
    return patch.sample(ndimage.gaussian_filter(density, blur_km / patch.pixel_km, truncate=2), lonlat)
