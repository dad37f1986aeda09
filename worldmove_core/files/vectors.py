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
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely
from numpy.typing import NDArray
from pyproj.exceptions import CRSError

from worldmove_core.errors import InputError
from worldmove_core.files import parquet, text
from worldmove_core.files.crossings import check_each
from worldmove_core.files.geopackage import inert_copy
from worldmove_core.files.table import Table, check_shape, distinct
from worldmove_core.files.user_file import UserFile

MAX_MEGABYTES = 200  # of a file, and of what it unpacks to
MAX_SHAPES = 1_000_000
MAX_ITEMS = 12_000_000  # numbers, lists and members in GeoJSON or KML, each of which takes about 80 bytes when parsed
_SHAPEFILE_PARTS = {".shp", ".shx", ".dbf", ".prj", ".cpg"}
_ZIPPED = (".shp", ".kml", ".gpkg", ".geojson")
_BROKEN = (
    *(RecursionError, ValueError, KeyError, TypeError, AttributeError, IndexError, RuntimeError, OSError, EOFError),
    *(ElementTree.ParseError, zipfile.BadZipFile, zlib.error, shapely.errors.ShapelyError, CRSError, sqlite3.Error),
)
type Layer = tuple[Table, gpd.GeoSeries]


def _bounded_text(file: UserFile, marks: str) -> str:
    blocks = list(text.blocks(file, MAX_MEGABYTES))
    if sum(block.count(mark) for block in blocks for mark in marks) > MAX_ITEMS:
        raise ValueError(f"it has more than the limit of {MAX_ITEMS:,} items. Save it as a GeoPackage")
    return "".join(blocks)


def _of_records(file: UserFile, records: list[dict[str, Any]], shapes: list[Any], crs: str) -> Layer:
    if not records:
        raise InputError(f"{file.name} holds no polygon or point.")
    check_shape(file.name, len(records), 1, MAX_SHAPES)
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_shape(file.name, len(records), len(keys))
    table = Table(
        file,
        distinct(keys),
        lambda position: pd.Series([record.get(keys[position]) for record in records]),
        np.arange(len(records)) + 1,
    )
    return table, gpd.GeoSeries(shapes, crs=crs)


def _geojson(file: UserFile) -> Layer:
    content = json.loads(_bounded_text(file, ",[{"))
    if content["type"] == "FeatureCollection":
        features = content["features"]
    else:
        features = [content if content["type"] == "Feature" else {"geometry": content}]
    crs = content["crs"]["properties"]["name"] if content.get("crs") else "EPSG:4326"
    if not re.fullmatch(
        r"(?i)(urn:ogc:def:crs:|https?://www.opengis.net/def/crs/)?(EPSG|ESRI|OGC)[:/][\d.:/]*\w+", crs
    ):
        raise ValueError("its CRS is not named by a code, such as EPSG:4326")  # other forms can name files
    check_shape(file.name, len(features), 1, MAX_SHAPES)
    shapes = [shapely.geometry.shape(shape) if (shape := feature.pop("geometry")) else None for feature in features]
    ids = ({"id": feature["id"]} if "id" in feature else {} for feature in features)
    return _of_records(
        file, [key | (f.get("properties") or {}) for key, f in zip(ids, features, strict=True)], shapes, crs
    )


