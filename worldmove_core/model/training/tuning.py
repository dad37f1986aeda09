"""Fit a model to one area's days: its rates, chain frequencies, commute lengths and networks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from worldmove_core.model import commutes
from worldmove_core.model.bundle import Model
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.chains import ChainFrequencies
from worldmove_core.model.customs import SATURDAY, customs_of
from worldmove_core.model.day import Role
from worldmove_core.model.participation import OWN, Rates
from worldmove_core.model.training import examples
from worldmove_core.model.training.fitting import TrainingConfig, fit_denoisers
from worldmove_core.model.training.frequencies import PRIOR_DAYS, recounted
from worldmove_core.model.training.rates import five_day_weekend
from worldmove_core.model.training.surveys import Survey, shares_of
from worldmove_core.profile.build import Profile
from worldmove_core.progress import Progress, silent

BATCH = 256
PASSES = 25  # over the people; many more, and the network starts to learn them by heart
MOST_STEPS = 3000
DISTIL_STEPS = 2000
PRIOR_PEOPLE = 200  # the old model's own days are mixed in, with the weight of this many people


def _weekend(model: Model, days: pd.DataFrame, country_code: str) -> list[list[float]]:
    seen = five_day_weekend(days, customs_of(country_code))
    old = np.array(model.weekend)
    counts = np.bincount(days.weekday, minlength=7)[SATURDAY:, None]
    return (old + np.nan_to_num(seen - old) * counts / (counts + PRIOR_DAYS)).round(4).tolist()


def _rates(
    model: Model, area: Profile, days: pd.DataFrame, frequencies: ChainFrequencies, travellers_only: bool
) -> Rates:
    """Traces do not say who has a job, so attendance stays the region's unless more go than that allows."""
    old = model.participation(area)
    code = area.boundary.country_code
    days = days[days.weekday < SATURDAY]
    out, work, study = shares_of(days) * (1 - old.stay_home * travellers_only)
    going = np.maximum([old.rates.attendance, old.rates.schooling], 1e-3)
    going = np.maximum(going, going * (work / going[0] + study / going[1])).clip(max=1)
    pupils = days[examples.is_pupil(days)]
    usual = customs_of(code).second_shift
    later = examples.on_second_shift(pupils, code) @ pupils.weight / max(pupils.weight.sum(), 1e-30)
    rates = Rates(
        float(going[0]),
        float(going[1]),
        old.rates.outing,
        float(frequencies.mean_trips(np.array(frequencies.chances), np.array([out - work - study, work, study]))),
        employed=float(work / going[0]),
        students=float(study / going[1]),
        second_shift=float(usual + (later - usual) * len(pupils) / (len(pupils) + PRIOR_DAYS)),
    )
    return replace(model, rates={OWN: rates}).participation(area).with_stay_home(min(1 - out, 0.999), ("outing",)).rates


def tune(
    model: Model,
    area: Profile,
    own: Survey,
    replay: Survey,
    travellers_only: bool,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """A copy of a model, moved towards `own` days in an area. `replay` holds days that the model generated there."""
    days = own.days
    boundary = area.boundary
    frequencies = recounted(model.frequencies, days)
    rates = _rates(model, area, days, frequencies, travellers_only)

    workers = (days.role == Role.WORKER).to_numpy()
    ends = np.floor(boundary.projection.to_km(own.chains.lonlat[workers, :2].reshape(-1, 2))) @ [1, 1j]
    residents = area.od[area.cells.inside.to_numpy()[area.od.origin]]
    factors = commutes.fit_factors(
        area.cells, residents, np.abs(ends[::2] - ends[1::2]), days.weight.to_numpy()[workers]
    )

    people = days.person.nunique()
    index = CellIndex(area.cells)
    parts = []
    for survey, weight in ((own, people), (replay, PRIOR_PEOPLE)):
        part = examples.examples_in(survey, boundary, index, rates.trips)
        parts.append(replace(part, weight=part.weight * weight / max(part.weight.sum(), 1e-12)))
    steps = int(np.clip(PASSES * people / BATCH, 30, MOST_STEPS))
    config = TrainingConfig(steps=steps, batch=BATCH, rate=1e-3)
    distil = replace(config, steps=min(5 * steps, DISTIL_STEPS))
    torch.manual_seed(seed)
    return replace(
        model,
        card={**model.card, "surveys": [*model.card["surveys"], f"fine-tuned on {people:,} people of {boundary.name}"]},
        rates={OWN: rates},
        weekend=_weekend(model, days, boundary.country_code),
        frequencies=frequencies,
        commute_factors=factors.round(3).tolist(),
        noise_prior=0.0,
        networks=fit_denoisers(model.networks, examples.joined(parts, []), config, progress, distil),
    )
