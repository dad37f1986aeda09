"""Settle which source each input comes from, and fetch its files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import shapely

from worldmove_core.errors import InputError, ServiceError
from worldmove_core.places.boundary import Boundary, shapefile_parts
from worldmove_core.places.grid import GridKind
from worldmove_core.profile.surroundings import ISLAND, Surroundings, surroundings
from worldmove_core.progress import Progress, silent
from worldmove_core.sources import flows, ghs, overpass, worldpop
from worldmove_core.sources.provenance import Provenance, checksums

File = str | os.PathLike[str]
Fetch = Callable[[shapely.Geometry, Progress], list[Path]]
_MODELLED = "Census counts, projected to {year} and spread over settled land by the publisher's model."
ESTIMATE = Provenance("estimated", "Kontur Population 2023, bundled")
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
        overpass.files,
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


@dataclass(frozen=True)
class Source:
    """An input's files and label. `service` is empty for a user's file, an estimate or nothing."""

    label: Provenance
    files: tuple[Path, ...] = ()
    service: str = ""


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

    def fingerprint(self) -> list[object]:
        """JSON values that differ whenever the profile would."""
        boundary, sources = self.boundary, (self.population, self.pois, self.jobs, self.od)
        place = [boundary.shape.wkb_hex, boundary.name, boundary.source, boundary.city_id]
        return [*place, self.grid, self.surroundings.shape.is_empty, [s and vars(s.label) for s in sources]]


def _supplied(*files: Path) -> Source:
    digest = checksums([part for file in files for part in shapefile_parts(file)])
    return Source(Provenance("supplied", f"File {' with '.join(file.name for file in files)}", sha256=digest), files)


def _choose(
    choice: File | None,
    services: dict[str, tuple[Fetch, Provenance]],
    default: tuple[str, Provenance],
    reach: Callable[[], shapely.Geometry],
    progress: Progress,
) -> Source:
    """A file, a named service, or the default, which needs neither. `reach` gives the shape to fetch, in degrees."""
    name = choice.lower() if isinstance(choice, str) else ""
    if choice is None or name == default[0]:
        return Source(default[1])
    if name not in services:
        if not Path(choice).suffix:
            raise InputError(
                f"There is no source {str(choice)!r}. Give a file, or one of: {', '.join([default[0], *services])}."
            )
        return _supplied(Path(choice))
    fetch, label = services[name]
    try:
        files = fetch(reach(), progress)
    except ServiceError as error:
        raise ServiceError(f"{error}.", error.status) from error
    return Source(replace(label, sha256=checksums(files)), tuple(files), name)


def gather(boundary: Boundary, choices: Choices, progress: Progress = silent) -> Inputs:
    """Fetch what the choices call for."""
    if choices.zones and not choices.od:
        raise InputError("Zones belong to a table of flows. Give the flows too.")
    jobs = _supplied(Path(choices.jobs)) if choices.jobs else None
    zones = Path(choices.zones) if choices.zones else None
    od = _supplied(*flows.files_of(Path(choices.od), zones)) if choices.od else None
    # Supplied flows say where everyone works, so they leave no room for modelled neighbours.
    around = surroundings(boundary) if choices.surroundings and not od else ISLAND

    def reach() -> shapely.Geometry:
        return boundary.shape | shapely.make_valid(shapely.transform(around.shape, boundary.frame.to_degrees))

    extract = os.environ.get("WORLDMOVE_POIS") if choices.pois is None else None
    population = _choose(choices.population, POPULATION_SERVICES, ("estimate", ESTIMATE), reach, progress)
    pois = _choose(extract or choices.pois, POI_SERVICES, ("none", NO_POIS), reach, progress)
    if extract and pois.files and not pois.service:
        pois = Source(replace(pois.label, status="measured"), pois.files, "extract")
    return Inputs(boundary, choices.grid, around, population, pois, jobs, od)
