"""Every format in which a run can be exported."""

import hashlib
import logging
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

from worldmove_core.analysis.regions import Regions, regions_of, zones_file
from worldmove_core.environment import ASSETS
from worldmove_core.errors import InputError
from worldmove_core.exports import arrays, files, libraries, simulators, viewers, worldmove_layout
from worldmove_core.exports.calendar import start_of
from worldmove_core.exports.geopackage import write_geopackage
from worldmove_core.exports.tables import TABLES
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.places.names import fold
from worldmove_core.repeatable import in_threads
from worldmove_core.run.folder import MANIFEST, Run
from worldmove_core.storage import check_empty, staged, staged_file

type Writer = Callable[[Run, Regions, Path], None]
KINDS = ("csv", "parquet", "gpkg")
_LOG = logging.getLogger("worldmove")
_PACKED = (".parquet", ".gz", ".omx")


@dataclass(frozen=True)
class Format:
    """One file with an `ending`, or else a bundle of files that `write` puts in a folder."""

    write: Writer
    summary: str
    takes_zones: bool = True
    ending: str = ""


def _table(table: str, kind: str, run: Run, regions: Regions, path: Path) -> None:
    if kind == "gpkg":
        write_geopackage(run, table, regions, path)
    elif kind == "csv":
        files.write_csv(TABLES[table].parts(run, regions), path)
    else:
        files.write_parquet(run, TABLES[table].parts(run, regions), path)


def _all_tables(kind: str, run: Run, regions: Regions, folder: Path) -> None:
    def write(table: str) -> None:
        _table(table, kind, run, regions, folder / f"{table}.{kind}")

    tables = [*TABLES] if run.has_people else ["od", "cells"]
    list(in_threads(write, tables, len(tables)))


def _own_files(run: Run, regions: Regions, folder: Path) -> None:
    run.save(folder)


TOOLS = {
    "worldmove": Format(worldmove_layout.published, "The grid JSON and .npy arrays of WorldMove's site", False),
    "worldmove-paper": Format(worldmove_layout.described, "The dictionaries of the WorldMove paper", False),
    "npy": Format(arrays.npy, "Arrays of people by half hours, for machine learning", False),
    "skmob": Format(libraries.scikit_mobility, "scikit-mobility trajectories, flows and tessellation"),
    "trackintel": Format(libraries.trackintel, "Staypoints and trips", False),
    "movingpandas": Format(libraries.movingpandas, "Points for a TrajectoryCollection", False),
    "kepler": Format(viewers.kepler, f"kepler.gl trips of up to {viewers.KEPLER_PEOPLE:,} people", False),
    "flowmap": Format(viewers.flowmap, "flowmap.blue locations and hourly flows"),
    "omx": Format(simulators.omx, "Open Matrix file, a matrix a period"),
    "matsim": Format(simulators.matsim, "MATSim plans, with modes and travel times", False),
    "sumo": Format(simulators.sumo, "SUMO trips of car drivers", False),
}
FORMATS = {
    "zip": Format(_own_files, "The run folder", False),
    **{kind: Format(partial(_all_tables, kind), "Every table") for kind in KINDS},
    **{
        f"{table}.{kind}": Format(partial(_table, table, kind), about.summary, ending=f".{kind}")
        for table, about in TABLES.items()
        for kind in KINDS
    },
    **TOOLS,
}
_OTHER_NAMES = {"scikit-mobility": "skmob", "kepler.gl": "kepler", "flowmap.blue": "flowmap", "geopackage": "gpkg"}


def _named(name: str) -> str:
    known = _OTHER_NAMES.get(name.lower(), name.lower())
    if known not in FORMATS:
        raise InputError(
            f"There is no format {name!r}. The formats are {', '.join(['zip', *KINDS, *TOOLS])}, "
            f"and one table as in stays.csv, from {', '.join(TABLES)}."
        )
    return known


def file_name(run: Run, name: str, zones: str = "") -> str:
    """A name for a format's download that is safe on any system, and differs between runs and between zonings."""
    place = "".join(letter if letter.isalnum() else "-" for letter in fold(run.name))
    name = _named(name)
    digest = hashlib.sha256(repr((run.info["files"], zones)).encode()).hexdigest()[:6]
    return f"worldmove-{place}-{digest}" + (
        ".zip" if name == "zip" else f"-{name}" + ".zip" * (not FORMATS[name].ending)
    )


def readme(run: Run, name: str, regions: Regions) -> str:
    """What the data is, where each input came from, what the files hold, and whom to credit."""
    head, *sections = (ASSETS / "download-readme.md").read_text("utf-8").split("\n<!-- ")
    kept = [
        text
        for formats, text in (section.split(" -->", 1) for section in sections)
        if {name, "all"} & set(formats.split())
    ]
    inputs = "\n".join(f"- {part}: {label}" for part, label in run.inputs.items())
    inputs += f"\n\n{regions.account}" if regions.account else ""
    start = start_of(run).isoformat() if run.has_people else "a Monday"
    return "".join([head, *kept]).format(name=run.name, zone=run.info["time_zone"], inputs=inputs, start=start)


def export(
    run: Run | File,
    name: str,
    out: File,
    zones: File | None = None,
    *,
    tell: Callable[[str], object] = _LOG.info,
    **reading: Unpack[Reading],
) -> Path:
    """Write a run in a format. A bundle becomes a new folder, or a zip if `out` ends in .zip.

    `zones` is a file of polygons, or "h3:7" and the like, among which cells are shared. `columns`, `layer` and
    `encoding` say how to read it, and `tell` gets an account of what was read.
    """
    run = run if isinstance(run, Run) else Run(run)
    name = _named(name)
    out = Path(out)
    chosen = FORMATS[name]
    if zones and not chosen.takes_zones:
        raise InputError(f"The format {name} holds cells or points, and cannot be summed to zones.")
    if name in TOOLS:
        run.need_people()
    regions = regions_of(run, user_files({"zones": zones_file(zones)}, **reading).get("zones", zones))
    if regions.account:
        tell(regions.account)

    def bundle(folder: Path) -> None:
        chosen.write(run, regions, folder)
        (folder / "README.md").write_text(readme(run, name, regions), "utf-8")
        if name != "zip":
            (folder / "provenance.json").write_bytes((run.folder / MANIFEST).read_bytes())

    if chosen.ending:
        with staged_file(out) as path:
            chosen.write(run, regions, scratch := path.with_name(f"table{chosen.ending}"))
            scratch.rename(path)
    elif out.suffix.lower() == ".zip" or name == "zip":
        with (
            staged_file(out) as path,
            tempfile.TemporaryDirectory(dir=path.parent) as folder,
            zipfile.ZipFile(path, "w") as archive,
        ):
            bundle(Path(folder))
            for file in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
                method = zipfile.ZIP_STORED if file.suffix in _PACKED else zipfile.ZIP_DEFLATED
                archive.write(file, file.relative_to(folder), method, compresslevel=1)
    else:
        check_empty(out)
        with staged(out) as staging:
            bundle(staging)
    return out
