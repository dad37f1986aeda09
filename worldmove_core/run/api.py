"""Make profiles and runs. The portal, the command line and Python all come through here."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, Unpack

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.model.bundle import load
from worldmove_core.model.day import MODES
from worldmove_core.places import catalogue
from worldmove_core.places.boundary import Boundary, Place, file_of, resolve
from worldmove_core.places.grid import GridKind
from worldmove_core.profile.build import build
from worldmove_core.profile.inputs import Choices, gather
from worldmove_core.progress import Progress, silent
from worldmove_core.repeatable import one_thread
from worldmove_core.run import cache
from worldmove_core.run.folder import Run, check_destination, write_profile, write_run
from worldmove_core.run.generation import simulate, synthesise, usual_baseline
from worldmove_core.run.labels import labels_of
from worldmove_core.run.settings import Settings, default_people
from worldmove_core.sources import wof
from worldmove_core.storage import checksum

type Outline = Literal["urban", "wof"]


def _boundary(place: Place, outline: Outline, progress: Progress) -> Boundary:
    boundary = resolve(place)
    if outline == "urban":
        return boundary
    if outline != "wof" or (city := catalogue.find(boundary.city_id or 0)) is None or city.is_territory:
        raise InputError("The boundary can be 'urban', or 'wof' for a catalogue city.")
    return wof.boundary_of(city, progress)


def make_profile(
    place: Place,
    *,
    out: File | None = None,
    grid: GridKind = "square",
    boundary: Outline = "urban",
    population: File | None = None,
    pois: File | None = None,
    jobs: File | None = None,
    od: File | None = None,
    zones: File | None = None,
    surroundings: bool = True,
    residents: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Run:
    """An area's cells and commuting flows, in `out` or else in the cache.

    `place` is the name or id of a city, country or region, a boundary file, a (west, south, east, north) box or a
    shapely polygon in degrees. `population` is "estimate" (the bundled default), "worldpop", "worldpop-100m", "ghs" or
    a file; `pois` is "none" (the default), "osm" or a file. `jobs` is a raster, zones or points with counts, and `od`
    a file of flows between `zones`. `residents` is the area's known total. `columns`, `layer`, `encoding` and
    `units` say how to read the files.
    """
    if out is not None:
        check_destination(Path(out), with_people=False)
    choices = Choices(grid, population, pois, jobs, od, zones, surroundings, residents)
    files = user_files({"boundary": file_of(place), **choices.files()}, **reading)
    inputs = gather(_boundary(files.get("boundary", place), boundary, progress), choices.reading(files), progress)
    profile = cache.fetch(
        cache.key_of(inputs.fingerprint()), lambda folder: write_profile(folder, build(inputs, progress))
    )
    return profile if out is None else profile.save(out)


@one_thread
def _simulate_into(folder: Path, profile: Run, settings: Settings, path: Path, progress: Progress) -> None:
    people = settings.people or default_people(profile.info["population"])
    digest = checksum(path)
    progress("Loading the model", 0)
    loaded = load(path, digest)
    synthesis = synthesise(loaded, profile.profile(), people, settings)
    area, generator, agents, _ = synthesis
    # A run that is given as a profile keeps its flows, but what it was told to meet is no longer a promise.
    kept = {name: label for name, label in area.inputs.items() if name != "mean_commute"}
    labels = kept | labels_of(synthesis, loaded, path.name, settings)
    residents = int(area.cells.inside.to_numpy()[agents.cells[:, 0]].sum())
    info = {
        "inputs": {name: asdict(label) for name, label in labels.items()},
        "people": people,
        "residents": residents,
        "days": settings.days,
        "seed": settings.seed,
        "sampling_fraction": residents / area.cells.population[area.cells.inside].sum(),
        "model": {"name": path.name, "sha256": digest, "surveys": loaded.card["surveys"]},
        "level": generator.participation.level,
        "mode_shares": dict(zip(MODES, generator.mode_shares.round(4).tolist(), strict=True)),
        "baseline": None,
    }
    if settings.stay_home is not None or settings.commute is not None:
        info["baseline"] = asdict(usual_baseline(loaded, profile.profile(), settings.days))
    write_run(folder, profile, area, simulate(synthesis, settings.days, progress), info)


def populate(profile: Run, settings: Settings, model: File | None = None, progress: Progress = silent) -> Run:
    """The cached run of a profile."""
    if profile.info.get("scenario"):
        raise InputError(f"{profile.folder} is a scenario, whose changes new people would lose. Give its base.")
    path = Path(model or BUNDLED_MODEL)
    settings = replace(settings, people=settings.people or default_people(profile.info["population"]))
    key = cache.key_of(profile.info, asdict(settings), path.name, checksum(path))
    return cache.fetch(key, lambda folder: _simulate_into(folder, profile, settings, path, progress))


def generate_in(scratch: Path, place: Place, settings: Settings, model: File | None = None, **choices: Any) -> Run:
    """The run that `generate` gives, made in an empty folder and not through the cache."""
    for name in ("profile", "run"):
        (scratch / name).mkdir()
    inputs = gather(resolve(place), Choices(**choices))
    # One extract serves a whole batch, so a city that it does not reach goes without POIs.
    write_profile(
        scratch / "profile", build(replace(inputs, pois=replace(inputs.pois, service=inputs.pois.service or "extract")))
    )
    _simulate_into(scratch / "run", Run(scratch / "profile"), settings, Path(model or BUNDLED_MODEL), silent)
    return Run(scratch / "run")


def generate(
    place: Place | Run,
    *,
    out: File | None = None,
    people: int | None = None,
    days: int = 7,
    seed: int = 0,
    stay_home: float | None = None,
    commute: float | None = None,
    mode_shares: Mapping[str, float] | None = None,
    mean_commute_km: float | None = None,
    trips: float | None = None,
    model: File | None = None,
    grid: GridKind = "square",
    boundary: Outline = "urban",
    population: File | None = None,
    pois: File | None = None,
    jobs: File | None = None,
    od: File | None = None,
    zones: File | None = None,
    surroundings: bool = True,
    residents: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Run:
    """Synthetic people of an area, and their stays from a Monday on.

    `place` is a profile, or is passed to `make_profile` with the options from `grid` on. `people` defaults to 1% of the
    residents. `stay_home` and `commute` are shares of residents on a weekday, and `mode_shares` of their trips, as in
    `{"walk": 0.3}`. `mean_commute_km` is the straight line from home to work, and `trips` a resident's on a weekday.
    Each defaults to the area's.
    """
    settings = Settings(people, days, seed, stay_home, commute, mode_shares, mean_commute_km, trips)
    if out is not None:
        check_destination(Path(out), with_people=True)
    inputs: dict[str, Any] = {
        "boundary": boundary,
        **vars(Choices(grid, population, pois, jobs, od, zones, surroundings, residents)),
    }
    defaults = {"boundary": "urban", **vars(Choices())}
    if not isinstance(place, Run):
        place = make_profile(place, progress=progress, **inputs, **reading)
    elif changed := [name for name, value in inputs.items() if value != defaults[name]] + [*reading]:
        raise InputError(f"A profile already has its {' and '.join(changed)}. Give the place itself to change that.")
    run = populate(place, settings, model, progress)
    return run if out is None else run.save(out)
