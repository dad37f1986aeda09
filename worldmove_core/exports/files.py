"""Write a table's parts as CSV, Parquet or GeoPackage."""

import json
import struct
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import shapely

from worldmove_core.analysis.regions import Regions
from worldmove_core.exports.tables import TABLES
from worldmove_core.run.folder import Run


def _iso(part: pd.DataFrame) -> pd.DataFrame:
    """Times as ISO 8601 text. There are few distinct ones, so each is spelt out once."""
    columns = {}
    for name in part.select_dtypes(["datetimetz", "datetime"]):
        codes, times = pd.factorize(part[name])
        texts = np.datetime_as_string(times.tz_localize(None).to_numpy(), "s")
        offset = times[0].isoformat()[19:] if len(times) else ""
        columns[name] = pd.Categorical.from_codes(codes, pd.Index(np.char.add(texts, offset), dtype="str"))
    return part.assign(**columns)


def _in_utc(part: pd.DataFrame) -> pd.DataFrame:
    """Times as GeoPackage stores them."""
    return part.assign(
        **{name: part[name].dt.tz_convert("UTC").dt.as_unit("ms") for name in part.select_dtypes("datetimetz")}
    )


def _arrow(parts: Iterable[pd.DataFrame]) -> tuple[pa.Schema, Iterable[pa.Table]]:
    rest = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(rest)
    plain = [
        field.with_type(pa.large_string()) if pa.types.is_dictionary(field.type) else field for field in first.schema
    ]
    schema = pa.schema(plain)
    return schema, (table.cast(schema) for table in chain([first], rest))


def write_csv(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Write parts that have the same columns."""
    schema, tables = _arrow(map(_iso, parts))
    with pyarrow.csv.CSVWriter(path, schema, write_options=pyarrow.csv.WriteOptions(quoting_header="none")) as writer:
        for table in tables:
            writer.write_table(table)


def write_parquet(run: Run, parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Write parts, with run.json under the key `worldmove`."""
    schema, tables = _arrow(parts)
    with pq.ParquetWriter(path, schema.with_metadata({"worldmove": json.dumps(run.info)})) as writer:
        for table in tables:
            writer.write_table(table)


def _wkb(vertices: list[np.ndarray]) -> pa.Array:
    """Points, or lines through successive points, each (n, 2). Shapely takes many times as long."""
    header = struct.pack("<BI", 1, 1) if len(vertices) == 1 else struct.pack("<BII", 1, 2, len(vertices))
    rows = np.empty(len(vertices[0]), [("header", f"V{len(header)}"), ("xy", "<f8", 2 * len(vertices))])
    rows["header"] = header
    rows["xy"] = np.hstack(vertices)
    return pa.Array.from_buffers(pa.binary(rows.itemsize), len(rows), [None, pa.py_buffer(rows.tobytes())]).cast(
        "binary"
    )


def _geometry(table: str, part: pd.DataFrame, regions: Regions) -> pa.Array:
    if table == "cells":
        return pa.array(shapely.to_wkb(regions.shapes), pa.binary())
    index = pd.Index(regions.ids)
    ends = [regions.lonlat[index.get_indexer(pd.Index(np.asarray(part[name])))] for name in TABLES[table].places]
    return _wkb(ends or [part[["lon", "lat"]].to_numpy()])


def write_geopackage(run: Run, table: str, regions: Regions, path: Path) -> None:
    """Write a table as one layer of points, lines or areas, with run.json in its metadata."""
    import pyogrio

    whole = map(_in_utc, TABLES[table].parts(run, regions))
    parts = (part[first : first + 200_000] for part in whole for first in range(0, max(len(part), 1), 200_000))
    schema, tables = _arrow(
        part.assign(geom=pd.arrays.ArrowExtensionArray(_geometry(table, part, regions))) for part in parts
    )
    stream = pa.RecordBatchReader.from_batches(schema, (batch for part in tables for batch in part.to_batches()))
    kind = "Unknown" if table == "cells" else "LineString" if len(TABLES[table].places) == 2 else "Point"
    options = {"dataset_metadata": {"worldmove": json.dumps(run.info)}, "layer_options": {"SPATIAL_INDEX": "NO"}}
    pyogrio.write_arrow(
        stream, path, table, "GPKG", geometry_name="geom", geometry_type=kind, crs="EPSG:4326", **options
    )
