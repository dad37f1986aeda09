"""From a profile and a model to people and their stays, a group at a time so that memory stays level."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from worldmove_core.model.bundle import Model
from worldmove_core.model.day import Role
from worldmove_core.model.devices import gpu_or_cpu
from worldmove_core.model.levels import week_of
from worldmove_core.model.week import Sampler
from worldmove_core.profile.build import Profile
from worldmove_core.progress import Progress, silent
from worldmove_core.run.people import Sample, draw
from worldmove_core.run.settings import Settings

GROUP = 20_000  # people; part of what a seed means, so changing it changes every run
_GROUP_DAYS = 560_000  # longer runs take smaller groups
GPU_PERSON_DAYS = 2_000_000  # below this, starting a GPU takes longer than it saves


def device_for(person_days: int) -> str:
    """Where to run the network."""
    return gpu_or_cpu() if person_days >= GPU_PERSON_DAYS else "cpu"


class Cast(NamedTuple):
    """What `simulate` needs."""

    profile: Profile  # with the flows of these people
    sampler: Sampler
    sample: Sample


def cast(model: Model, profile: Profile, people: int, settings: Settings) -> Cast:
    """Draw an area's people under a model."""
    area, rng = model.adapted(profile), np.random.default_rng(settings.seed)
    level = model.level_in(area)[1].adjusted(settings.stay_home, settings.commute)
    sampler = Sampler(model, area, level, rng, device_for(people * settings.days))
    area = area.with_workers(sampler.role_shares[Role.WORKER])
    return Cast(area, sampler, draw(area.cells, area.od, sampler.role_shares, people, rng))


def simulate(
    profile: Profile, sampler: Sampler, sample: Sample, days: int, progress: Progress = silent
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Successive parts of the tables of people and of stays."""
    cells, week = profile.cells, week_of(profile.boundary.country_code)
    people, group = len(sample.role), min(GROUP, _GROUP_DAYS // days)
    for first in range(0, people, group):
        part = slice(first, first + group)

        def report(done: float, first: int = first) -> None:
            progress("Generating days", (first + done * min(group, people - first)) / people)

        crowd = sampler.settle(sample.role[part], sample.cells[part])
        stays = sampler.days(crowd, [week[today % 7] for today in range(days)], report)
        stays["person"] += first
        for position, axis in enumerate(("lon", "lat"), start=5):
            stays.insert(position, axis, cells[axis].to_numpy()[stays.cell])
        home, anchors = crowd.cells[:, 0], pd.Series(crowd.cells[:, 1], dtype="Int32")
        table = {
            "person": np.arange(first, first + len(home), dtype=np.int32),
            "home": home,
            "work": anchors.where(crowd.role == Role.WORKER),
            "school": anchors.where(crowd.role == Role.STUDENT),
            "weight": sample.weight[part],
            "inside": cells.inside.to_numpy()[home],
        }
        yield pd.DataFrame(table), stays
