"""CSV and its kin, as people really save them."""

import csv
import re
from collections.abc import Iterator
from itertools import product
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from worldmove_core.errors import InputError
from worldmove_core.files import text
from worldmove_core.files.roles import FIXED, ROLES, plain_name
from worldmove_core.files.table import MAX_MEGABYTES, Table, check_shape, distinct
from worldmove_core.files.user_file import UserFile

ENDINGS = (".csv", ".tsv", ".txt")
_TITLE_LINES = 30
_LONGEST_HEADER = 100_000  # characters
_VALUES_A_PART = 1_000_000
_NOT_DATA = r"(?i)^(?:#\s|```|(?:grand )?totals?:?$)"


def _header(file: UserFile, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number, separator and cells of the first line with the most names of roles, and then the most cells."""
    patterns = [pattern for role in ROLES[file.kind].values() for pattern in role]
    chosen = [re.escape(plain_name(name)) for _, name in file.columns if name]
    known = re.compile("|".join([*patterns, *FIXED.get(file.kind, ()), *chosen]))

    def cells(line: int, mark: str) -> list[str]:
        return next(csv.reader([lines[line][:_LONGEST_HEADER]], delimiter=mark, skipinitialspace=True), [])

    def fit(option: tuple[int, str]) -> tuple[int, int, int]:
        names = [name for name in map(plain_name, cells(*option)) if name and not name[0].isdigit()]
        return len(set(filter(known.fullmatch, names))), len(names), -option[0]

    line, mark = max(product(range(len(lines)), ",;\t|"), key=fit)
    return line, mark, cells(line, mark)


def _parts(stream: TextIO, name: str, first: int, mark: str, headers: list[str]) -> Iterator[pd.DataFrame]:
    """Rows of text from the header on, indexed by their numbers in the file."""
    width = len(headers)
    # One spare column shows a row that has too many fields, and forgives a separator at the end of each.
    reader = pd.read_csv(
        stream,
        sep=mark,
        names=range(width + 1),
        dtype="str",
        chunksize=max(_VALUES_A_PART // width, 1),
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
    )
    advice = f"has more fields than the header's {width}. Put quotes around a value that holds {mark!r}."
    try:
        for part in reader:
            rows = part.fillna("").apply(lambda column: column.str.strip()).set_axis(part.index + first + 1)
            if (overflows := rows.pop(width) != "").any():
                raise InputError(f"{name}, row {overflows.idxmax()} {advice}")
            yield rows
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"{name}, row {int(line[1]) + first} {advice}") from error
        raise InputError(f"{name} has a quotation mark that is never closed.") from error


def read(file: UserFile, name: str = "") -> Table:
    """A table of text. Its rows wait in memory as Parquet, which takes a fraction of the room."""
    name = name or file.name
    lines = 0
    for block in text.blocks(file, MAX_MEGABYTES):
        check_shape(name, (lines := lines + block.count("\n")) - _TITLE_LINES, 1)
        if len(block) > 1e6 and "\n" not in block:
            raise InputError(f"{name} has a line of millions of characters, so it is not a table.")
    with text.opened(file) as stream:
        head = [stream.readline() for _ in range(_TITLE_LINES)]
        first, mark, headers = _header(file, head)
        if not headers:
            raise InputError(f"{name} has no rows.")
        check_shape(name, lines - first - 1, len(headers))
        stream.seek(0)
        title = "".join(stream.readline() for _ in range(first))
        schema = pa.schema([(str(position), pa.large_string()) for position in range(len(headers))])
        store = pa.BufferOutputStream()
        numbers = []
        summaries = 0
        with pq.ParquetWriter(store, schema, write_statistics=False) as writer:
            for rows in _parts(stream, name, first, mark, headers):
                # Empty rows, and the header with any repeats of it from joined files.
                rows = rows[(rows != "").any(axis=1) & (rows != [header.strip() for header in headers]).any(axis=1)]
                is_data = ~rows[0].str.contains(_NOT_DATA) & (rows.index > first + 1)
                summaries += (~is_data & (rows.index > first + 1)).sum()
                writer.write_table(pa.Table.from_pandas(rows[is_data].rename(columns=str), schema, False))
                numbers.append(rows.index[is_data].to_numpy(np.int32))
    stored = pq.ParquetFile(store.getvalue())
    table = Table(
        file,
        distinct(headers),
        lambda position: stored.read([str(position)]).column(0).to_pandas(),
        np.concatenate(numbers),
        mark,
        title,
    )
    table.dropped(np.ones(summaries), "of totals or comments")
    return table
