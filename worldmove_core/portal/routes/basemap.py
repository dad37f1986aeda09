"""The offline basemap: Web Mercator tiles and place names, drawn from the bundled data."""

import io
import math
from functools import cache, lru_cache

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from worldmove_core.environment import ASSETS
from worldmove_core.places import catalogue, gazetteer, land, settlement
from worldmove_core.places.patch import Patch
from worldmove_core.places.projection import Bounds, wrap
from worldmove_core.places.settlement import Settlement

OVERVIEW = ASSETS / "world" / "overview.parquet"
LINES = ASSETS / "world" / "lines.parquet"
TILE = 512  # pixels
MAX_ZOOM = 12
DETAIL_ZOOM = 6  # from here on, the detailed coast and built-up areas
MAX_LABELS = 40
_CANVAS = 2 * TILE  # drawn large and reduced, which smooths the edges
_WATER, _LAND, _TOWN, _CENTRE, _BORDER, _RIVER, _RAILWAY, _ROAD = range(8)
_PALETTE = bytes.fromhex("cfdde8 f7f6f2 efece5 e6e2d9 b4aeb8 9fc2df c4c1c6 e3cfae")
# The zoom from which each kind of line shows, and its colour and width.
_LINES = {"road": (6, _ROAD, 3), "railway": (7, _RAILWAY, 2), "river": (4, _RIVER, 6)}


@cache
def _overview(kind: str) -> shapely.STRtree:
    return shapely.STRtree(shapely.from_wkb(pd.read_parquet(OVERVIEW).query(f"kind == '{kind}'").wkb))


@cache
def _line_table() -> pd.DataFrame:
    return pd.read_parquet(LINES)


def _lines(kind: str, bounds: Bounds) -> NDArray:
    table = _line_table()
    west, south, east, north = bounds
    near = (table.west < east) & (table.east > west) & (table.south < north) & (table.north > south)
    return shapely.from_wkb(table.wkb[near & (table.kind == kind)].to_numpy())


def _mercator(lonlat: NDArray) -> NDArray:
    """Degrees, (n, 2), as shares of the world map's width from its north-west corner."""
    y = np.arcsinh(np.tan(np.radians(lonlat[:, 1].clip(-86, 86))))
    return np.column_stack([lonlat[:, 0] / 360 + 0.5, 0.5 - y / (2 * np.pi)])


def _latitude(y: NDArray) -> NDArray:
    return np.degrees(np.arctan(np.sinh((0.5 - y) * 2 * np.pi)))


def _built_up(bounds: Bounds, latitudes: NDArray) -> NDArray:
    """0 for open land, 1 for towns and 2 for urban centres, (canvas, canvas)."""
    patch = Patch.around(bounds, margin_km=3)
    classes = patch.read(settlement.PATH)
    (left, right), (top, bottom) = ~patch.transform @ (np.array(bounds[::2]), np.array(bounds[:0:-2]))
    rows = ((bounds[3] - latitudes) / (bounds[3] - bounds[1]) * _CANVAS).astype(int).clip(0, _CANVAS - 1)
    layers = (Image.fromarray((classes >= least) * np.uint8(255)) for least in (Settlement.SUBURB, Settlement.CENTRE))
    box = left, max(top, 0), right, min(bottom, patch.rows)
    town, centre = (np.asarray(layer.resize((_CANVAS,) * 2, Image.Resampling.BILINEAR, box)) > 127 for layer in layers)
    return (town.astype(np.uint8) + centre)[rows]


@lru_cache(maxsize=2048)
def tile(zoom: int, x: int, y: int) -> bytes:
    """A PNG of land, water, built-up areas, rivers, main roads, railways and borders."""
    tiles = 2**zoom
    south, north = _latitude(np.array([y + 1, y]) / tiles)
    bounds = x / tiles * 360 - 180, south, (x + 1) / tiles * 360 - 180, north

    def pixels(lines: NDArray) -> list[list[float]]:
        xy = (_mercator(shapely.get_coordinates(lines)) * tiles - [x, y]) * _CANVAS
        return [part.ravel().tolist() for part in np.split(xy, np.cumsum(shapely.get_num_coordinates(lines)))[:-1]]

    def visible(tree: shapely.STRtree) -> NDArray:
        return tree.geometries[tree.query(shapely.box(*bounds))]

    shapes = visible(shapely.STRtree(land.polygons(bounds)) if zoom >= DETAIL_ZOOM else _overview("land"))
    # Larger shapes first, so that an island is drawn over the lake that it lies in.
    rings, owner = shapely.get_rings(shapes[np.argsort(-shapely.area(shapely.envelope(shapes)))], return_index=True)
    image = Image.new("L", (_CANVAS,) * 2, _WATER)
    draw = ImageDraw.Draw(image)
    for ring, outer in zip(pixels(rings), np.diff(owner, prepend=-1) > 0, strict=True):
        draw.polygon(ring, _LAND if outer else _WATER)
    if zoom >= DETAIL_ZOOM:
        latitudes = _latitude((y + (np.arange(_CANVAS) + 0.5) / _CANVAS) / tiles)
        image = Image.fromarray(np.asarray(image) * (_LAND + _built_up(bounds, latitudes)))
    shore = np.asarray(image) == _WATER
    draw = ImageDraw.Draw(image := image.copy())
    for kind, (least_zoom, colour, width) in _LINES.items():
        for line in pixels(_lines(kind, bounds)) if zoom >= least_zoom else []:
            draw.line(line, colour, width=width if zoom > least_zoom + 1 else 2, joint="curve")
    image.paste(_WATER, mask=Image.fromarray(shore))  # the lines are coarser than the coast
    for line in pixels(visible(_overview("border"))):
        ImageDraw.Draw(image).line(line, _BORDER, width=1 if zoom < 3 else 2)
    image.putpalette(_PALETTE)
    image.convert("RGB").reduce(2).save(out := io.BytesIO(), "PNG", compress_level=2)
    return out.getvalue()


@cache
def _cities() -> pd.DataFrame:
    return catalogue.table().to_pandas().query("part_of == ''")


def labels(bounds: Bounds, zoom: float) -> list[tuple[str, float, float]]:
    """Names, with longitude and latitude, of the largest places in view that do not overlap at a zoom."""
    west, south, east, north = bounds
    places = _cities().assign(lon=lambda table: wrap(table.lon, (west + east) / 2))
    places = places[places.lon.between(west, east) & places.lat.between(south, north)].head(400)
    if zoom >= DETAIL_ZOOM:
        places = pd.concat([places, gazetteer.within(bounds).nlargest(400, "population")]).drop_duplicates("name")
    lonlat = places[["lon", "lat"]].to_numpy()
    kept: list[tuple[str, float, float]] = []
    taken: list[tuple[float, float, float]] = []
    for name, (lon, lat), (x, y) in zip(
        places["name"], lonlat, _mercator(lonlat) * TILE * math.exp2(zoom), strict=True
    ):
        reach = 3.3 * len(name) + 18
        if len(kept) < MAX_LABELS and all(abs(x - a) > reach + r or abs(y - b) > 42 for a, b, r in taken):
            kept.append((name, float(lon), float(lat)))
            taken.append((x, y, reach))
    return kept
