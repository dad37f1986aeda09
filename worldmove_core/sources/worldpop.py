"""WorldPop's Global 2 population rasters, a country at a time."""

import json
from pathlib import Path

import numpy as np
import shapely

from worldmove_core.errors import ServiceError
from worldmove_core.places import gazetteer
from worldmove_core.places.countries import countries
from worldmove_core.progress import Progress
from worldmove_core.sources import web
from worldmove_core.sources.raster import whole_geotiff

FILES = web.Service("WorldPop", "WORLDMOVE_WORLDPOP_URL", "https://data.worldpop.org")
INDEX = web.Service("WorldPop's index", "WORLDMOVE_WORLDPOP_INDEX_URL", "https://hub.worldpop.org", keep_days=30)
YEAR = 2025
_BORDER_DEGREES = 0.03  # the nearest place tells a point's country only this well


def countries_in(shape: shapely.Geometry) -> list[str]:
    """Alpha-3 codes of the countries that an area touches or lies close to."""
    near = shape.simplify(0.005).buffer(_BORDER_DEGREES, quad_segs=2)
    rim = gazetteer.nearest(*shapely.get_coordinates(shapely.segmentize(near, 0.02)).T)
    places = gazetteer.within(near.bounds)
    codes = np.union1d(
        rim.country.astype(str), places.country[shapely.contains_xy(near, places.lon, places.lat)].astype(str)
    )
    return [countries()[code].alpha3 for code in codes]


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


def rasters(shape: shapely.Geometry, progress: Progress, fine: bool = False) -> list[Path]:
    """The rasters that cover an area. Each is empty beyond its country, so they add up."""
    return [raster_of(country, fine, progress) for country in countries_in(shape)]
