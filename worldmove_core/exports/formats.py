"""Every format in which a run can be exported."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO

from worldmove_core.errors import InputError
from worldmove_core.exports import archive, tables
from worldmove_core.places.search import fold
from worldmove_core.run.folder import Run


@dataclass(frozen=True)
class Format:
    """How a format's file is named and written."""

    ending: str
    write: Callable[[Run, IO[bytes]], None]

    def file_name(self, run: Run) -> str:
        """A name for the file that is safe on any system."""
        place = "".join(letter if letter.isalnum() else "-" for letter in fold(run.name))
        return f"worldmove-{place}{self.ending}"


def _table(table: str, kind: str, run: Run, file: IO[bytes]) -> None:
    tables.write(run, table, kind, file)


FORMATS = {
    "zip": Format(".zip", archive.write),
    **{
        f"{table}.{kind}": Format(f"-{table}.{kind}", partial(_table, table, kind))
        for table in tables.TABLES
        for kind in ("csv", "parquet")
    },
}


def format_named(name: str) -> Format:
    """One of `FORMATS`."""
    if name.lower() not in FORMATS:
        raise InputError(f"There is no format {name!r}. The formats are {', '.join(FORMATS)}.")
    return FORMATS[name.lower()]
