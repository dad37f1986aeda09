"""Write a table's parts as CSV or Parquet."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from worldmove_core.run.folder import Run


def times_as_text(part: pd.DataFrame, in_utc: bool = False) -> pd.DataFrame:
    """Times in ISO 8601, local or as GeoPackage has them. There are few distinct ones, so each is spelt out once."""
    columns = {}
    for name in part.select_dtypes(["datetimetz", "datetime"]):
        codes, times = pd.factorize(part[name])
        if in_utc:
            texts = np.datetime_as_string(times.tz_convert(None).to_numpy(), "ms", "UTC")
        else:
            offset = times[0].isoformat()[19:] if len(times) else ""
            texts = np.char.add(np.datetime_as_string(times.tz_localize(None).to_numpy(), "s"), offset)
        columns[name] = pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str"))
    return part.assign(**columns)


def arrow_tables(parts: Iterable[pd.DataFrame]) -> tuple[pa.Schema, Iterable[pa.Table]]:
    """The parts' schema, in which categories are plain text, and the parts."""
    rest = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(rest)
    plain = [
        field.with_type(pa.large_string()) if pa.types.is_dictionary(field.type) else field for field in first.schema
    ]
    schema = pa.schema(plain)
    return schema, (table.cast(schema) for table in chain([first], rest))


def write_csv(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Write parts that have the same columns."""
    schema, tables = arrow_tables(map(times_as_text, parts))
    with pyarrow.csv.CSVWriter(path, schema, write_options=pyarrow.csv.WriteOptions(quoting_header="none")) as writer:
        for table in tables:
            writer.write_table(table)


def write_parquet(run: Run, parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Write parts, with run.json under the key `worldmove`."""
    schema, tables = arrow_tables(parts)
    with pq.ParquetWriter(path, schema.with_metadata({"worldmove": json.dumps(run.info)})) as writer:
        for table in tables:
            writer.write_table(table)
