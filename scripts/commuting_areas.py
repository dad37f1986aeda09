"""Observed commuting flows, laid over the 1 km grid."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.transform import Affine, from_bounds
from scipy import ndimage, sparse

from worldmove_core.places.frame import Frame
from worldmove_core.profile.town import Town
from worldmove_core.sources.categories import POI_COLUMNS
from worldmove_core.sources.estimate import estimate

CITIES = {"leeds": "GB", "paris": "FR", "lima": "PE", "sao_paulo": "BR"}
STEP_KM = 0.2


@dataclass
class Area:
    """A county or a city: its cells, its zones and its observed flows."""

    name: str
    town: Town
    spread: sparse.csr_array  # the share of each zone's people and POIs in each cell, (zones, cells)
    overlap: sparse.csr_array  # km2, (zones, cells)
    population: NDArray  # (zones,)
    centroids: NDArray  # km, (zones, 2)
    centres: NDArray  # of population, km, (zones, 2)
    radii2: NDArray  # squared radius of gyration of the population, km2, (zones,)
    observed: NDArray  # shares, (zones, zones)


def _settled(lonlat: NDArray) -> NDArray:
    """The offline estimate at points, which says where in a large zone people live."""
    people, bounds = estimate((*lonlat.min(axis=0), *lonlat.max(axis=0)))
    column, row = ~from_bounds(*bounds, *people.shape[::-1]) @ tuple(lonlat.T)
    return ndimage.map_coordinates(people, np.floor([row, column]), order=0, mode="nearest") + 0.1


def read_area(name: str, country: str, zones: gpd.GeoDataFrame, flows: pd.DataFrame) -> Area:
    frame = Frame(zones.lon.mean(), zones.lat.mean())
    shapes = shapely.transform(zones.geometry.values, frame.to_km)
    west, south, east, north = shapely.total_bounds(shapes)
    size = int((north - south) / STEP_KM) + 1, int((east - west) / STEP_KM) + 1
    transform = Affine(STEP_KM, 0, west, 0, STEP_KM, south)
    image = rasterize(zip(shapes, range(len(zones)), strict=True), size, -1, transform=transform, dtype="int32")
    row, col = np.nonzero(image >= 0)
    centroids = frame.to_km(zones[["lon", "lat"]].to_numpy())
    # Each zone also gets its centroid, in case it is smaller than a pixel.
    points = np.vstack([np.column_stack(transform @ (col + 0.5, row + 0.5)), centroids])
    zone, km2 = np.r_[image[row, col], : len(zones)], np.r_[np.full(len(row), STEP_KM**2), np.full(len(zones), 1e-3)]
    share = km2 * _settled(frame.to_degrees(points))
    share /= np.bincount(zone, share)[zone]
    centres = np.column_stack([np.bincount(zone, share * axis) for axis in points.T])
    radii2 = np.bincount(zone, share * ((points - centres[zone]) ** 2).sum(axis=1)) + 0.01

    corners, cell = np.unique(np.floor(points) @ [1, 1j], return_inverse=True)
    overlap, spread = (sparse.csr_array((values, (zone, cell))) for values in (km2, share))
    pois = spread.T @ zones[POI_COLUMNS].to_numpy(float) if POI_COLUMNS[0] in zones else None
    population, xy = zones.population.to_numpy(float) + 1, np.column_stack([corners.real, corners.imag]) + 0.5
    town = Town(frame, country, xy, overlap.sum(axis=0), spread.T @ population, pois)
    index = pd.Index(zones.zone)
    pairs = index.get_indexer(flows.origin), index.get_indexer(flows.destination)
    observed = sparse.coo_array((flows["count"].to_numpy(float), pairs), (len(zones),) * 2).toarray()
    return Area(name, town, spread, overlap, population, centroids, centres, radii2, observed / observed.sum())


def read_areas(folder: Path) -> tuple[list[Area], dict[str, Area]]:
    """The US counties, and the other cities by name."""

    def read(name: str) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
        return gpd.read_parquet(folder / name / "zones.parquet"), pd.read_parquet(folder / name / "flows.parquet")

    zones, flows = read("us_lodes2018")
    by_county, parts = flows.groupby("area", observed=True), zones.groupby("area", observed=True)
    counties = [read_area(key, "US", part, by_county.get_group(key)) for key, part in parts]
    return counties, {name: read_area(name, country, *read(name)) for name, country in CITIES.items()}
