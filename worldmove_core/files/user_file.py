"""A user's file, with what they have said about how to read it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict, Unpack

from worldmove_core.errors import InputError
from worldmove_core.files.roles import ROLES

type File = str | os.PathLike[str]
type Pairs = tuple[tuple[str, str], ...]
_SIDE_FILES = {".shp": (".dbf", ".prj", ".cpg", ".DBF", ".PRJ", ".CPG")}


class Reading(TypedDict, total=False):
    """How to read the files of one call. A mapping by input, or a role such as "jobs.lon", singles out one file."""

    columns: Mapping[str, str] | None  # a column's name for each role; an empty name means that there is none
    layer: str | Mapping[str, str] | None  # or sheet
    encoding: str | Mapping[str, str] | None
    units: str | Mapping[str, str] | None
    labels: Mapping[str, str] | None  # an activity for each label of some traces
    time_zone: str | None  # of times that name none


@dataclass(frozen=True)
class UserFile:
    """A file that is given as one `kind` of input, a key of `ROLES`. The other fields are those of `Reading`."""

    path: Path
    kind: str
    columns: Pairs = ()
    layer: str = ""
    encoding: str = ""
    units: str = ""
    labels: Pairs = ()
    time_zone: str = ""

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        """The name by which messages call it."""
        return self.path.name

    @property
    def ending(self) -> str:
        """Its ending in lower case, looking past .gz."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def is_raster(self) -> bool:
        """Whether it is named as a GeoTIFF."""
        return self.ending in (".tif", ".tiff")

    @property
    def parts(self) -> list[Path]:
        """The file, and those beside it that say how it reads."""
        sides = [*map(self.path.with_suffix, _SIDE_FILES.get(self.ending, ())), Path(f"{self.path}.aux.xml")]
        return [self.path, *filter(Path.is_file, sides)]

    @property
    def choices(self) -> list[object]:
        """JSON values that differ whenever it would read differently."""
        return [self.columns, self.layer, self.encoding, self.units, self.labels, self.time_zone]

    def one_of(self, layers: list[str]) -> str:
        """The only one of its layers or sheets, or the one that was chosen."""
        found = [layer for layer in layers if self.layer.lower() in ("", layer.lower())]
        if not layers:
            raise InputError(f"{self.name} has no rows.")
        if len(found) != 1:
            problem = f"has no layer {self.layer!r}. It has" if self.layer else f"has {len(layers)} layers or sheets"
            raise InputError(f"{self.name} {problem}: {', '.join(layers[:30])}. Choose one (--layer NAME).")
        return found[0]

    def check_size(self, megabytes: int) -> None:
        """Refuse a file that is missing, empty or too large."""
        if not self.path.is_file():
            raise InputError(f"There is no file {self.path}.")
        if not (size := self.path.stat().st_size):
            raise InputError(f"{self.name} is empty.")
        if size > megabytes * 1e6:
            raise InputError(f"{self.name} is larger than the limit of {megabytes} MB.")


def as_file(file: File, kind: str) -> UserFile:
    """A file as an input of some kind, with any choices that it has."""
    return file if isinstance(file, UserFile) else UserFile(Path(file), kind)


def _by_kind(option: str, value: str | Mapping[str, str], kinds: list[str]) -> dict[str, str]:
    chosen = dict.fromkeys(kinds, value) if isinstance(value, str) else dict(value)
    if not chosen or chosen.keys() - kinds:
        files = f"one of the files that were given: {', '.join(kinds)}" if kinds else "a file, and none was given"
        raise InputError(f"The option {option} must be for {files}.")
    return chosen


def _columns(files: Mapping[str, UserFile], columns: Mapping[str, str]) -> dict[str, Pairs]:
    chosen: dict[str, dict[str, str]] = {kind: dict(file.columns) for kind, file in files.items()}
    for key, header in columns.items():
        only, _, role = key.strip().lower().rpartition(".")
        kinds = [kind for kind in files if role in ROLES[kind] and only in ("", kind)]
        if not kinds:
            roles = dict.fromkeys(role for kind in files for role in ROLES[kind])
            known = f"Their roles are {', '.join(roles)}" if roles else "None of them has columns"
            raise InputError(f"No file that was given has the role {key!r}. {known}.")
        for kind in [role] if role in kinds else kinds:
            chosen[kind][role] = str(header).strip()
    return {kind: tuple(pairs.items()) for kind, pairs in chosen.items()}


def _layered(files: Mapping[str, UserFile], layer: str) -> dict[str, str]:
    """The files that have a layer of some name."""
    from worldmove_core.files.located import layers_of

    layers = {kind: layers_of(file) for kind, file in files.items()}
    if not (kinds := [kind for kind, names in layers.items() if layer.lower() in map(str.lower, names)]):
        found = "".join(f" {files[kind].name} has {', '.join(names)}." for kind, names in layers.items() if names)
        raise InputError(f"No file that was given has a layer {layer!r}.{found}")
    return dict.fromkeys(kinds, layer)


def user_files(given: Mapping[str, File | None], **reading: Unpack[Reading]) -> dict[str, UserFile]:
    """The files of one call by their kinds, each with its part of the reading. What fits no file is refused."""
    if unknown := reading.keys() - Reading.__optional_keys__:
        raise TypeError(f"There is no keyword {min(unknown)!r}.")
    files = {kind: as_file(file, kind) for kind, file in given.items() if file}
    layer = reading.get("layer")
    traces = [kind for kind in files if kind == "traces"]
    counts = [kind for kind in files if kind in ("population", "jobs", "od")]
    shares: dict[str, Callable[..., Mapping[str, object]]] = {
        "columns": lambda value: _columns(files, value),
        "layer": lambda value: _layered(files, value) if isinstance(layer, str) else _by_kind("layer", value, [*files]),
        "encoding": lambda value: _by_kind("encoding", value, [*files]),
        "units": lambda value: _by_kind("units", value, counts),
        "labels": lambda value: dict.fromkeys(_by_kind("labels", "", traces), tuple(value.items())),
        "time_zone": lambda value: _by_kind("time zone", value, traces),
    }
    for option, value in reading.items():
        for kind, part in shares[option](value).items() if value else ():
            files[kind] = replace(files[kind], **{option: part})  # type: ignore[arg-type]
    return files