def _kml(file: UserFile) -> Layer:
    def points(node: ElementTree.Element, path: str) -> list[list[list[float]]]:
        texts = ((found.text or "").replace(", ", ",") for found in node.iterfind(f"{path}{{*}}coordinates"))
        return [[[float(n) for n in point.split(",")[:2]] for point in some.split()] for some in texts]

    def shape(mark: ElementTree.Element) -> shapely.Geometry | None:
        polygons = [
            shapely.Polygon(points(part, "{*}outerBoundaryIs//")[0], points(part, "{*}innerBoundaryIs//"))
            for part in mark.iterfind(".//{*}Polygon")
        ]
        spots = [shapely.Point(found[0]) for found in points(mark, ".//{*}Point/")]
        return shapely.MultiPolygon(polygons) if polygons else next(iter(spots), None)

    def record(mark: ElementTree.Element) -> dict[str, Any]:
        fields = {node.get("name", ""): node.findtext("{*}value") for node in mark.iterfind(".//{*}Data")}
        fields |= {node.get("name", ""): node.text for node in mark.iterfind(".//{*}SimpleData")}
        return ({"name": name.strip()} if (name := mark.findtext("{*}name")) else {}) | fields

    if "<!ENTITY" in (content := _bounded_text(file, ",<=")):
        raise ValueError("it declares XML entities, which KML does not use")
    root = ElementTree.fromstring(content)
    marks = root.findall(".//{*}Placemark") or [root]
    return _of_records(file, list(map(record, marks)), list(map(shape, marks)), "EPSG:4326")


@contextmanager
def _for_gdal(file: UserFile) -> Iterator[Path]:
    """A shapefile, or a GeoPackage's inert copy."""
    with file.path.open("rb") as raw:
        if not raw.read(16).startswith(b"\0\0\x27\x0a" if file.ending == ".shp" else b"SQLite format 3\0"):
            raise ValueError("its content is not what its name says")
    with tempfile.TemporaryDirectory() as folder:
        yield file.path if file.ending == ".shp" else inert_copy(file.path, Path(folder, "copy.gpkg"))


def _gdal_layers(path: Path) -> list[str]:
    return [name for name, geometry in pyogrio.list_layers(path) if geometry]


def _binary(file: UserFile) -> Layer:
    with _for_gdal(file) as path:
        layer = file.one_of(layers := _gdal_layers(path)) if file.ending == ".gpkg" else None
        info = pyogrio.read_info(path, layer, force_feature_count=True)
        check_shape(file.name, info["features"], len(info["fields"]), MAX_SHAPES)
        encoding = file.encoding or None if file.ending == ".shp" else None
        meta, stored = pyogrio.read_arrow(path, layer, encoding, max_features=MAX_SHAPES + 1)
    check_shape(file.name, len(stored), 1, MAX_SHAPES)  # a GeoPackage states its own count
    shapes = gpd.GeoSeries.from_wkb(stored[name := meta["geometry_name"] or "wkb_geometry"], crs=meta["crs"])
    stored = stored.drop_columns(name)

    def load(position: int) -> pd.Series:
        try:
            stored.column(position).validate(full=True)
        except pa.ArrowInvalid as error:
            raise text.not_text(file) from error
        return stored.column(position).to_pandas()

    notes = [f"The layer is {layer}."] if layer and len(layers) > 1 else []
    return Table(file, distinct(stored.column_names), load, np.arange(len(stored)) + 1, notes=notes), shapes


def _geoparquet(file: UserFile) -> Layer:
    table = parquet.read(file, MAX_SHAPES)
    name = json.loads(pq.read_schema(file.path).metadata[b"geo"])["primary_column"]
    parquet.check_column(file, name, MAX_MEGABYTES)
    kept = [position for position, header in enumerate(table.headers) if header not in (name, "bbox")]
    attributes = replace(table, headers=[table.headers[at] for at in kept], load=lambda at: table.load(kept[at]))
    return attributes, gpd.read_parquet(file.path, columns=[name]).geometry


def _members(archive: zipfile.ZipFile, endings: tuple[str, ...]) -> dict[str, Path]:
    """The files in a zip that have one of some endings, by their names as layers."""
    paths = [Path(name) for name in archive.namelist() if "__MACOSX" not in name and name.lower().endswith(endings)]
    stems = [path.stem for path in paths]
    return dict(zip(stems if len(set(stems)) == len(stems) else map(str, paths), paths, strict=True))


