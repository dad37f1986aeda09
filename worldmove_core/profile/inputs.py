"""Settle which source each input comes from, and fetch its files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Self

import shapely

from worldmove_core.environment import setting
from worldmove_core.errors import InputError, ServiceError
from worldmove_core.files.user_file import File, UserFile, as_file
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import GridKind
from worldmove_core.profile.surroundings import ISLAND, Surroundings, surroundings
from worldmove_core.progress import Progress, silent
from worldmove_core.sources import flows, ghs, overpass, worldpop
from worldmove_core.sources.provenance import Provenance, checksums
from worldmove_core.sources.web import Answers

type Fetch = Callable[[shapely.Geometry, Progress], Answers]
_MODELLED = "Census counts, projected to {year} and spread over settled land by the publisher's model."
ESTIMATE = Provenance("estimated", "Kontur Population 2023, bundled")
MAX_RESIDENTS = 200_000_000
NO_POIS = Provenance("absent", "None")
POPULATION_SERVICES: dict[str, tuple[Fetch, Provenance]] = {
    "worldpop": (
        worldpop.rasters,
        Provenance("measured", "WorldPop R2025A, 1 km", _MODELLED.format(year=worldpop.YEAR)),
    ),
    "worldpop-100m": (
        partial(worldpop.rasters, fine=True),
        Provenance("measured", "WorldPop R2025A, 100 m", _MODELLED.format(year=worldpop.YEAR)),
    ),
    "ghs": (ghs.rasters, Provenance("measured", "GHS-POP R2023A, 1 km", _MODELLED.format(year=ghs.YEAR))),
}
POI_SERVICES: dict[str, tuple[Fetch, Provenance]] = {
    "osm": (
        overpass.answers,
        Provenance("measured", "OpenStreetMap through Overpass", "© OpenStreetMap contributors, ODbL."),
    ),
}


@dataclass(frozen=True)
class Choices:
    """What a user asks of a profile; None takes what is bundled. docs/inputs.md lists the values."""

    grid: GridKind = "square"
    population: File | None = None
    pois: File | None = None
    jobs: File | None = None
    od: File | None = None
    zones: File | None = None
    surroundings: bool = True
    residents: float | None = None

    def files(self) -> dict[str, File | None]:
        """The user's files among the choices, by their kinds."""
        od, zones = flows.files_of(self.od, self.zones)
        population = _file(self.population, ("estimate", *POPULATION_SERVICES))
        pois = _file(self.pois, ("none", *POI_SERVICES))
        return {"population": population, "pois": pois, "jobs": self.jobs, "od": od, "zones": zones}

    def reading(self, files: dict[str, UserFile]) -> Self:
        """The choices with files that say how they are to be read."""
        return replace(self, **{kind: file for kind, file in files.items() if hasattr(self, kind)})  # type: ignore[arg-type]


def _file(choice: File | None, names: tuple[str, ...]) -> File | None:
    if not choice or (isinstance(choice, str) and choice.lower() in names):
        return None
    if not Path(choice).suffix:
        raise InputError(f"There is no source {str(choice)!r}. Give a file, or one of: {', '.join(names)}.")
    return choice


@dataclass(frozen=True)
class Source:
    """An input's files and label. `service` is empty for a user's file, an estimate or nothing."""

    label: Provenance
    files: tuple[UserFile, ...] = ()
    service: str = ""
    gaps: shapely.Geometry | None = None  # in degrees, of which a service says nothing


@dataclass(frozen=True)
class Inputs:
    """All that a profile is made from."""

    boundary: Boundary
    grid: GridKind
    surroundings: Surroundings
    population: Source
    pois: Source
    jobs: Source | None
    od: Source | None
    residents: int | None = None  # inside the boundary, if they are known

    def fingerprint(self) -> list[object]:
        """JSON values that differ whenever the profile would."""
        boundary = self.boundary
        sources = (self.population, self.pois, self.jobs, self.od)
        place = [boundary.shape.wkb_hex, boundary.name, boundary.source, boundary.city_id]
        labels = [source and [vars(source.label), [file.choices for file in source.files]] for source in sources]
        return [*place, self.grid, self.surroundings.shape.is_empty, labels, self.residents]


def _supplied(*files: UserFile) -> Source:
    digest = checksums([part for file in files for part in file.parts])
    names = dict.fromkeys(f.name for f in files)
    return Source(Provenance("supplied", f"File {' with '.join(names)}", sha256=digest), files)


def gather(boundary: Boundary, choices: Choices, progress: Progress = silent) -> Inputs:
    """Fetch what the choices call for."""
    residents = choices.residents
    if residents is not None and not (isinstance(residents, Real) and 1 <= residents <= MAX_RESIDENTS):
        raise InputError(f"The residents must number from 1 to {MAX_RESIDENTS:,}, not {str(residents)[:20]}.")
    if extract := setting("WORLDMOVE_POIS") if choices.pois is None else None:
        choices = replace(choices, pois=extract)
    files = {kind: as_file(file, kind) for kind, file in choices.files().items() if file}
    around = surroundings(boundary) if choices.surroundings else ISLAND

    def choose(kind: str, services: dict[str, tuple[Fetch, Provenance]], default: Provenance) -> Source:
        if kind in files:
            return _supplied(files[kind])
        if (name := str(getattr(choices, kind)).lower()) not in services:
            return Source(default)
        fetch, label = services[name]
        reach = boundary.shape | shapely.make_valid(shapely.transform(around.shape, boundary.projection.to_degrees))
        try:
            paths, gaps, note = fetch(reach, progress)
        except ServiceError as error:
            raise ServiceError(f"{error}.", error.status) from error
        label = replace(label, sha256=checksums(paths)).noted(note)
        return Source(label, tuple(UserFile(path, kind) for path in paths), name, gaps)

    jobs = _supplied(files["jobs"]) if "jobs" in files else None
    od = _supplied(*(files[kind] for kind in ("od", "zones") if kind in files)) if "od" in files else None
    population = choose("population", POPULATION_SERVICES, ESTIMATE)
    pois = choose("pois", POI_SERVICES, NO_POIS)
    if extract and "pois" in files:
        pois = Source(replace(pois.label, status="measured"), pois.files, "extract")
    return Inputs(
        boundary, choices.grid, around, population, pois, jobs, od, round(float(residents)) if residents else None
    )
