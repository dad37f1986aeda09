"""Fine-tune a model on a user's traces, and score it on people who were held out. No trace is kept anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.analysis import metrics
from worldmove_core.analysis.days import days_in, real_days
from worldmove_core.errors import InputError
from worldmove_core.model.bundle import Model, load
from worldmove_core.model.diaries import slot_diaries
from worldmove_core.model.imputation import completed
from worldmove_core.model.observed import Days
from worldmove_core.model.surveys import Survey, with_weekdays
from worldmove_core.model.tuning import tune
from worldmove_core.model.week import Sampler
from worldmove_core.places.boundary import Boundary, Place, resolve
from worldmove_core.places.frame import KM_PER_DEGREE, wrap
from worldmove_core.profile.build import Profile, build
from worldmove_core.profile.inputs import Choices, File, gather
from worldmove_core.progress import Progress, silent
from worldmove_core.run.api import MODEL
from worldmove_core.run.generation import simulate
from worldmove_core.run.people import draw
from worldmove_core.sources.traces import Traces, read_traces
from worldmove_core.storage import check_new, checksum

LEAST_PEOPLE = 50  # fewer say little, and are too easily told from the model that learnt them
HELD_OUT = 0.2
REACH_KM = 60  # from the middle of the records, when no place is named
_GENERATED, _DONORS = 6000, 6000  # people, and days


@dataclass(frozen=True)
class Tuned:
    """The outcome of fine-tuning. `scores` has the columns `before` and `after`, on the held-out people."""

    model: Model
    place: str
    report: dict[str, int]
    scores: pd.DataFrame
    learnt: NDArray  # the people trained on, numbered in the order of the file


def _box_around(traces: Traces) -> Boundary:
    lon, lat = wrap(traces.records.lon, traces.records.lon.iloc[0]), traces.records.lat.to_numpy()
    middle = np.array([np.median(lon), np.median(lat)])
    reach = REACH_KM / KM_PER_DEGREE / np.array([np.cos(np.radians(middle[1])), 1])
    low, high = np.quantile([lon, lat], [0.005, 0.995], axis=1).clip(middle - reach, middle + reach)
    # Rounded, since the box goes to the population service.
    return Boundary.of_box(*np.floor(low * 20 - 0.2) / 20, *np.ceil(high * 20 + 0.2) / 20)


def generated(model: Model, area: Profile, people: int = _GENERATED, seed: int = 0) -> Days:
    """A week of a model's people in an area."""
    area, rng, country = model.adapted(area), np.random.default_rng(seed), area.boundary.country_code
    sampler = Sampler(model, area, model.level_in(area)[1], rng)
    persons, stays = next(simulate(area, sampler, draw(area.cells, area.od, sampler.role_shares, people, rng), 7))
    return days_in(stays, persons, area.cells, country)


def as_survey(days: Days, area: Profile, model: Model, whole_week: bool, rng: np.random.Generator) -> Survey:
    """Whole days as training data."""
    survey = Survey("", area.boundary, None, slot_diaries(days.stays(area.boundary.frame), None), whole_week)
    return with_weekdays(survey, np.array(model.habits.weekend), rng)


def _within_cells(days: Days, rng: np.random.Generator) -> Days:
    """Generated days with each place moved off its cell's centre, as real places are."""
    nudge = rng.uniform(-0.45, 0.45, (len(days), 6, 2)) @ [1, 1j]
    return replace(days, home=days.home + nudge[:, 0], xy=days.xy + np.take_along_axis(nudge, days.activity, axis=1))


def finetune(
    file: File,
    out: File | None = None,
    *,
    place: Place | None = None,
    population: File | None = None,
    model: File | None = None,
    columns: Mapping[str, str] | None = None,
    time_zone: str | None = None,
    whole_week: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Tuned:
    """Fit a model to GPS points, stays, check-ins or a trip diary, and write it to `out`.

    `place` defaults to a box around the records. `columns` maps roles to the file's own names. `time_zone` is that
    of times that name none, if they are not local. Days with no date are weekdays, or any day if `whole_week`.
    """
    if out is not None:
        check_new(Path(out))
    if seed < 0:
        raise InputError("The seed must be at least 0.")
    progress("Reading the traces", 0)
    traces, rng, path = read_traces(Path(file), columns, time_zone), np.random.default_rng(seed), Path(model or MODEL)
    boundary = _box_around(traces) if place is None else resolve(place)
    area = build(gather(boundary, Choices(population=population, pois="none", surroundings=False), progress), progress)
    days, base = real_days(traces, boundary, area.cells), load(path, checksum(path))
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
    before = generated(base, area)
    donors = _within_cells(before.take(rng.permutation(len(before))[:_DONORS]), rng)
    own, replay = (
        as_survey(some, area, base, whole_week, rng) for some in (completed(days.take(~held), donors, rng), donors)
    )
    tuned = tune(base, area, own, replay, traces.travellers_only, seed, progress)

    progress("Scoring", 0)
    real = days.take(held)
    if whole_week:
        real = replace(real, weekday=np.where(real.weekday < 0, rng.integers(7, size=len(real)), real.weekday))
    pairs = {"before": before, "after": generated(tuned, area)}
    scores = pd.DataFrame(
        {when: metrics.compare(*metrics.seen_like(some, real, traces.travellers_only)) for when, some in pairs.items()}
    )
    if out is not None:
        tuned.save(Path(out))
    return Tuned(tuned, boundary.name, traces.report, scores, np.unique(days.person[~held]))
