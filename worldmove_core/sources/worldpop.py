"""WorldPop's Global 2 population rasters, a country at a time."""

import json
from pathlib import Path

import numpy as np
import shapely

from worldmove_core.errors import ServiceError
from worldmove_core.places import borders
from worldmove_core.places.countries import countries
from worldmove_core.progress import Progress
from worldmove_core.sources import web
from worldmove_core.sources.estimate import density_at
from worldmove_core.sources.raster import whole_geotiff

FILES = web.Service("WorldPop", "WORLDMOVE_WORLDPOP_URL", "https://data.worldpop.org")
INDEX = web.Service("WorldPop's index", "WORLDMOVE_WORLDPOP_INDEX_URL", "https://hub.worldpop.org", keep_days=30)
YEAR = 2025
WITHOUT_RASTER = ("VAT", "SGS", "IOT", "ATF", "UMI", "ATA", "BVT", "HMD")
# Of an area's estimated people, for a country's raster to be fetched. An outline strays over a closed border by less.
LEAST_SHARE = 0.005
LEAST_SHARE_IF_CLOSED = 0.1
_PROBES = 40_000


def _shares(shape: shapely.Geometry) -> dict[str, float]:
    """The share of an area's estimated people who live in each country."""
    west, south, east, north = shape.bounds
    step = np.sqrt(shape.envelope.area / _PROBES)
    lattice = np.dstack(np.meshgrid(np.arange(west, east, step), np.arange(south, north, step))).reshape(-1, 2)
    points = np.vstack([lattice[shapely.contains_xy(shape, lattice)], shape.point_on_surface().coords])
    codes, country = np.unique(borders.countries_at(points), return_inverse=True)
    people = np.bincount(country, density_at(points) + 1e-6)
    return dict(zip(codes.tolist(), people / people.sum(), strict=True))


def _listed_path(body: Path) -> Path:
    entries = [entry for entry in json.loads(body.read_bytes())["data"] if entry["popyear"] == str(YEAR)]
    if not entries or "/GIS/" not in entries[0]["files"][0]:
        raise ServiceError(f"WorldPop lists no raster for {YEAR}", 404)
    body.write_text("/GIS/" + entries[0]["files"][0].split("/GIS/", 1)[1])
    return body


def raster_of(country: str, fine: bool, progress: Progress) -> Path:
    """A country's GeoTIFF of people a pixel, at 1 km or, if `fine`, 100 m."""
    size, folder, ending = ("100m", "100m", "") if fine else ("1km", "1km_ua", "_UA")
    country = {"XKX": "KOS"}.get(country, country)
    name = f"{country.lower()}_pop_{YEAR}_CN_{size}_R2025A{ending}_v1.tif"
    path = f"/GIS/Population/Global_2015_2030/R2025A/{YEAR}/{country}/v1/{folder}/constrained/{name}"
    try:
        return web.fetch(FILES, path, whole_geotiff, progress)
    except ServiceError as error:
        if error.status != 404:
            raise
        try:
            listed = web.fetch(INDEX, f"/rest/data/pop/G2_CN_POP_R25A_{size}?iso3={country}", _listed_path, progress)
        except ServiceError:
            raise ServiceError(f"WorldPop has no raster of {country} (HTTP 404)", 404) from error
        return web.fetch(FILES, listed.read_text(), whole_geotiff, progress)


def rasters(shape: shapely.Geometry, progress: Progress, fine: bool = False) -> web.Answers:
    """The rasters that cover an area, but for slivers of other countries. Each is empty beyond its own, so they add."""
    main = max(shares := _shares(shape), key=shares.__getitem__)
    served = [
        code
        for code, share in shares.items()
        if share >= (LEAST_SHARE if borders.are_open(code, main) else LEAST_SHARE_IF_CLOSED)
        and countries()[code].alpha3 not in WITHOUT_RASTER
    ]
    if main not in served:
        raise ServiceError(f"WorldPop has no raster of {countries()[main].name}. Use the estimate, or GHS-POP")
    gaps = shapely.union_all([borders.territory(code) & shape.envelope for code in shares if code not in served])
    return web.Answers([raster_of(countries()[code].alpha3, fine, progress) for code in served], gaps)
