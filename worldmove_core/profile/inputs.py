"""Settle which source each input comes from, and fetch its files."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import shapely

from worldmove_core.environment import is_offline
from worldmove_core.errors import CancelledError, InputError, ServiceError
from worldmove_core.places.boundary import Boundary, shapefile_parts
from worldmove_core.places.grid import GridKind
from worldmove_core.places.surroundings import surroundings
from worldmove_core.progress import Progress, silent
from worldmove_core.sources import flows, ghs, overpass, worldpop
from worldmove_core.sources.provenance import Provenance, checksums

File = str | os.PathLike[str]
Fetch = Callable[[shapely.Geometry, Progress], list[Path]]
_MODELLED = "Census counts, projected to {year} and spread over settled land by the publisher's model."
ESTIMATE = Provenance("estimated", "Offline estimate from the JRC settlement map and GeoNames")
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
    """What a user asks of a profile; None takes the best source at hand. docs/inputs.md lists the values."""

    grid: GridKind = "square"
    population: File | None = None
    pois: File | None = None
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
    beyond: shapely.Geometry  # the surroundings, in the km of the boundary's frame
    towns: list[str]
    population: Source
    pois: Source
    od: Source

    def fingerprint(self) -> list[object]:
        """JSON values that differ whenever the profile would."""
        boundary, labels = self.boundary, [vars(source.label) for source in (self.population, self.pois, self.od)]
        return [boundary.shape.wkb_hex, boundary.name, boundary.source, boundary.city_id, self.grid, self.towns, labels]


def shared_pois() -> File | None:
    """The POIs of a hosted portal or a batch, which may not use the public Overpass server."""
    return None if os.environ.get("WORLDMOVE_POIS") or os.environ.get(overpass.SERVICE.variable) else "none"


def _supplied(*files: Path) -> Source:
    digest = checksums([part for file in files for part in shapefile_parts(file)])
    return Source(Provenance("supplied", f"File {' with '.join(file.name for file in files)}", sha256=digest), files)


def _choose(
    choice: File | None,
    services: dict[str, tuple[Fetch, Provenance]],
    floor: tuple[str, Provenance],
    shape: shapely.Geometry,
    progress: Progress,
) -> Source:
    """A file, a named service or the floor. With no choice: the first service, or the floor if that fails."""
    name = next(iter(services)) if choice is None else choice.lower() if isinstance(choice, str) else ""
    if name == floor[0] or (choice is None and is_offline()):
        return Source(floor[1])
    if name not in services:
        if not Path(choice or "").suffix:
            raise InputError(
                f"There is no source {str(choice)!r}. Give a file, or one of: {', '.join([*services, floor[0]])}."
            )
        return _supplied(Path(choice or ""))
    fetch, label = services[name]
    try:
        files = fetch(shape, progress)
    except ServiceError as error:
        if choice is not None:
            raise ServiceError(f"{error}.", error.status) from error
        return Source(replace(floor[1], note=f"{error}.", fallback=True))
    return Source(replace(label, sha256=checksums(files)), tuple(files), name)


def gather(boundary: Boundary, choices: Choices, progress: Progress = silent) -> Inputs:
    """Fetch what the choices call for."""
    if choices.zones and not choices.od:
        raise InputError("Zones belong to a table of flows. Give the flows too.")
    od = Source(Provenance("estimated", "Commuting model"))
    if choices.od:
        od = _supplied(*flows.files_of(Path(choices.od), Path(choices.zones) if choices.zones else None))
    # Supplied flows say where everyone works, so they leave no room for modelled neighbours.
    beyond, towns = surroundings(boundary) if choices.surroundings and not choices.od else (shapely.Polygon(), [])
    shape = boundary.shape | shapely.make_valid(shapely.transform(beyond, boundary.frame.to_degrees))
    extract = os.environ.get("WORLDMOVE_POIS") if choices.pois is None else None
    abandoned = threading.Event()

    def report(stage: str, done: float) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress(stage, done)

    find_people = partial(_choose, choices.population, POPULATION_SERVICES, ("estimate", ESTIMATE), shape, report)
    find_pois = partial(_choose, extract or choices.pois, POI_SERVICES, ("none", NO_POIS), shape, report)
    if choices.population is not None:
        population, pois = find_people(), find_pois()
    else:
        with ThreadPoolExecutor(1) as pool:  # side by side, so that a dead network costs one timeout and not two
            try:
                fetching = pool.submit(find_people)
                pois, population = find_pois(), fetching.result()
            finally:
                abandoned.set()
    if extract and pois.files and not pois.service:
        pois = Source(replace(pois.label, status="measured"), pois.files, "extract")
    return Inputs(boundary, choices.grid, beyond, towns, population, pois, od)
