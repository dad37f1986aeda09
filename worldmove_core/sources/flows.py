"""Users' home-to-work flows: a table with zones, a table with coordinates, or WorldOD's matrix and shapefile."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import numbers
from worldmove_core.files.located import MAX_ZONES, Located, read_located, read_table
from worldmove_core.files.table import MAX_MEGABYTES, Table, check_shape
from worldmove_core.files.user_file import File, UserFile

RIVAL = 0.8  # of the ids that the best column of the zones holds; another that holds as many could be meant
_FLOW_FILES = ("generation.npy", "flows.parquet", "flows.csv", "od.parquet", "od.csv")
_ZONE_FILES = ("zones", "regions", "locations", "cells")
_ZONE_ENDINGS = (".parquet", ".gpkg", ".geojson", ".shp", ".zip", ".csv")


@dataclass(frozen=True)
class ZoneFlows:
    """Commuters between zones, which are polygons or points in EPSG:4326."""

    shapes: NDArray
    origin: NDArray
    destination: NDArray  # -1, like an origin, where the zones lack the id
    commuters: NDArray  # NaN where the count is blank
    account: str


def files_of(od: File | None, zones: File | None) -> tuple[File | None, File | None]:
    """The file of flows and, if it is given or lies beside it under a usual name, the file of zones."""
    if not od:
        if zones:
            raise InputError("Zones belong to a table of flows. Give the flows too.")
        return None, None
    if (path := Path(od)).is_dir():
        if not (found := [file for name in _FLOW_FILES if (file := path / name).is_file()]):
            raise InputError(f"{path} holds no generation.npy, flows.csv or flows.parquet.")
        od = path = found[0]
    if zones or path.suffix.lower() == ".zip":
        return od, zones or path
    folders = path.parent, path.absolute().parent.parent.parent / "CityAndRegionSplit" / path.absolute().parent.name
    beside = (folder / f"{stem}{ending}" for folder in folders for stem in _ZONE_FILES for ending in _ZONE_ENDINGS)
    return od, next((file for file in beside if file.is_file() and file != path), None)


def _ids(column: pd.Series) -> pd.Series:
    """Ids as text, however a spreadsheet has treated their leading zeros and decimals."""
    text = column.astype("str").str.normalize("NFKC").str.replace(r"\s+", " ", regex=True).str.strip().str.lower()
    return text.str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True).replace("", np.nan)


def _commuters(table: Table) -> NDArray:
    table.dropped(np.isnan(commuters := numbers.counts(table, "count")), "with no count")
    return commuters


def _between_points(table: Table) -> ZoneFlows:
    def numbered(steps: int) -> tuple[NDArray, NDArray]:
        keys = [
            (numbers.lonlat(table, f"{end}_lon", f"{end}_lat") * steps).round() @ [1, 1j]
            for end in ("origin", "destination")
        ]
        index = pd.Index(pd.unique(np.concatenate([pd.unique(some) for some in keys]))).dropna()
        return np.array([index.get_indexer(pd.Index(some)) for some in keys], np.int32), index.to_numpy() / steps

    zone, points = numbered(10**5)
    if len(points) > MAX_ZONES:  # addresses, which lose nothing by being gathered to a few hundred metres
        zone, points = numbered(400)
    check_shape(f"The list of places in {table.name}", len(points), 1, MAX_ZONES)
    commuters = _commuters(table)
    origin, destination = zone
    return ZoneFlows(shapely.points(points.real, points.imag), origin, destination, commuters, table.account)


def _zone_ids(zones: Table, used: pd.Series, name: str) -> pd.Series:
    """Take the column of the zones that holds the `used` ids of the flows."""
    named = zones.candidates("zone") if zones.is_chosen("zone") else zones.named("zone")
    columns = {h: _ids(zones.values(h)) for h in named or zones.headers if h not in zones.taken.values()}
    held = {header: used.isin(ids).sum() for header, ids in columns.items()}
    if named and not any(held.values()) and not zones.is_chosen("zone"):
        return _zone_ids(replace(zones, taken=zones.taken | {"name": named[0]}), used, name)
    if not any(held.values()):
        zones.ask("zone", f"has no column with the ids of {name}, such as {used.iloc[0]!r}. It has", zones.headers)
    rivals = [header for header in columns if held[header] >= RIVAL * max(held.values())]
    rivals = [header for header in rivals if columns[header].dropna().is_unique] or rivals
    best = max(rivals, key=held.__getitem__)
    if any(
        not columns[header].where(columns[header].isin(used)).equals(columns[best].where(columns[best].isin(used)))
        for header in rivals
    ):
        zones.ask("zone", f"has several columns that hold the ids of {name}", rivals)
    return columns[zones.take("zone", best)]


def _between_zones(table: Table, zones: Located) -> ZoneFlows:
    ends = [pd.factorize(table.column(end)) for end in ("origin", "destination")]
    names = [_ids(pd.Series(spellings)) for _, spellings in ends]
    if not len(used := pd.concat(names).dropna().drop_duplicates()):
        raise InputError(f"No row of {table.name} names a zone.")
    zone, ids = pd.factorize(_zone_ids(zones.table, used, table.name))
    origin, destination = (
        np.r_[ids.get_indexer(pd.Index(some)), -1][codes] for some, (codes, _) in zip(names, ends, strict=True)
    )
    if len(strangers := used[~used.isin(ids)]):
        table.notes.append(
            f"{len(strangers):,} of its ids are not among the zones, such as {strangers.iloc[0][:40]!r}."
        )
    commuters = _commuters(table)
    account = f"{table.account} Its zones: {zones.table.account}"
    return ZoneFlows(zones.merged(zone), origin, destination, commuters, account)


def _matrix(file: UserFile, zones: Located) -> ZoneFlows:
    file.check_size(MAX_MEGABYTES)
    try:
        matrix = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except (ValueError, OSError, EOFError) as error:
        raise InputError(f"Cannot read {file.name}: it is not a plain array of numbers.") from error
    if getattr(matrix, "shape", None) != (len(zones.table),) * 2:
        raise InputError(f"{file.name} is not a square matrix of the {len(zones.table)} zones of {zones.table.name}.")
    if matrix.dtype.kind not in "fiu" or not 0 <= matrix.min() <= matrix.max() < np.inf:
        raise InputError(f"{file.name} holds values that are not counts.")
    check_shape(file.name, int(np.count_nonzero(matrix)), 3)
    origin, destination = np.nonzero(matrix)
    account = f"Read a matrix of {len(matrix):,} zones, in the order of their rows."
    return ZoneFlows(zones.zones, origin, destination, np.array(matrix[origin, destination], float), account)


def read(file: UserFile, zones: UserFile | None = None) -> ZoneFlows:
    """Flows from the result of `files_of`. A zip holds a matrix or a table, and a layer of shapes."""
    if file.ending == ".zip":
        from worldmove_core.files.vectors import unzipped

        with unzipped(file, (".npy", ".csv")) as inner:
            return read(inner, zones)
    table = None if file.ending == ".npy" else read_table(file)
    if table and table.candidates("origin_lon") and not table.is_chosen("origin"):
        return _between_points(table)
    if zones is None:
        raise InputError(
            f"{file.name} names zones, so it needs a file of their shapes or points: give it as the zones."
        )
    return _between_zones(table, read_located(zones)) if table else _matrix(file, read_located(zones))
