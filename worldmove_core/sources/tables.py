"""Read users' tables, CSV or Parquet, as people really save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from worldmove_core.errors import InputError

MAX_MEGABYTES = 500
MAX_ROWS = 20_000_000
ENDINGS = (".csv", ".tsv", ".txt", ".parquet")
LON = ("lon", "lng", "long", "longitude", "x")
LAT = ("lat", "latitude", "y")
_TITLE_LINES = 30
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def plain_name(name: object) -> str:
    """A column's name in lower case, with underscores, and without a unit in brackets."""
    return re.sub(r"[\W_]+", "_", re.sub(r"\(.*\)|\[.*\]", "", str(name)).lower()).strip("_")


@dataclass(frozen=True)
class Table:
    """A file's rows under plain column names. The index is the row's number in the file."""

    name: str
    rows: pd.DataFrame
    separator: str = ""

    def find(self, names: Iterable[str]) -> str | None:
        """The first of some names that is a column."""
        return next((name for name in names if name in self.rows), None)

    def column(self, names: tuple[str, ...]) -> pd.Series:
        """The column that has one of some names."""
        if (name := self.find(names)) is None:
            found = ", ".join(self.rows.columns[:20])
            raise InputError(f"{self.name} has no column named {' or '.join(names)}. Its columns are: {found}.")
        return self.rows[name]

    def refuse(self, values: pd.Series, bad: pd.Series | NDArray, cause: str) -> None:
        """Raise an error about the first `bad` row, if there is one."""
        if bad.any():
            row = values[bad].index[0]
            raise InputError(f"{self.name}, row {row}: {values.name} {str(values[row])[:40]!r} {cause}.")

    def numbers(self, names: tuple[str, ...], grouped: bool = True) -> NDArray:
        """A column as floats, NaN where blank. `grouped` says whether thousands separators are to be expected."""
        column = self.column(names)
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(float, na_value=np.nan)
        text = (
            column.astype("str")
            .fillna("")
            .str.replace("[\\s\u00a0\u202f'\u2019\u00b0]", "", regex=True)
            .str.replace("\u2212", "-")
        )
        decimal = self._decimal_mark(text, grouped)
        text = text.str.replace("." if decimal == "," else ",", "").str.replace(",", ".")
        values = pd.to_numeric(text.mask(text.str.lower().isin(_BLANKS), "nan"), errors="coerce").to_numpy(float)
        self.refuse(column, ~np.isfinite(values) & ~text.str.lower().isin(_BLANKS), "is not a number")
        return values

    def _decimal_mark(self, text: pd.Series, grouped: bool) -> str:
        marked = text[text.str.contains("[.,]")]
        # "1,234" and "1.234" alone could be either; any other use of a mark settles it.
        unclear = marked.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}") & grouped
        comma = marked.str.fullmatch(r"[^,]*,[^.,]*|[^,]*\..*\.[^,]*") & ~unclear
        if comma.any():
            self.refuse(marked, ~comma & ~unclear, "has a decimal point, where other rows have a decimal comma")
            return ","
        if unclear.all() and self.separator != ",":
            self.refuse(marked, unclear, "could be in thousands or a fraction. Save it without a thousands separator")
        return "."

    def counts(self, names: tuple[str, ...]) -> NDArray:
        """A column of numbers that cannot be negative; a blank is zero."""
        values = np.nan_to_num(self.numbers(names), posinf=-1)
        self.refuse(self.column(names), values < 0, "is not a count")
        return values

    def lonlat(self, lon: tuple[str, ...] = LON, lat: tuple[str, ...] = LAT) -> NDArray:
        """Positions in degrees, (n, 2), NaN where blank."""
        points = np.column_stack([self.numbers(lon, grouped=False), self.numbers(lat, grouped=False)])
        self.refuse(self.column(lon), np.abs(points[:, 0]) > 360, "is not a longitude in degrees")
        self.refuse(self.column(lat), np.abs(points[:, 1]) > 90, "is not a latitude in degrees")
        return points


def _text_rows(path: Path, known: set[str]) -> tuple[pd.DataFrame, str]:
    if (decoded := from_bytes(path.read_bytes()).best()) is None:
        raise InputError(f"{path.name} is not text. Save it as CSV or Parquet.")
    text = io.StringIO(unicodedata.normalize("NFKC", str(decoded)), newline=None)
    lines = [text.readline()[:100_000] for _ in range(_TITLE_LINES)]

    def fit(option: tuple[int, str]) -> tuple[int, int]:
        cells = next(csv.reader([lines[option[0]]], delimiter=option[1], skipinitialspace=True), [])
        return len(known.intersection(map(plain_name, cells))), -option[0]

    header, separator = max(((line, mark) for line in range(_TITLE_LINES) for mark in ",;\t|"), key=fit)
    text.seek(sum(map(len, lines[:header])))
    options = {"skipinitialspace": True, "skip_blank_lines": False, "keep_default_na": False, "index_col": False}
    rows = pd.read_csv(text, sep=separator, dtype="str", nrows=MAX_ROWS + 1, **options)
    rows = rows.fillna("").apply(lambda column: column.str.strip()).set_axis(rows.index + header + 2)
    first = rows.iloc[:, 0]
    # Empty rows, comments, a header repeated by joining files, and a line of totals.
    spare = (
        (rows == "").all(axis=1)
        | first.str.contains(r"(?i)^(?:#\s|```|(?:grand )?totals?:?$)")
        | (first == rows.columns[0].strip())
    )
    return rows[~spare], separator


def read_table(path: Path, known: Iterable[str]) -> Table:
    """A table, whose header is the first line with the most `known` names."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path.name} is larger than the limit of {MAX_MEGABYTES} MB.")
    try:
        rows, separator = (
            (_parquet_rows(path), "") if path.suffix.lower() == ".parquet" else _text_rows(path, set(known))
        )
    except InputError:
        raise
    except (ValueError, OSError, csv.Error) as error:
        raise InputError(f"Cannot read {path.name} as a table: {str(error).strip().rstrip('.')}.") from error
    if rows.empty:
        raise InputError(f"{path.name} has no rows.")
    _check_rows(path, len(rows))
    rows.columns = pd.Index(map(plain_name, rows.columns))
    return Table(path.name, rows.loc[:, ~rows.columns.duplicated()], separator)


def _check_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path.name} has more than the limit of {MAX_ROWS:,} rows.")


def _parquet_rows(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    _check_rows(path, pq.read_metadata(path).num_rows)
    rows = pd.read_parquet(path)
    rows = rows.reset_index(drop=not any(rows.index.names) or rows.index.name in rows)
    return rows.set_axis(rows.index + 1)
