"""A run's tables as CSV or Parquet, a part at a time. Each carries the labels of the inputs behind it."""

import json
from collections.abc import Iterator
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from worldmove_core.run.folder import Run

# Each table, and the inputs whose status is written beside its rows.
TABLES = {
    "stays": (),
    "people": ("population",),
    "od": ("od",),
    "cells": ("population", "pois", "od"),
}


def parts(run: Run, table: str) -> Iterator[pd.DataFrame]:
    """A table in the parts in which it was written; a part of people or stays holds whole people."""
    labels = {f"{name}_status": run.inputs[name].status for name in TABLES[table]}
    with pq.ParquetFile(run.path_of(f"{table}.parquet")) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group).to_pandas().assign(**labels)


def write(run: Run, table: str, kind: str, file: IO[bytes]) -> None:
    """Write a table as "csv" or "parquet". A Parquet file also holds run.json, under the key `worldmove`."""
    rest = (pa.Table.from_pandas(part, preserve_index=False) for part in parts(run, table))
    first = next(rest)
    if kind == "csv":
        writer = pyarrow.csv.CSVWriter(file, first.schema)
    else:
        writer = pq.ParquetWriter(
            file, first.schema.with_metadata({**first.schema.metadata, "worldmove": json.dumps(run.info)})
        )
    with writer:
        writer.write_table(first)
        for part in rest:
            writer.write_table(part)
