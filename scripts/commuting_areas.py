"""Observed commuting flows, laid over the 1 km grid."""

from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.transform import Affine, from_bounds
from scipy import ndimage, sparse

from worldmove_core.places.projection import LocalProjection
from worldmove_core.profile.land_use import LandUse
from worldmove_core.sources.categories import POI_COLUMNS
from worldmove_core.sources.estimate import estimate

# Each is a folder, and which of its zones to take.
CITIES = {
    "sydney": ("australia", "area == 'Greater Sydney'"),
    "adelaide": ("australia", "area == 'Greater Adelaide'"),
    **{name: (name, "zone == zone") for name in ("paris", "leeds", "lima", "shenzhen")},
}
REGIONS = {
    "canberra": ("australia", "area == 'Australian Capital Territory'"),
    "hobart": ("australia", "area == 'Greater Hobart'"),
    "hunter": ("australia", "area == 'Rest of NSW' and 150.9 < lon < 152.4 and -33.2 < lat < -32.4"),
    "illawarra": ("australia", "area == 'Rest of NSW' and 150.3 < lon < 151 and -35.1 < lat < -34.2"),
    "northern rivers": ("australia", "area == 'Rest of NSW' and lon > 153 and lat > -29.1"),
    "northern tasmania": ("australia", "area == 'Rest of Tas.' and 145.7 < lon < 147.4 and -41.6 < lat < -40.9"),
}
STEP_KM = 0.2


@dataclass
class Area:
    """A county, a city or a region: its cells, its zones and its observed flows."""

    name: str
    land_use: LandUse  # with the bundled population
    census: LandUse  # with the zones' own
    cell_shares: sparse.csr_array  # the share of each cell's area in each zone, (zones, cells)
    home_shares: sparse.csr_array  # the same for the census's people
    centroids: NDArray  # km, (zones, 2)
    observed: NDArray  # shares, (zones, zones)


def _people(lonlat: NDArray) -> NDArray:
    """The bundled people a km2 at points."""
    people, bounds = estimate((*lonlat.min(axis=0), *lonlat.max(axis=0)))
    transform = from_bounds(*bounds, *people.shape[::-1])
    column, row = ~transform @ tuple(lonlat.T)
    km2 = (transform.a * 111.195) ** 2 * np.cos(np.radians(lonlat[:, 1]))
    return ndimage.map_coordinates(people, np.floor([row, column]), order=0, mode="nearest") / km2


def read_area(name: str, zones: gpd.GeoDataFrame, flows: pd.DataFrame) -> Area:
    projection = LocalProjection(zones.lon.mean(), zones.lat.mean())
    shapes = shapely.transform(zones.geometry.values, projection.to_km)
    west, south, east, north = shapely.total_bounds(shapes)
    size = int((north - south) / STEP_KM) + 1, int((east - west) / STEP_KM) + 1
    transform = Affine(STEP_KM, 0, west, 0, STEP_KM, south)
    image = rasterize(zip(shapes, range(len(zones)), strict=True), size, -1, transform=transform, dtype="int32")
    row, col = np.nonzero(image >= 0)
    centroids = projection.to_km(zones[["lon", "lat"]].to_numpy())
    # Each zone also gets its centroid, in case it is smaller than a pixel.
    points = np.vstack([np.column_stack(transform @ (col + 0.5, row + 0.5)), centroids])
    zone = np.r_[image[row, col], : len(zones)]
    km2 = np.r_[np.full(len(row), STEP_KM**2), np.full(len(zones), 1e-3)]
    people = km2 * (_people(projection.to_degrees(points)) + 0.1)

    corners, cell = np.unique(np.floor(points) @ [1, 1j], return_inverse=True)
    overlap, spread = (sparse.csr_array((v, (zone, cell))) for v in (km2, people / np.bincount(zone, people)[zone]))
    pois = spread.T @ zones[POI_COLUMNS].to_numpy(float) if POI_COLUMNS[0] in zones else None
    xy = np.column_stack([corners.real, corners.imag]) + 0.5
    homes = spread * (zones.population.to_numpy()[:, None] + 1)
    land_use = LandUse(projection, xy, overlap.sum(axis=0), np.bincount(cell, people), pois, np.ones(len(xy), bool))

    index = pd.Index(zones.zone)
    origin = index.get_indexer(flows.origin)
    destination = index.get_indexer(flows.destination)
    kept = (origin >= 0) & (destination >= 0)
    observed = sparse.coo_array(
        (flows["count"].to_numpy(float)[kept], (origin[kept], destination[kept])), (len(zones),) * 2
    )
    cell_shares, home_shares = (sparse.csr_array(part / part.sum(axis=0)) for part in (overlap, homes))
    census = replace(land_use, population=homes.sum(axis=0))
    return Area(name, land_use, census, cell_shares, home_shares, centroids, observed.toarray() / observed.sum())


def _tables(folder: Path) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    return gpd.read_parquet(folder / "zones.parquet"), pd.read_parquet(folder / "flows.parquet")


def read_places(data: Path, places: dict[str, tuple[str, str]]) -> list[Area]:
    """Some of `CITIES` and `REGIONS`."""
    tables = {folder: _tables(data / folder) for folder, _ in places.values()}
    return [read_area(name, tables[f][0].query(query), tables[f][1]) for name, (f, query) in places.items()]


def read_counties(data: Path) -> list[Area]:
    zones, flows = _tables(data / "us_lodes2018")
    by_county = flows.groupby("area", observed=True)
    return [read_area(key, part, by_county.get_group(key)) for key, part in zones.groupby("area", observed=True)]
