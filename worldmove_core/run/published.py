"""Open a city as WorldMove's site publishes it: a zip of its grid JSON and .npy arrays."""

import json
import math
import zipfile
import zlib
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.model.day import ACTIVITIES, SLOTS
from worldmove_core.places.boundary import Boundary, check_cells
from worldmove_core.profile import commuting, jobs, workplaces
from worldmove_core.profile.build import MODELLED_FLOWS, Profile
from worldmove_core.profile.cells import tabulate
from worldmove_core.profile.inputs import NO_POIS
from worldmove_core.profile.land_use import LandUse
from worldmove_core.run import cache
from worldmove_core.run.folder import Run, write_profile, write_run
from worldmove_core.sources.provenance import Provenance
from worldmove_core.storage import checksum

MAX_MEGABYTES = 800  # unpacked
MAX_GRID_MEGABYTES = 20
MAX_PEOPLE = 2_000_000
_PEOPLE_A_PART = 20_000
_NIGHT = 7


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, cells: int, most_people: int) -> tuple[str, NDArray]:
    """An array and its kind, once its header shows that it is of a size to load."""
    with archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        shape, _, kind = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )(file)
        name = "poi" if len(shape) == 3 else "traj" if kind.kind in "iu" else "pop"
        if name == "traj" and shape and shape[0] > most_people:
            raise ValueError(f"it has {shape[0]:,} people, and the limit is {most_people:,}")
        if (
            math.prod(shape) > {"poi": 34 * cells, "traj": SLOTS * most_people, "pop": cells}[name]
            or kind.kind not in "fiu"
        ):
            raise ValueError(f"its array {Path(member.filename).name} is not numbers that match its grid")
        file.seek(0)
        return name, np.lib.format.read_array(file, allow_pickle=False)


def _read(path: Path, most_people: int) -> tuple[NDArray, dict[str, NDArray]]:
    """Cell positions, (n, 2), and the arrays, which are told apart by their shapes since users rename the files."""
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if member.filename.endswith((".json", ".npy")) and "__MACOSX" not in member.filename
        ]
        if sum(member.file_size for member in members) > MAX_MEGABYTES * 1e6:
            raise ValueError(f"it unpacks to more than the limit of {MAX_MEGABYTES} MB")
        texts = [member for member in members if member.filename.endswith(".json")]
        grids = (json.loads(archive.read(member)) for member in texts if member.file_size < MAX_GRID_MEGABYTES * 1e6)
        if not (grid := next((grid for grid in grids if "0" in grid), None)):
            raise ValueError(f"it has no JSON file of cell coordinates under {MAX_GRID_MEGABYTES} MB")
        check_cells(len(grid))
        stored = (member for member in members if member not in texts and member.filename != "grid.npy")  # a pickle
        arrays = dict(_array(archive, member, len(grid), most_people) for member in stored)
    if "pop" not in arrays or arrays["pop"].ndim != 2 or arrays["pop"].size != len(grid):
        raise ValueError("it has no population array that matches its grid")
    if "traj" in arrays and (
        arrays["traj"].shape[1:] != (SLOTS,) or not 0 <= arrays["traj"].min() <= arrays["traj"].max() < len(grid)
    ):
        raise ValueError("its trajectories are not rows of 48 cells of its grid")
    return np.array([grid[str(cell)] for cell in range(len(grid))], float), arrays


def _profile(path: Path, lonlat: NDArray, arrays: dict[str, NDArray]) -> Profile:
    boundary = Boundary.of_shapes([shapely.multipoints(lonlat).convex_hull], f"The grid of {path.name}")
    rows, columns = np.indices(arrays["pop"].shape).reshape(2, -1)
    # The published coordinates scatter within their cells, so the lattice is fitted to them.
    lattice = np.column_stack([columns, rows, np.ones(len(rows))])
    xy = lattice @ np.linalg.lstsq(lattice, boundary.projection.to_km(lonlat))[0]
    pois = arrays["poi"].reshape(len(xy), 34) if "poi" in arrays and arrays["poi"].any() else None
    people = np.nan_to_num(arrays["pop"].ravel()).clip(min=0)
    land_use = LandUse(boundary.projection, xy, np.ones(len(xy)), people, pois, np.ones(len(xy), bool))
    if land_use.population.sum() < 1:
        raise ValueError("its population is zero")
    supplied = Provenance("supplied", f"File {path.name}")
    inputs = {
        "boundary": Provenance("supplied", boundary.source),
        "population": replace(supplied, note="Files from WorldMove's site can count people several times over."),
        "pois": NO_POIS if pois is None else supplied,
        "jobs": workplaces.modelled_label(land_use),
        "od": MODELLED_FLOWS,
    }
    placed = jobs.modelled(land_use, commuting.bundled_weights())
    od = commuting.flows(land_use, placed, commuting.bundled_weights())
    return Profile(boundary, "square", tabulate(land_use, od, placed.services), od, inputs)


def _tables(everyone: NDArray, first: int, cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A part of the people and stays. Home is the cell at 03:30; the files do not say what people do elsewhere."""
    days = everyone[first : first + _PEOPLE_A_PART].astype(np.int32)
    person, start = np.nonzero(np.diff(days, prepend=-1))
    cell = days[person, start]
    end = np.roll(start, -1)
    home = days[:, _NIGHT]
    activity = pd.Categorical.from_codes(np.where(cell == home[person], 0, len(ACTIVITIES) - 1), pd.Index(ACTIVITIES))
    stays = {
        "person": first + person,
        "day": 0,
        "start_slot": start,
        "end_slot": np.where(end, end, SLOTS),
        "cell": cell,
    }
    none = pd.array([None] * len(days), "Int32")
    people = {
        "person": range(first, first + len(days)),
        "home": home,
        "work": none,
        "school": none,
        "weight": cells.population.sum() / len(everyone),
        "inside": True,
    }
    return pd.DataFrame(people), pd.DataFrame(stays).join(cells[["lon", "lat"]], on="cell").assign(activity=activity)


def open_published(file: str | Path, most_people: int = MAX_PEOPLE) -> Run:
    """A run of one day, or a profile if the zip has no trajectories."""
    path = Path(file)
    key = cache.key_of(path.name, checksum(path))
    try:
        lonlat, arrays = _read(path, most_people)
        profile = cache.fetch(key, lambda folder: write_profile(folder, _profile(path, lonlat, arrays)))
    except (
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        RecursionError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"Cannot open {path.name} as a WorldMove city: {str(error).rstrip('.')}.") from error
    if (days := arrays.get("traj")) is None:
        return profile
    inputs = profile.info["inputs"] | {"trajectories": asdict(Provenance("supplied", f"File {path.name}"))}
    info = {
        "people": len(days),
        "residents": len(days),
        "days": 1,
        "sampling_fraction": len(days) / profile.info["population"],
        "inputs": inputs,
    }
    parts = (_tables(days, first, profile.cells) for first in range(0, len(days), _PEOPLE_A_PART))
    return cache.fetch(cache.key_of(key), lambda folder: write_run(folder, profile, profile.profile(), parts, info))
