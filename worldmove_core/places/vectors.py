"""Read users' vector files into EPSG:4326.

GDAL picks a driver by a file's content, and some drivers follow links to other files and to URLs. So it only gets
binary formats whose signature has been checked, and a GeoPackage only without its programs. The text
formats are parsed here.
"""

import json
import re
import sqlite3
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import geopandas as gpd
import pyarrow.parquet as pq
import pyogrio
import shapely
from pyproj.exceptions import CRSError

from worldmove_core.errors import InputError
from worldmove_core.places.geopackage import inert_copy

MAX_MEGABYTES = 200  # of a file, and of what a zip unpacks to
_SHAPEFILE_PARTS = {".shp", ".shx", ".dbf", ".prj", ".cpg"}
_BROKEN = (
    RecursionError,
    *(ValueError, KeyError, TypeError, AttributeError, IndexError, RuntimeError, OSError),
    *(ElementTree.ParseError, zipfile.BadZipFile, shapely.errors.ShapelyError, CRSError, sqlite3.Error),
)


def _geojson(path: Path) -> gpd.GeoDataFrame:
    content = json.loads(path.read_bytes())
    if content["type"] == "FeatureCollection":
        features = content["features"]
    else:
        features = [content if content["type"] == "Feature" else {"geometry": content}]
    crs = content["crs"]["properties"]["name"] if content.get("crs") else "EPSG:4326"
    if not re.fullmatch(
        r"(?i)(urn:ogc:def:crs:|https?://www.opengis.net/def/crs/)?(EPSG|ESRI|OGC)[:/][\d.:/]*\w+", crs
    ):
        raise ValueError("its CRS is not named by a code, such as EPSG:4326")  # other forms can name files
    shapes = [feature["geometry"] and shapely.geometry.shape(feature["geometry"]) for feature in features]
    return gpd.GeoDataFrame([feature.get("properties") or {} for feature in features], geometry=shapes, crs=crs)


def _kml(path: Path) -> gpd.GeoDataFrame:
    def rings(polygon: ElementTree.Element, side: str) -> list[list[list[float]]]:
        texts = (node.text or "" for node in polygon.iterfind(f"{{*}}{side}BoundaryIs//{{*}}coordinates"))
        return [
            [[float(n) for n in point.split(",")[:2]] for point in text.replace(", ", ",").split()] for text in texts
        ]

    polygons = ElementTree.parse(path).iterfind(".//{*}Polygon")
    shapes = [shapely.Polygon(rings(polygon, "outer")[0], rings(polygon, "inner")) for polygon in polygons]
    return gpd.GeoDataFrame(geometry=shapes, crs="EPSG:4326")


def _only_layer(path: Path, signature: bytes) -> gpd.GeoDataFrame:
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise ValueError("its content is not what its name says")
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if len(layers) != 1:
        raise ValueError(f"it must hold one layer of shapes, and holds {len(layers)}: {', '.join(layers)}")
    return gpd.read_file(path, layer=layers[0])


def _shapefile(path: Path) -> gpd.GeoDataFrame:
    return _only_layer(path, b"\0\0\x27\x0a")


def _geopackage(path: Path) -> gpd.GeoDataFrame:
    with tempfile.TemporaryDirectory() as folder:
        return _only_layer(inert_copy(path, Path(folder, "copy.gpkg")), b"SQLite format 3\0")


def unpack(path: Path, endings: tuple[str, ...], folder: Path) -> Path:
    """The one file in a zip that has one of some endings, unpacked with a shapefile's other parts into a folder."""
    with zipfile.ZipFile(path) as archive:
        members = {Path(member.filename): member for member in archive.infolist() if "__MACOSX" not in member.filename}
        found = [name for name in members if name.suffix.lower() in endings]
        if len(found) != 1:
            raise ValueError(f"it must hold one file that ends in {' or '.join(endings)}, and holds {len(found)}")
        suffixes = {*_SHAPEFILE_PARTS, found[0].suffix.lower()}
        parts = [name for name in members if name.stem == found[0].stem and name.suffix.lower() in suffixes]
        if sum(members[name].file_size for name in parts) > MAX_MEGABYTES * 1e6:
            raise ValueError(f"it unpacks to more than the limit of {MAX_MEGABYTES} MB")
        for name in parts:
            Path(folder, f"unpacked{name.suffix.lower()}").write_bytes(archive.read(members[name]))
    return folder / f"unpacked{found[0].suffix.lower()}"


def _zipped(path: Path) -> gpd.GeoDataFrame:
    with tempfile.TemporaryDirectory() as folder:
        layer = unpack(path, (".shp", ".kml", ".gpkg", ".geojson"), Path(folder))
        return READERS[layer.suffix](layer)


def is_geoparquet(path: Path) -> bool:
    """Whether a file is Parquet that declares shapes."""
    try:
        return path.suffix.lower() == ".parquet" and b"geo" in (pq.read_schema(path).metadata or {})
    except (ValueError, OSError):
        return False


READERS: dict[str, Callable[[Path], gpd.GeoDataFrame]] = {
    ".geojson": _geojson,
    ".json": _geojson,
    ".kml": _kml,
    ".gpkg": _geopackage,
    ".shp": _shapefile,
    ".zip": _zipped,
    ".kmz": _zipped,
    ".parquet": gpd.read_parquet,
}


def read_layer(path: Path) -> gpd.GeoDataFrame:
    """The shapes of a GeoJSON, KML, GeoPackage or shapefile, zipped or not, with their attributes, in EPSG:4326."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.suffix.lower() not in READERS:
        raise InputError(f"Cannot read {path.name}: a file of shapes must end in {', '.join(READERS)}.")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path.name} is larger than the limit of {MAX_MEGABYTES} MB.")
    try:
        layer = READERS[path.suffix.lower()](path)
    except _BROKEN as error:
        cause = f"it lacks the member {error}" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot read {path.name}: {cause}.") from error
    if layer.crs is None:
        raise InputError(f"{path.name} declares no coordinate system. Add its .prj file, or save it as GeoJSON.")
    layer = layer[~(layer.geometry.isna() | layer.geometry.is_empty)]
    return layer.set_geometry(layer.geometry.force_2d()).to_crs("EPSG:4326")
