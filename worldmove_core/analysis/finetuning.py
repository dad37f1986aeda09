"""Fine-tune a model on a user's traces, and score it on people who were held out. No trace is kept anywhere."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.analysis import metrics
from worldmove_core.analysis.days import days_in, real_days
from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.model.agents import Agents
from worldmove_core.model.bundle import Model, load
from worldmove_core.model.diaries import Diaries
from worldmove_core.model.training.activity_chains import chains_of
from worldmove_core.model.training.imputation import completed, with_people
from worldmove_core.model.training.surveys import Survey, with_weekdays
from worldmove_core.model.training.tuning import tune
from worldmove_core.places import catalogue
from worldmove_core.places.boundary import Boundary, Place, file_of, resolve
from worldmove_core.places.projection import KM_PER_DEGREE, wrap
from worldmove_core.profile.build import Profile, build
from worldmove_core.profile.inputs import Choices, gather
from worldmove_core.progress import Progress, silent
from worldmove_core.run.generation import synthesise, whole
from worldmove_core.run.settings import Settings
from worldmove_core.sources.traces import Traces, read_traces
from worldmove_core.storage import check_new, checksum

LEAST_PEOPLE = 50  # fewer say little, and are too easily told from the model that learnt them
HELD_OUT = 0.2
UNCHANGED = "No fit matched these people better than the model that it began from, so that model is kept as it was."
REACH_KM = 60  # from the middle of the records, when no place is named
# Of the records, for a city to be their place. A region's survey is mostly used for its city, whose people travel
# otherwise than its villagers.
IN_CITY, LEAST_IN_CITY = 0.2, 200  # and people, unless it holds most of the records
_GENERATED, _DONORS = 6000, 6000  # people, and days
_CANDIDATE_CITIES = 8


@dataclass(frozen=True)
class Tuned:
    """The outcome of fine-tuning. `scores` has the columns `before` and `after`, on the held-out people."""

    model: Model
    boundary: Boundary  # in which it was scored
    report: dict[str, int]
    scores: pd.DataFrame
    learnt: NDArray  # the people trained on, numbered in the order of the file
    account: str  # how the file was read
    verdict: str  # which parts of the fit were kept

    @property
    def place(self) -> str:
        """The boundary's name."""
        return self.boundary.name


def _place_of(traces: Traces) -> Boundary:
    """The largest city that holds many of the records, as that is what will be generated; or else a box around them."""
    lon = wrap(traces.records.lon, traces.records.lon.iloc[0])
    lat = traces.records.lat.to_numpy()
    middle = np.array([np.median(lon), np.median(lat)])
    cities = catalogue.table()
    gaps = np.hypot(wrap(cities["lon"].to_numpy(), middle[0]) - middle[0], cities["lat"].to_numpy() - middle[1])
    for row in np.sort(np.flatnonzero(gaps < 1))[:_CANDIDATE_CITIES]:  # the largest first
        city = Boundary.of_city(catalogue.entry(cities["id"][row].as_py()))
        held = shapely.contains_xy(city.shape, wrap(lon, city.projection.lon), lat)
        if held.mean() > 0.5 or (held.mean() > IN_CITY and traces.records.person[held].nunique() >= LEAST_IN_CITY):
            return city
    narrowing = np.cos(np.radians(middle[1]))
    reach = REACH_KM / KM_PER_DEGREE / np.array([narrowing, 1])
    low, high = np.quantile([lon, lat], [0.005, 0.995], axis=1).clip(middle - reach, middle + reach)
    # Rounded, since the box goes to the population service.
    return Boundary.of_box(*np.floor(low * 20 - 0.2) / 20, *np.ceil(high * 20 + 0.2) / 20)


def _generated(model: Model, area: Profile) -> tuple[Diaries, Agents]:
    """A week of an area's residents, as `generate` makes it and `validate` reads it; and everyone who was drawn."""
    synthesis = synthesise(model, area, _GENERATED, Settings())
    people, stays = whole(synthesis, 7)
    stays = stays[people.inside.to_numpy()[stays.person]]
    return days_in(stays, people, area.cells, area.boundary.country_code), synthesis.agents


def _surveys(own: Diaries, donors: Diaries, agents: Agents, area: Profile, rng: np.random.Generator) -> list[Survey]:
    """A user's days, with the gaps and the people that generated ones suggest; and those generated ones."""
    real, replay = (
        Survey("", area.boundary, chains_of(days, area.boundary.projection))
        for days in (completed(own, donors, rng), donors)
    )
    known = replay.days.assign(segment=agents.segment[donors.person], status=agents.status[donors.person])
    return [real.with_days(with_people(real.days, known, rng)), replay.with_days(known)]


