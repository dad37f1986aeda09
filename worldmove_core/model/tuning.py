"""Fit a model to one area's days: its level, habits, commute lengths and networks."""

import copy
from dataclasses import replace

import numpy as np
import torch

from worldmove_core.model import commutes, surveys
from worldmove_core.model.bundle import Model
from worldmove_core.model.day import Role
from worldmove_core.model.habits import recount, shares_of
from worldmove_core.model.levels import OWN, Level
from worldmove_core.model.training import Recipe, fit_denoisers, joined
from worldmove_core.profile.build import Profile
from worldmove_core.progress import Progress, silent

BATCH = 256
PASSES = 25  # over the people; many more, and the network starts to learn them by heart
MOST_STEPS = 3000
DISTIL_STEPS = 2000
PRIOR_PEOPLE = 200  # the old model's own days are mixed in, with the weight of this many people


def _weekend(model: Model, survey: surveys.Survey) -> np.ndarray:
    """Saturday and Sunday against a weekday; the old ratios count for thirty days of each."""
    days, ratios = survey.diaries.days, np.array(model.habits.weekend)
    for row, weekday in enumerate((5, 6)):
        if len(some := days[days.weekday == weekday]):
            seen = shares_of(some) / np.maximum(shares_of(days[days.weekday < 5]), 0.01)
            ratios[row] += (seen.clip(max=1.2) - ratios[row]) * len(some) / (len(some) + 30)
    return ratios


def tune(
    model: Model,
    area: Profile,
    own: surveys.Survey,
    replay: surveys.Survey,
    travellers_only: bool,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """A copy of a model, moved towards `own` days in an area. `replay` holds days that the model generated there."""
    days, (_, old) = own.diaries.days, model.level_in(area)
    habits = recount(model.habits, days, _weekend(model, own))
    out, work, study = shares_of(days[days.weekday < 5]) * (1 - old.stay_home * travellers_only)
    mix = np.array([out - work - study, work, study]) / max(out, 1e-9)
    trips = np.array(habits.chances[0]) @ habits.trips @ mix
    level = Level(*np.round([min(1 - out, 0.999), work, study, trips, old.attendance], 4).tolist())

    workers = (days.role == Role.WORKER).to_numpy()
    ends = np.floor(area.boundary.projection.to_km(own.diaries.lonlat[workers, :2].reshape(-1, 2))) @ [1, 1j]
    residents = area.od[area.cells.inside.to_numpy()[area.od.origin]]
    tilt = commutes.fit_tilt(area.cells, residents, np.abs(ends[::2] - ends[1::2]), days.weight.to_numpy()[workers])

    people, parts = days.person.nunique(), []
    for survey, weight in ((own, people), (replay, PRIOR_PEOPLE)):
        part = surveys.examples_in(survey, area.boundary, area.cells)
        setting = replace(part.setting, trips=np.full(len(part.weight), level.trips))
        parts.append(replace(part, setting=setting, weight=part.weight * weight / max(part.weight.sum(), 1e-12)))
    steps = int(np.clip(PASSES * people / BATCH, 30, MOST_STEPS))
    recipe = Recipe(steps=steps, batch=BATCH, rate=1e-3)
    torch.manual_seed(seed)
    networks = fit_denoisers(
        copy.deepcopy(model.networks),
        joined(parts, []),
        recipe,
        progress,
        replace(recipe, steps=min(5 * steps, DISTIL_STEPS)),
    )
    card = {
        **model.card,
        "surveys": [*model.card["surveys"], f"fine-tuned on {people:,} people of {area.boundary.name}"],
    }
    return Model(networks, habits, {OWN: level}, card, tilt.round(3).tolist())
