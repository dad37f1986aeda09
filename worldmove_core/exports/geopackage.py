"""Write a table as a GeoPackage.

GDAL lays out the empty layer. Arrow's SQLite driver fills it, in half of GDAL's time and without the interpreter's
lock, so that tables share the cores and a server goes on answering.
"""

import io
import json
import sqlite3
import struct
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from worldmove_core.analysis.regions import Regions
from worldmove_core.exports.files import arrow_tables, times_as_text
from worldmove_core.exports.tables import TABLES
from worldmove_core.run.folder import Run

_EPSG = 4326
_HEADER = struct.pack("<2sBBi", b"GP", 0, 1, _EPSG)  # before a geometry's WKB: version 1, little-endian, no envelope


def _blobs(vertices: list[NDArray]) -> pa.Array:
    """Points, or lines through successive points, each (n, 2). Shapely takes many times as long."""
    header = _HEADER + (struct.pack("<BI", 1, 1) if len(vertices) == 1 else struct.pack("<BII", 1, 2, len(vertices)))
    rows = np.empty(len(vertices[0]), [("header", f"V{len(header)}"), ("xy", "<f8", 2 * len(vertices))])
    rows["header"] = header
    rows["xy"] = np.hstack(vertices)
    return pa.Array.from_buffers(pa.binary(rows.itemsize), len(rows), [None, pa.py_buffer(rows)]).cast("binary")


def _geometry(table: str, part: pd.DataFrame, regions: Regions) -> pa.Array:
    if table == "cells":
        return pa.array([_HEADER + wkb for wkb in shapely.to_wkb(regions.shapes)], pa.binary())
    index = pd.Index(regions.ids)
    ends = [regions.lonlat[index.get_indexer(pd.Index(np.asarray(part[name])))] for name in TABLES[table].places]
    return _blobs(ends or [part[["lon", "lat"]].to_numpy()])


def _lay_out(run: Run, table: str, columns: pd.DataFrame, path: Path) -> None:
    import pyogrio

    pyogrio.write_arrow(
        arrow_tables([columns])[0].empty_table().append_column("geom", pa.array([], pa.binary())),
        empty := io.BytesIO(),  # GDAL would print a failure of the disk, line by line
        table,
        "GPKG",
        geometry_name="geom",
        geometry_type="Unknown" if table == "cells" else "LineString" if len(TABLES[table].places) == 2 else "Point",
        crs=f"EPSG:{_EPSG}",
        dataset_metadata={"worldmove": json.dumps(run.info)},
        dataset_options={"ADD_GPKG_OGR_CONTENTS": "NO"},  # whose triggers would count every row
        layer_options={"SPATIAL_INDEX": "NO"},
    )
    path.write_bytes(empty.getvalue())
    # AUTOINCREMENT, which the standard leaves optional, and small pages would slow the rows by half.
    with closing(sqlite3.connect(path)) as database:
        (create,) = database.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table]).fetchone()
        create = create.replace(" AUTOINCREMENT", "", 1)
        database.executescript(f'DROP TABLE "{table}"; {create}; PRAGMA page_size = 16384; VACUUM')


def write_geopackage(run: Run, table: str, regions: Regions, path: Path) -> None:
    """Write a table as one layer of points, lines or areas, with run.json in its metadata."""
    from adbc_driver_sqlite import dbapi

    parts = TABLES[table].parts(run, regions)
    first = next(parts)
    _, tables = arrow_tables(
        times_as_text(part, in_utc=True).assign(geom=pd.arrays.ArrowExtensionArray(_geometry(table, part, regions)))
        for part in chain([first], parts)
    )
    extent = shapely.total_bounds(regions.shapes if table == "cells" else shapely.multipoints(regions.lonlat))
    try:
        _lay_out(run, table, first[:0], path)
        with dbapi.connect(str(path.absolute())) as database, database.cursor() as cursor:
            for rows in tables:
                cursor.adbc_ingest(table, rows, "append")
            cursor.execute("UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?", extent.tolist())
            database.commit()
    except (sqlite3.Error, dbapi.Error) as error:
        raise OSError(f"Could not write the GeoPackage of {table}. The disk may be full.") from error