@contextmanager
def unzipped(file: UserFile, endings: tuple[str, ...] = _ZIPPED) -> Iterator[UserFile]:
    """The only file in a zip that has one of some endings, or the chosen one, with a shapefile's other parts."""
    with _explained(file), zipfile.ZipFile(file.path) as archive, tempfile.TemporaryDirectory() as folder:
        if not (found := _members(archive, endings)):
            raise ValueError(f"it holds no file that ends in {' or '.join(endings)}")
        chosen = found[file.one_of(list(found))] if len(found) > 1 else next(iter(found.values()))
        parts = [
            member
            for member in archive.infolist()
            if (path := Path(member.filename)).with_name(path.stem) == chosen.with_name(chosen.stem)
            and path.suffix.lower() in {*_SHAPEFILE_PARTS, chosen.suffix.lower()}
        ]
        if sum(member.file_size for member in parts) > MAX_MEGABYTES * 1e6:
            raise ValueError(f"it unpacks to more than the limit of {MAX_MEGABYTES} MB")
        for member in parts:
            with archive.open(member) as packed:
                Path(folder, chosen.stem + Path(member.filename).suffix.lower()).write_bytes(
                    packed.read(member.file_size)
                )
        path = Path(folder, chosen.stem + chosen.suffix.lower())
        yield replace(file, path=path, layer=file.layer if len(found) == 1 and path.suffix == ".gpkg" else "")


def _zipped(file: UserFile) -> Layer:
    with unzipped(file) as inner:
        table, shapes = READERS[inner.ending](inner)
    return replace(table, file=file, notes=[f"It holds {inner.name}.", *table.notes]), shapes


READERS: dict[str, Callable[[UserFile], Layer]] = {
    ".geojson": _geojson,
    ".json": _geojson,
    ".kml": _kml,
    ".gpkg": _binary,
    ".shp": _binary,
    ".zip": _zipped,
    ".kmz": _zipped,
    ".parquet": _geoparquet,
}


@contextmanager
def _explained(file: UserFile) -> Iterator[None]:
    file.check_size(MAX_MEGABYTES)
    try:
        yield
    except InputError:
        raise
    except _BROKEN as error:
        if type(error) in (ValueError, json.JSONDecodeError, ElementTree.ParseError):
            cause = str(error)
        elif isinstance(error, KeyError):
            cause = f"it lacks the member {error}"
        else:  # a library's own words would mean little, and may name a temporary path
            cause = f"it is damaged, or is not a {file.ending} file of shapes"
        raise InputError(f"Cannot read {file.name}: {cause.rstrip('.')}.") from error


def layers(file: UserFile) -> list[str]:
    """The layers among which a user may choose."""
    with _explained(file):
        if file.ending == ".gpkg":
            with _for_gdal(file) as path:
                return _gdal_layers(path)
        if file.ending != ".zip":
            return []
        with zipfile.ZipFile(file.path) as archive:
            found = _members(archive, _ZIPPED)
        if len(found) != 1:
            return list(found)
        with unzipped(file) as inner:
            return layers(inner) or list(found)


def read_layer(file: UserFile) -> tuple[Table, NDArray]:
    """A vector file's attributes, and each row's shape in EPSG:4326, or None."""
    if file.ending not in READERS:
        raise InputError(f"Cannot read {file.name}: a file of shapes must end in {', '.join(READERS)}.")
    with _explained(file):
        table, shapes = READERS[file.ending](file)
        if shapes.crs is None:
            raise InputError(f"{file.name} declares no coordinate system. Add its .prj file, or save it as GeoJSON.")
        shapes = shapes.force_2d() if shapes.has_z.any() else shapes
        shapes = shapes if shapes.crs.equals("EPSG:4326", ignore_axis_order=True) else shapes.to_crs("EPSG:4326")
        check_each(shapes.to_numpy(), file.name)
    return table, shapes.mask(shapes.is_empty).to_numpy()
