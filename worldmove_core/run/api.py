"""Make profiles and runs. The portal, the command line and Python all come through here."""

import os
from dataclasses import asdict
from pathlib import Path

from worldmove_core.errors import InputError
from worldmove_core.environment import ASSETS
from worldmove_core.places.boundary import Place, resolve
from worldmove_core.places.grid import GridKind
from worldmove_core.profile.build import build
from worldmove_core.progress import Progress, silent
from worldmove_core.run import cache
from worldmove_core.run.folder import Run, check_destination, write_profile, write_run
from worldmove_core.run.settings import Settings, default_people
from worldmove_core.sources.provenance import Provenance, checksum

MODEL = ASSETS / "models" / "worldmove.safetensors"
File = str | os.PathLike[str]


def make_profile(
    place: Place,
    *,
    out: File | None = None,
    grid: GridKind = "square",
    population: File | None = None,
    progress: Progress = silent,
) -> Run:
    """An area's cells and commuting flows.

    `place` is a city's name or id, a boundary file, a (west, south, east, north) box or a shapely polygon in degrees.
    `population` is a GeoTIFF of people a pixel. The result lies in `out`, or else in the cache.
    """
    if out is not None:
        check_destination(Path(out), with_people=False)
    boundary, raster = resolve(place), None if population is None else Path(population)
    area = [boundary.shape.wkb_hex, boundary.name, boundary.source, boundary.city_id, boundary.time_zone]
    key = cache.key_of(area, grid, raster and [raster.name, checksum(raster)])
    profile = cache.fetch(key, lambda folder: write_profile(folder, build(boundary, grid, raster, progress)))
    return profile if out is None else profile.save(out)


def populate(profile: Run, settings: Settings, model: File | None = None, progress: Progress = silent) -> Run:
    """The cached run of a profile."""
    path, residents = Path(model or MODEL), float(profile.cells.population.sum())
    people, digest = settings.people or default_people(residents), checksum(path)

    def write(folder: Path) -> None:
        progress("Loading the model", 0)
        from worldmove_core.model.bundle import load
        from worldmove_core.run.generation import simulate

        loaded = load(path, digest)
        region, usual = loaded.level_in(profile.info["place"]["country_code"])
        level = usual.adjusted(settings.stay_home, settings.commute)
        source = Provenance("estimated", f"Default for the region: {region}")
        if settings.stay_home is not None or settings.commute is not None:
            source = Provenance("supplied", f"Chosen shares; the rest from the region: {region}")
        info = {
            "inputs": {**profile.info["inputs"], "level": asdict(source)},
            "people": people,
            "days": settings.days,
            "seed": settings.seed,
            "sampling_fraction": people / residents,
            "model": {"name": path.name, "sha256": digest, "surveys": loaded.card["surveys"]},
            "level": asdict(level),
        }
        write_run(
            folder,
            profile,
            simulate(profile.profile(), loaded, level, people, settings.days, settings.seed, progress),
            info,
        )

    return cache.fetch(cache.key_of(profile.info, {**asdict(settings), "people": people}, path.name, digest), write)


def generate(
    place: Place | Run,
    *,
    out: File | None = None,
    people: int | None = None,
    days: int = 7,
    seed: int = 0,
    stay_home: float | None = None,
    commute: float | None = None,
    model: File | None = None,
    grid: GridKind = "square",
    population: File | None = None,
    progress: Progress = silent,
) -> Run:
    """Synthetic residents of an area, and their stays from a Monday on.

    `place` is a profile, or anything that `make_profile` takes. `people` defaults to 1% of the residents.
    `stay_home` and `commute` are shares of residents on a weekday, and default to the region's.
    """
    settings = Settings(people, days, seed, stay_home, commute)
    if out is not None:
        check_destination(Path(out), with_people=True)
    if not isinstance(place, Run):
        place = make_profile(place, grid=grid, population=population, progress=progress)
    elif population is not None or grid != "square":
        raise InputError("A profile already has its grid and population. Give the place itself to change them.")
    run = populate(place, settings, model, progress)
    return run if out is None else run.save(out)
