"""A run as arrays of people by slots, for machine learning."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from worldmove_core.analysis.regions import Regions
from worldmove_core.errors import InputError
from worldmove_core.exports import tables
from worldmove_core.exports.files import write_csv
from worldmove_core.files.user_file import File
from worldmove_core.model.day import ACTIVITIES, SLOTS
from worldmove_core.run.folder import Run

_KINDS = {"cell": np.int32, "activity": np.int8}


class Trajectories(NamedTuple):
    """An array, and the table of cells."""

    array: NDArray  # (people, days * 48); a row is that of the run's `people`
    cells: pd.DataFrame


def by_slot(run: Run, values: str = "cell") -> Iterator[NDArray]:
    """Each person's cell, or the code of their activity, in each slot, (n, days * 48), in parts."""
    for part in run.parts("stays"):
        codes = part.cell if values == "cell" else part.activity.cat.set_categories(ACTIVITIES).cat.codes
        yield (
            codes.to_numpy(_KINDS[values]).repeat(part.end_slot - part.start_slot).reshape(-1, run.info["days"] * SLOTS)
        )


def write_array(path: Path, shape: tuple[int, int], parts: Iterator[NDArray], kind: DTypeLike) -> None:
    """Write a .npy file from successive rows."""
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": np.dtype(kind).str, "fortran_order": False, "shape": shape}
        )
        for part in parts:
            part.astype(kind, copy=False).tofile(file)


def to_array(run: Run | File, values: str = "cell") -> Trajectories:
    """Each person's `values` in each half hour, with the table of cells.

    A "cell" is a row of that table, as int32. An "activity" is 0 to 5, for home, work, education, shop, leisure
    and other.
    """
    run = run if isinstance(run, Run) else Run(run)
    run.need_people()
    if values not in _KINDS:
        raise InputError(f"The values can be {' or '.join(map(repr, _KINDS))}, not {str(values)[:20]!r}.")
    array = np.empty((run.info["people"], run.info["days"] * SLOTS), _KINDS[values])
    first = 0
    for part in by_slot(run, values):
        array[first : (first := first + len(part))] = part
    return Trajectories(array, run.cells.copy())


def npy(run: Run, regions: Regions, folder: Path) -> None:
    """Both arrays, and the tables of their people and cells."""
    for values, kind in _KINDS.items():
        write_array(
            folder / f"{values}.npy", (run.info["people"], run.info["days"] * SLOTS), by_slot(run, values), kind
        )
    write_csv(tables.people(run, regions), folder / "people.csv")
    write_csv(tables.cells(run, regions), folder / "cells.csv")
