"""A sheet of an Excel workbook."""

import csv
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from worldmove_core.errors import InputError
from worldmove_core.files import delimited
from worldmove_core.files.table import Table
from worldmove_core.files.user_file import UserFile

MAX_MEGABYTES = 100  # unpacked, which is about two million values
_BROKEN = (ValueError, KeyError, TypeError, IndexError, OSError, SyntaxError, zipfile.BadZipFile, zlib.error)


@contextmanager
def _opened(file: UserFile) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(file.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 1e6:
                raise InputError(f"{file.name} unpacks to more than the limit of {MAX_MEGABYTES} MB. Save it as CSV.")
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(file.path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            yield book
    except InputError:
        raise
    except _BROKEN as error:
        raise InputError(f"Cannot read {file.name}: it is not a whole Excel workbook.") from error


def _filled(book: Any) -> list[str]:
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # a file may declare any size
    return [sheet.title for sheet in book.worksheets if any(map(any, sheet.iter_rows(max_row=100, values_only=True)))]


def sheets(file: UserFile) -> list[str]:
    """The names of the sheets that are not empty."""
    with _opened(file) as book:
        return _filled(book)


def read(file: UserFile) -> Table:
    """The only sheet, or the chosen one. It is read as the CSV that it would be saved as."""
    with _opened(file) as book, tempfile.TemporaryDirectory() as folder:
        sheet = book[file.one_of(_filled(book))]
        with (path := Path(folder, "sheet.csv")).open("w", encoding="utf-8", newline="") as saved:
            writer = csv.writer(saved)
            size = 0
            for row in sheet.iter_rows(values_only=True):
                if (size := size + writer.writerow(row)) > MAX_MEGABYTES * 1e6:
                    raise InputError(f"{file.name} holds more than the limit of {MAX_MEGABYTES} MB. Save it as CSV.")
        table = delimited.read(replace(file, path=path, encoding=""), file.name)
    table.notes.insert(0, f"The sheet is {sheet.title}.")
    return replace(table, file=file)