def _within_cells(days: Diaries, rng: np.random.Generator) -> Diaries:
    """Generated days with each place moved off its cell's centre, as real places are."""
    nudge = rng.uniform(-0.45, 0.45, (len(days), 6, 2)) @ [1, 1j]
    xy = days.xy + np.take_along_axis(nudge, days.activity, axis=1)
    return replace(days, home=days.home + nudge[:, 0], xy=xy)


def _versions(base: Model, tuned: Model) -> dict[str, Model]:
    """The fit, and what is left of it with one part or another undone, by what can be said of each."""
    return {
        "The whole fit is kept.": tuned,
        "The fitted lengths of commutes did not help, and are left out.": replace(
            tuned, commute_factors=base.commute_factors
        ),
        "The fitted denoiser did not help, and is left out.": replace(tuned, networks=base.networks),
        "Only the fitted rates and frequencies of activity chains helped, and are kept.": replace(
            tuned, networks=base.networks, commute_factors=base.commute_factors
        ),
    }


def _best(
    base: Model, tuned: Model, area: Profile, before: Diaries, real: list[Diaries], travellers_only: bool
) -> tuple[str, Model, pd.DataFrame]:
    """The first version that lowers the mean KS on each set of `real` days, or the base; and its first scores."""

    def scores(days: Diaries) -> list[dict[str, float]]:
        return [metrics.compare(*metrics.seen_like(days, some, travellers_only)) for some in real]

    old = scores(before)
    for verdict, model in _versions(base, tuned).items():
        new = scores(_generated(model, area)[0])
        if all(after["Mean KS"] < was["Mean KS"] for after, was in zip(new, old, strict=True)):
            return verdict, model, pd.DataFrame({"before": old[0], "after": new[0]})
    return UNCHANGED, base, pd.DataFrame({"before": old[0], "after": old[0]})


def finetune(
    file: File,
    out: File | None = None,
    *,
    place: Place | None = None,
    population: File | None = None,
    model: File | None = None,
    whole_week: bool = False,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Tuned:
    """Fit a model to GPS points, stays, check-ins or a trip diary, and write it to `out`.

    `place` defaults to the records' main city, or else a box around them. Days with no date are
    weekdays, or any day if `whole_week`. The `reading` says how to read the files.
    """
    if out is not None:
        check_new(Path(out))
    if seed < 0:
        raise InputError("The seed must be at least 0.")
    progress("Reading the traces", 0)
    choices = Choices(population=population)
    rng = np.random.default_rng(seed)
    path = Path(model or BUNDLED_MODEL)
    files = user_files({"traces": file, "boundary": file_of(place), **choices.files()}, **reading)
    traces = read_traces(files["traces"])
    boundary = _place_of(traces) if place is None else resolve(files.get("boundary", place))
    area = build(gather(boundary, choices.reading(files), progress), progress)
    days = real_days(traces, boundary, area.cells)
    base = load(path, checksum(path))
    people = rng.permutation(np.unique(days.person))
    if len(people) < LEAST_PEOPLE:
        raise InputError(
            f"{traces.name} has {len(people)} usable people in {boundary.name}; fine-tuning needs {LEAST_PEOPLE}."
        )
    held = np.isin(days.person, people[: round(HELD_OUT * len(people))])
    if not ((days.weekday[~held] < 5).any() and len(metrics.moves(days.take(~held))[0])):
        raise InputError(f"{traces.name} has no weekday, or nobody in it moves.")
    traces.report["People held out for scoring"] = len(np.unique(days.person[held]))
    if undated := int((days.weekday < 0).sum()):
        traces.report[f"Days with no date, taken as {'any day of the week' if whole_week else 'weekdays'}"] = undated

    progress("Filling gaps", 0)
    before, agents = _generated(base, area)
    donors = _within_cells(before.take(rng.permutation(len(before))[:_DONORS]), rng)
    own, replay = (
        with_weekdays(replace(survey, whole_week=whole_week), np.array(base.weekend), rng)
        for survey in _surveys(days.take(~held), donors, agents, area, rng)
    )
    tuned = tune(base, area, own, replay, traces.travellers_only, seed, progress)

    progress("Scoring", 0)
    if whole_week:
        days = replace(days, weekday=np.where(days.weekday < 0, rng.integers(7, size=len(days)), days.weekday))
    verdict, kept, scores = _best(base, tuned, area, before, [days.take(held), days], traces.travellers_only)
    if out is not None:
        kept.save(Path(out))
    return Tuned(kept, boundary, traces.report, scores, np.unique(days.person[~held]), traces.account, verdict)
