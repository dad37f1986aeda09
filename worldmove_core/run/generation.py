"""From a profile and a model to people and their stays, a group at a time so that memory stays level."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from worldmove_core.model.bundle import Model
from worldmove_core.model.day import Role
from worldmove_core.model.levels import Level, week_of
from worldmove_core.model.week import Sampler
from worldmove_core.profile.build import Profile
from worldmove_core.progress import Progress, silent
from worldmove_core.run.people import Workplaces, draw_homes

GROUP = 20_000  # people; part of what a seed means, so changing it changes every run
_GROUP_DAYS = 560_000  # longer runs take smaller groups
GPU_PERSON_DAYS = 2_000_000  # below this, starting a GPU takes longer than it saves


def device_for(person_days: int) -> str:
    """Where to run the network."""
    return "cuda" if person_days >= GPU_PERSON_DAYS and torch.cuda.is_available() else "cpu"


def simulate(
    profile: Profile, model: Model, level: Level, people: int, days: int, seed: int, progress: Progress = silent
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Successive parts of the tables of people and of stays."""
    cells, rng = profile.cells, np.random.default_rng(seed)
    sampler = Sampler(model, cells, level, device_for(people * days))
    week, workplaces = week_of(profile.boundary.country_code), Workplaces(profile.od, len(cells))
    homes, group = draw_homes(cells.population.to_numpy(), people, rng), min(GROUP, _GROUP_DAYS // days)
    for first in range(0, people, group):
        progress("Generating days", first / people)
        home = homes[first : first + group]
        role = rng.choice(3, len(home), p=sampler.role_shares / sampler.role_shares.sum())
        anchor = np.where(role == Role.WORKER, workplaces.draw(home, rng), home)
        crowd = sampler.settle(role, np.column_stack([home, anchor]), rng)
        stays = sampler.days(crowd, [week[today % 7] for today in range(days)], rng)
        stays["person"] += first
        for position, axis in enumerate(("lon", "lat"), start=5):
            stays.insert(position, axis, cells[axis].to_numpy()[stays.cell])
        anchors = pd.Series(crowd.cells[:, 1], dtype="Int32")
        table = {
            "person": np.arange(first, first + len(home), dtype=np.int32),
            "home": home,
            "work": anchors.where(role == Role.WORKER),
            "school": anchors.where(role == Role.STUDENT),
            "weight": cells.population.sum() / people,
        }
        yield pd.DataFrame(table), stays
