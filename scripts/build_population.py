"""Build assets/world/population.tif and lights.tif from Kontur's and NASA's rasters, filling Kontur's holes.

python scripts/build_population.py OPEN

Kontur leaves some towns nearly empty, such as Tartu and Béchar. One is filled only where both the settlement map and
GeoNames contradict it.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import rasterio
from build_gazetteer import geonames
from numpy.typing import NDArray
from scipy import ndimage

from worldmove_core.places import settlement
from worldmove_core.places.patch import COLUMNS, ROWS, Patch
from worldmove_core.sources.estimate import LIGHTS, PEOPLE, POPULATION

LEAST_TOWN = 20_000  # people in GeoNames
HOLE_DENSITY = 800  # people a km2; the settlement map's dense classes begin at 1,500
SHORTFALL = 3  # times, by which GeoNames must exceed Kontur
MOST_DENSITY = 5000  # people a km2 of a filled town, since GeoNames may count a whole district
OUTPOST = 500  # people; a smaller place far from any resident, such as a polar station, gets its own


def filled(people: NDArray, classes: NDArray, patch: Patch, at: tuple[NDArray, NDArray], listed: int) -> NDArray | None:
    """A patch's people with the town at a pixel filled, or None if it is no hole."""
    if listed < OUTPOST and not people.any():
        people[at] = max(listed, PEOPLE[1])
        return people
    cluster, _ = ndimage.label(classes >= settlement.Settlement.DENSE_TOWN, np.ones((3, 3)))
    nearest = ndimage.maximum_filter(cluster, 3)[at]
    town = cluster == nearest
    km2 = (town * patch.pixel_km2).sum()
    held = people[ndimage.binary_dilation(town)].sum()
    if listed < LEAST_TOWN or not nearest or people[town].sum() > HOLE_DENSITY * km2 or listed < SHORTFALL * held:
        return None
    if (missing := min(listed, MOST_DENSITY * km2) - held) < LEAST_TOWN / 4:
        return None
    weight = ndimage.gaussian_filter(town.astype(float), 1.2) ** 2 * town  # denser towards the middle
    return people + weight / weight.sum() * missing


def main(folder: Path) -> None:
    shutil.copyfile(folder / "lights.tif", LIGHTS)
    world = Patch(0, 0, ROWS, COLUMNS)
    places = geonames().sort_values("population", ascending=False)
    codes = world.read(folder / "population.tif")
    classes = world.read(settlement.PATH)
    mended = []
    for place in places[~places.population.between(OUTPOST, LEAST_TOWN - 1) & (places.population > 0)].itertuples():
        patch = Patch.around((place.lon, place.lat) * 2, margin_km=10)
        index = np.ix_(patch.top + np.arange(patch.rows), (patch.left + np.arange(patch.columns)) % COLUMNS)
        at = patch.locate(np.array(place.lon), np.array(place.lat))
        if (people := filled(PEOPLE[codes[index]], classes[index], patch, at, place.population)) is not None:
            mended.append(f"{place.name} (+{people.sum() - PEOPLE[codes[index]].sum():,.0f})")
            codes[index] = np.round(6 * np.log2(people / 50 + 1))
    print(f"Filled {len(mended)} places:", ", ".join(mended))
    with rasterio.open(folder / "population.tif") as source:
        layout = source.profile | {"zstd_level": 17}
    with rasterio.open(POPULATION, "w", **layout) as out:
        out.write(codes, 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
