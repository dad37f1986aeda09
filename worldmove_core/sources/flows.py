"""Users' home-to-work flows: a table with zones, a table with coordinates, or WorldOD's matrix and shapefile."""

import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.sources import tables
from worldmove_core.sources.layers import read_located
from worldmove_core.sources.tables import Table

ORIGIN = ("origin", "home", "from", "source", "o", "origin_id", "origin_zone", "h_geocode", "geo_code1")
DESTINATION = (
    "destination",
    "dest",
    "work",
    "to",
    "target",
    "d",
    "destination_id",
    "destination_zone",
    "w_geocode",
    "geo_code2",
)
COUNT = (
    "commuters",
    "count",
    "flow",
    "flows",
    "trips",
    "volume",
    "people",
    "workers",
    "total",
    "all",
    "s000",
    "n",
    "value",
)
_ZONE_FILES = ("zones", "regions", "locations", "cells")
_ZONE_ENDINGS = (".parquet", ".gpkg", ".geojson", ".shp", ".zip", ".csv")


@dataclass(frozen=True)
class ZoneFlows:
    """Commuters between zones, which are polygons or points in EPSG:4326."""

    shapes: NDArray
    origin: NDArray
    destination: NDArray  # -1, like an origin, where the zones lack the id
    commuters: NDArray


def files_of(path: Path, zones: Path | None) -> list[Path]:
    """The file of flows and, if it is given or lies beside it under a usual name, the file of zones."""
    if path.is_dir():
        found = [
            file
            for name in ("generation.npy", "flows.parquet", "flows.csv", "od.parquet", "od.csv")
            if (file := path / name).is_file()
        ]
        if not found:
            raise InputError(f"{path} holds no generation.npy, flows.csv or flows.parquet.")
        path = found[0]
    if zones or path.suffix.lower() == ".zip":
        return [path, *([zones] if zones else [])]
    folders = path.parent, path.absolute().parent.parent.parent / "CityAndRegionSplit" / path.absolute().parent.name
    beside = (folder / f"{stem}{ending}" for folder in folders for stem in _ZONE_FILES for ending in _ZONE_ENDINGS)
    return [path, *[file for file in beside if file.is_file()][:1]]


def _ids(column: pd.Series) -> pd.Series:
    """Ids as text, however a spreadsheet has treated their leading zeros and decimals."""
    return column.astype("str").str.strip().str.lower().str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True)


def _ends(names: tuple[str, ...], axes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(form for name in names[:5] for axis in axes for form in (f"{name}_{axis}", f"{axis}_{name}"))


def _between_points(table: Table) -> ZoneFlows:
    ends = [table.lonlat(_ends(names, tables.LON), _ends(names, tables.LAT)) for names in (ORIGIN, DESTINATION)]
    points, zone = np.unique(np.nan_to_num(np.vstack(ends), nan=-90) @ [1, 1j], return_inverse=True)
    return ZoneFlows(
        shapely.points(points.real, points.imag), zone[: len(table.rows)], zone[len(table.rows) :], table.counts(COUNT)
    )


def _between_zones(table: Table, path: Path) -> ZoneFlows:
    zones, shapes = read_located(path, ["id", "zone"])
    origin, destination = _ids(table.column(ORIGIN)), _ids(table.column(DESTINATION))
    used = pd.concat([origin, destination]).drop_duplicates()
    options = [ids for _, column in zones.rows.items() if (ids := _ids(column)).is_unique]
    best = max(options, key=lambda ids: used.isin(ids).sum(), default=None)
    if best is None or not used.isin(best).any():
        raise InputError(
            f"No column of {path.name} holds, once each, the zone ids of {table.name}, such as {used.iloc[0]!r}."
        )
    index = pd.Index(best)
    return ZoneFlows(
        shapes, index.get_indexer(pd.Index(origin)), index.get_indexer(pd.Index(destination)), table.counts(COUNT)
    )


def _matrix(path: Path, zones: Path) -> ZoneFlows:
    shapes = read_located(zones)[1]
    try:
        matrix = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, OSError, EOFError) as error:
        raise InputError(f"Cannot read {path.name}: it is not a plain array of numbers.") from error
    if matrix.shape != (len(shapes),) * 2:
        raise InputError(f"{path.name} has the shape {matrix.shape}, but {zones.name} has {len(shapes)} zones.")
    if matrix.dtype.kind not in "fiu" or not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise InputError(f"{path.name} holds values that are not counts.")
    origin, destination = np.nonzero(matrix)
    return ZoneFlows(shapes, origin, destination, np.array(matrix[origin, destination], float))


def read(path: Path, zones: Path | None = None) -> ZoneFlows:
    """Flows from the result of `files_of`. A zip holds a matrix or a table, and a layer of shapes."""
    if path.suffix.lower() == ".zip":
        from worldmove_core.places.vectors import unpack

        with tempfile.TemporaryDirectory() as folder:
            try:
                inner = unpack(path, (".npy", ".csv"), Path(folder))
            except (ValueError, zipfile.BadZipFile) as error:
                raise InputError(f"Cannot read {path.name}: {error}.") from error
            return read(inner, zones or path)
    if path.suffix.lower() != ".npy":
        coordinates = [name for names in (ORIGIN, DESTINATION) for name in _ends(names, tables.LON + tables.LAT)]
        table = tables.read_table(path, [*ORIGIN, *DESTINATION, *COUNT, *coordinates])
        if table.find(coordinates):
            return _between_points(table)
    if zones is None:
        raise InputError(
            f"{path.name} names zones, so it needs a file of their shapes or points: give it as the zones."
        )
    return _matrix(path, zones) if path.suffix.lower() == ".npy" else _between_zones(table, zones)
