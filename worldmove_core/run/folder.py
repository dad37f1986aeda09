"""The run folder: its files, and how they are written and opened. docs/data.md describes the format."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray

from worldmove_core import __version__
from worldmove_core.errors import InputError
from worldmove_core.model.customs import week_of
from worldmove_core.places.boundary import Boundary, mend
from worldmove_core.places.countries import countries
from worldmove_core.places.projection import LocalProjection
from worldmove_core.profile.build import Profile
from worldmove_core.sources.provenance import Provenance
from worldmove_core.storage import checksum, staged

FORMAT = 2  # format 1 has no ages, sexes, statuses, modes or travel times, and no trip at midnight
MANIFEST = "run.json"
PROFILE_FILES = ("boundary.geojson", "cells.parquet", "od.parquet")
PEOPLE_FILES = ("people.parquet", "stays.parquet")


def _seal(info: dict[str, Any]) -> str:
    rest = {name: value for name, value in info.items() if name != "sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def is_sealed(info: dict[str, Any]) -> bool:
    """Whether the content of a manifest is as it was written. One of 0.1.0 has no checksum of its own to tell by."""
    return info.get("sha256") == _seal(info)


class Run:
    """A run folder, or a profile's, which lacks people and stays. Tables are read when first used."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        try:
            self.info: dict[str, Any] = json.loads((self.folder / MANIFEST).read_bytes())
            version = self.info["format_version"]
            self.files = [n for n in PROFILE_FILES + PEOPLE_FILES if n in self.info["files"]]
            later = version > FORMAT
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is not a WorldMove run: it has no readable {MANIFEST}.") from error
        if later:
            raise InputError(f"{folder} was written by a later WorldMove (format {version}). Upgrade to open it.")

    def __repr__(self) -> str:
        people = f", {self.info['people']:,} people for {self.info['days']} days" if self.has_people else ""
        return f"<Run of {self.name}: {self.info['cells']:,} cells{people}, in {self.folder}>"

    @property
    def name(self) -> str:
        """The place's name."""
        return self.info["place"]["name"]

    @property
    def has_people(self) -> bool:
        """False for a profile."""
        return "stays.parquet" in self.files

    @property
    def inputs(self) -> dict[str, Provenance]:
        """Where each input came from."""
        return {name: Provenance(**source) for name, source in self.info["inputs"].items()}

    @property
    def projection(self) -> LocalProjection:
        """The projection of the cells' `x_km` and `y_km`."""
        return LocalProjection(self.info["place"]["lon"], self.info["place"]["lat"])

    def days_of(self, weekend: bool) -> list[int]:
        """The days that are, or are not, on the country's weekend."""
        return [day for day in range(self.info["days"]) if (day % 7 in self.info["weekend"]) == weekend]

    def need_people(self) -> None:
        """Refuse a profile."""
        if not self.has_people:
            raise InputError(f"{self.folder} is a profile, and has no people. Generate a run first.")

    def path_of(self, name: str) -> Path:
        """One of the folder's files, checked against its recorded checksum."""
        if name in PEOPLE_FILES:
            self.need_people()
        if checksum(self.folder / name) != self.info["files"].get(name):
            raise InputError(f"{self.folder / name} is damaged, or was changed after it was written.")
        return self.folder / name

    @cached_property
    def boundary(self) -> Boundary:
        """The area."""
        place = self.info["place"]
        source = self.info["inputs"]["boundary"]
        shape = mend([shapely.from_geojson(self.path_of("boundary.geojson").read_bytes())])
        return Boundary(
            self.name,
            shape,
            place["country_code"],
            self.info["time_zone"],
            source["source"],
            source["status"],
            place["id"],
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row a cell."""
        return pd.read_parquet(self.path_of("cells.parquet"))

    @cached_property
    def od(self) -> pd.DataFrame:
        """Home-to-work flows of everyone who has a workplace."""
        return pd.read_parquet(self.path_of("od.parquet"))

    @cached_property
    def people(self) -> pd.DataFrame:
        """One row a synthetic person."""
        return pd.read_parquet(self.path_of("people.parquet"))

    @cached_property
    def stays(self) -> pd.DataFrame:
        """One row a stay, sorted by person, day and time."""
        return pd.read_parquet(self.path_of("stays.parquet"))

    @cached_property
    def weights(self) -> NDArray:
        """The real people for whom each synthetic person stands."""
        return self.people.weight.to_numpy()

    def parts(self, table: str) -> Iterator[pd.DataFrame]:
        """The table "stays" or "people", in the parts in which they were written, each of whole people."""
        with pq.ParquetFile(self.path_of(f"{table}.parquet")) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group).to_pandas()

    def profile(self) -> Profile:
        """The profile, in memory."""
        return Profile(self.boundary, self.info["grid"], self.cells, self.od, self.inputs)

    def save(self, out: str | os.PathLike[str]) -> Run:
        """Copy the run to a folder that is new, empty or an earlier run's, and return the copy."""
        out = Path(out)
        check_destination(out, self.has_people)
        # Until the manifest has moved too, the checksums tell a reader that the files do not belong together.
        with staged(out, last=MANIFEST) as staging:
            for path in [*map(self.path_of, self.files), self.folder / MANIFEST]:
                shutil.copyfile(path, staging / path.name)
        return Run(out)


def check_destination(out: Path, with_people: bool) -> None:
    """Refuse a folder in which writing would destroy something that is not being replaced by its like."""
    if not out.exists():
        if not (parent := next(parent for parent in out.absolute().parents if parent.exists())).is_dir():
            raise InputError(f"Cannot make {out}: {parent} is a file.")
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file, not a folder.")
    present = {path.name for path in out.iterdir() if not path.name.startswith(".")}
    if present and MANIFEST not in present:
        raise InputError(f"{out} holds other files. Name a new or empty folder.")
    if not present:
        return
    if strangers := present.intersection(PROFILE_FILES + PEOPLE_FILES).difference((old := Run(out)).files):
        raise InputError(f"{out} holds a {min(strangers)} that is not part of its run. Name another folder.")
    edited = [name for name in old.files if name in present and checksum(out / name) != old.info["files"][name]]
    if edited := edited + [MANIFEST] * ("sha256" in old.info and not is_sealed(old.info)):
        raise InputError(f"{out / edited[0]} was changed after it was written. Move it away, or name another folder.")
    if old.has_people and not with_people:
        raise InputError(f"{out} holds a whole run, which a profile would replace. Name another folder.")


def write_manifest(folder: Path, info: dict[str, Any]) -> None:
    """Describe the files in a folder, and seal the description."""
    info = info | {"files": {path.name: checksum(path) for path in sorted(folder.iterdir())}}
    (folder / MANIFEST).write_text(
        json.dumps({**info, "sha256": _seal(info)}, indent=2, ensure_ascii=False) + "\n", "utf-8"
    )


def write_profile(folder: Path, profile: Profile) -> None:
    """Write a profile into an empty folder."""
    boundary = profile.boundary
    (folder / "boundary.geojson").write_text(boundary.to_geojson())
    profile.cells.to_parquet(folder / "cells.parquet", index=False)
    profile.od.to_parquet(folder / "od.parquet", index=False)
    place = {"name": boundary.name, "id": boundary.city_id, "country": countries()[boundary.country_code].name}
    info = {
        "format_version": FORMAT,
        "worldmove": __version__,
        "place": {**place, "country_code": boundary.country_code, **asdict(boundary.projection)},
        "time_zone": boundary.time_zone,
        "weekend": [day for day, like in enumerate(week_of(boundary.country_code)) if like >= 5],
        "grid": profile.grid,
        "cells": len(profile.cells),
        "population": round(profile.cells.population[profile.cells.inside].sum()),
        "population_around": round(profile.cells.population[~profile.cells.inside].sum()),
        "inputs": {name: asdict(source) for name, source in profile.inputs.items()},
        **dict.fromkeys(("people", "residents", "days", "seed", "sampling_fraction", "model", "level", "mode_shares")),
    }
    write_manifest(folder, info)


def write_run(
    folder: Path, profile: Run, area: Profile, parts: Iterable[tuple[pd.DataFrame, pd.DataFrame]], info: dict[str, Any]
) -> None:
    """Write a profile's files, the cells and flows of `area`, and successive parts of the people and stays."""
    for name in PROFILE_FILES:
        shutil.copyfile(profile.path_of(name), folder / name)
    if area.od is not profile.od or area.cells is not profile.cells:
        area.cells.to_parquet(folder / "cells.parquet", index=False)
        area.od.to_parquet(folder / "od.parquet", index=False)
    with ExitStack() as stack:
        writers: dict[str, pq.ParquetWriter] = {}
        for part in parts:
            for name, rows in zip(PEOPLE_FILES, part, strict=True):
                table = pa.Table.from_pandas(rows, preserve_index=False)
                if name not in writers:
                    # Every part spans the other columns' values, so their statistics would help no reader.
                    writer = pq.ParquetWriter(folder / name, table.schema, write_statistics=["person"])
                    writers[name] = stack.enter_context(writer)
                writers[name].write_table(table, row_group_size=len(table))
    write_manifest(folder, profile.info | info | {"format_version": FORMAT})
