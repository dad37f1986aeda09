"""From a profile and a model to people and their stays, a group at a time so that memory stays level."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from worldmove_core.model.agents import Agents, draw
from worldmove_core.model.bundle import Model
from worldmove_core.model.customs import week_of
from worldmove_core.model.networks.devices import gpu_or_cpu
from worldmove_core.model.population import AGE_OF, SEXES, STATUSES, Status
from worldmove_core.model.week import WeekGenerator
from worldmove_core.profile.build import Profile
from worldmove_core.profile.mean_commute import with_mean_commute
from worldmove_core.progress import Progress, silent
from worldmove_core.run import trip_rate
from worldmove_core.run.baseline import Baseline
from worldmove_core.run.settings import Settings

GROUP = 20_000  # people; part of what a seed means, so changing it changes every run
_GROUP_DAYS = 560_000  # longer runs take smaller groups
_PILOT_PEOPLE, _PILOT_DAYS = 4000, 14
GPU_PERSON_DAYS = 2_000_000  # below this, starting a GPU takes longer than it saves


def device_for(person_days: int) -> str:
    """Where to run the network."""
    return gpu_or_cpu() if person_days >= GPU_PERSON_DAYS else "cpu"


def _group_size(days: int) -> int:
    return min(GROUP, _GROUP_DAYS // days)


def _weekdays(area: Profile, days: int) -> list[int]:
    week = week_of(area.boundary.country_code)
    return [week[today % 7] for today in range(days)]


class Synthesis(NamedTuple):
    """An area's synthetic population, ready to be simulated."""

    profile: Profile  # with the flows of these people
    generator: WeekGenerator
    agents: Agents


def synthesise(model: Model, profile: Profile, people: int, settings: Settings) -> Synthesis:
    """Draw an area's people under a model."""
    area = model.adapted(profile)
    rng = np.random.default_rng(settings.seed)
    participation = model.participation(area, settings.stay_home, settings.commute)
    device = device_for(people * settings.days)
    generator = WeekGenerator(model, area, participation, settings.mode_shares or {}, rng, device)
    area = area.with_workers(participation.shares[Status.EMPLOYED].sum())
    if settings.mean_commute_km:
        area = with_mean_commute(area, settings.mean_commute_km)
    agents = draw(area.cells, area.od, participation.shares, people, rng, settings.mean_commute_km)
    if settings.trips:
        first = agents.take(slice(_group_size(settings.days)))
        trip_rate.meet(generator, first, _weekdays(area, settings.days), settings)
    return Synthesis(area, generator, agents)


def usual_baseline(model: Model, profile: Profile, days: int) -> Baseline:
    """The time use of an area at its default level, from a small run."""
    settings = Settings(days=min(days, _PILOT_DAYS))
    people, stays = next(simulate(synthesise(model, profile, _PILOT_PEOPLE, settings), settings.days))
    return Baseline.of_time_use(people, [stays], settings.days)


def simulate(
    synthesis: Synthesis, days: int, progress: Progress = silent
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Successive parts of the tables of people and of stays."""
    profile, generator, everyone = synthesis
    cells = profile.cells
    group = _group_size(days)
    for first in range(0, len(everyone), group):
        agents = everyone.take(slice(first, first + group))

        def report(done: float, first: int = first, size: int = len(agents)) -> None:
            progress("Generating days", (first + done * size) / len(everyone))

        anchors, stays = generator.days(agents, _weekdays(profile, days), report)
        stays["person"] += first
        for position, axis in enumerate(("lon", "lat"), start=5):
            stays.insert(position, axis, cells[axis].to_numpy()[stays.cell])
        people = {
            "person": np.arange(first, first + len(agents), dtype=np.int32),
            "home": agents.cells[:, 0],
            "work": pd.arrays.IntegerArray(anchors, agents.status != Status.EMPLOYED),
            "school": pd.arrays.IntegerArray(anchors, agents.status != Status.STUDENT),
            "weight": agents.weight,
            "inside": cells.inside.to_numpy()[agents.cells[:, 0]],
            "age": AGE_OF[agents.segment].astype(np.int8),
            "sex": pd.Categorical.from_codes(agents.segment % len(SEXES), pd.Index(SEXES)),
            "status": pd.Categorical.from_codes(agents.status, pd.Index(STATUSES)),
        }
        yield pd.DataFrame(people), stays
