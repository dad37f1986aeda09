"""From a profile and a model to people and their stays, in groups that share the cores and keep memory level."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from worldmove_core.model.agents import Agents, draw
from worldmove_core.model.bundle import Model
from worldmove_core.model.customs import SATURDAY, week_of
from worldmove_core.model.participation import Participation
from worldmove_core.model.population import AGE_OF, SEXES, STATUSES, Status
from worldmove_core.model.week import WeekGenerator
from worldmove_core.profile.build import Profile
from worldmove_core.profile.mean_commute import with_mean_commute
from worldmove_core.progress import Progress, silent
from worldmove_core.repeatable import in_threads
from worldmove_core.run import trip_rate
from worldmove_core.run.baseline import Baseline
from worldmove_core.run.settings import Settings

type Part = tuple[pd.DataFrame, pd.DataFrame]  # some people, and their stays
# These three are part of what a seed means, so changing one changes every run.
GROUP = 10_000  # people, at most
_GROUP_DAYS = 280_000  # longer runs take smaller groups
_LEAST_GROUP = 2000  # a run of twice as many has at least two
_TRIAL_GROUPS = 2
_PILOT_PEOPLE, _PILOT_DAYS = 4000, 14


def _groups(people: int, days: int) -> list[slice]:
    count = max(math.ceil(people / min(GROUP, _GROUP_DAYS // days)), min(people // _LEAST_GROUP, 2))
    return [slice(people * group // count, people * (group + 1) // count) for group in range(count)]


def _weekdays(area: Profile, days: int) -> list[int]:
    week = week_of(area.boundary.country_code)
    return [week[today % 7] for today in range(days)]


class Synthesis(NamedTuple):
    """An area's synthetic population, ready to be simulated."""

    profile: Profile  # with the flows of these people
    generator: WeekGenerator
    agents: Agents
    seed: tuple[int, ...]  # of their days


def synthesise(model: Model, profile: Profile, people: int, settings: Settings) -> Synthesis:
    """Draw an area's people under a model."""
    area = model.adapted(profile)
    rng = np.random.default_rng(settings.seed)
    participation = model.participation(area, settings.stay_home, settings.commute)
    generator = WeekGenerator(model, area, participation, settings.mode_shares or {})
    area = area.with_workers(participation.shares[Status.EMPLOYED].sum())
    if settings.mean_commute_km:
        area = with_mean_commute(area, settings.mean_commute_km)
    agents = draw(area.cells, area.od, participation.shares, people, rng, settings.mean_commute_km)
    if not settings.trips:
        return Synthesis(area, generator, agents, (settings.seed,))

    def attempt(rates: Participation, number: int) -> Synthesis:
        return Synthesis(area, generator.at(rates), agents, (settings.seed, number))

    return attempt(*trip_rate.meet(participation, settings, lambda *terms: _trips(attempt(*terms), settings.days)))


def _trips(synthesis: Synthesis, days: int) -> float:
    """A resident's on a weekday, in the first groups."""
    is_weekday = np.array(_weekdays(synthesis.profile, days)) < SATURDAY
    is_resident = synthesis.generator.inside[synthesis.agents.cells[:, 0]]
    trips = residents = 0.0
    for people, stays in simulate(synthesis, days, groups=_TRIAL_GROUPS):
        trips += (stays["mode"].notna() & is_resident[stays.person] & is_weekday[stays.day]).sum()
        residents += people.inside.sum()
    return trips / max(residents * is_weekday.sum(), 1)


def _group(synthesis: Synthesis, days: int, rows: slice) -> Part:
    profile, generator, everyone, seed = synthesis
    cells = profile.cells
    agents = everyone.take(rows)
    rng = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=[rows.start])))
    anchors, stays = generator.days(agents, _weekdays(profile, days), rng)
    stays["person"] += rows.start
    for position, axis in enumerate(("lon", "lat"), start=5):
        stays.insert(position, axis, cells[axis].to_numpy()[stays.cell])
    people = {
        "person": np.arange(rows.start, rows.stop, dtype=np.int32),
        "home": agents.cells[:, 0],
        "work": pd.arrays.IntegerArray(anchors, agents.status != Status.EMPLOYED),
        "school": pd.arrays.IntegerArray(anchors, agents.status != Status.STUDENT),
        "weight": agents.weight,
        "inside": generator.inside[agents.cells[:, 0]],
        "age": AGE_OF[agents.segment].astype(np.int8),
        "sex": pd.Categorical.from_codes(agents.segment % len(SEXES), pd.Index(SEXES)),
        "status": pd.Categorical.from_codes(agents.status, pd.Index(STATUSES)),
    }
    return pd.DataFrame(people), stays


def simulate(synthesis: Synthesis, days: int, progress: Progress = silent, groups: int | None = None) -> Iterator[Part]:
    """Successive parts of the tables, for all the groups or the first few. The cores do not bear on the result."""
    some = _groups(len(synthesis.agents), days)[:groups]
    progress("Generating days", 0)
    for done, part in enumerate(in_threads(partial(_group, synthesis, days), some), start=1):
        progress("Generating days", done / len(some))
        yield part


def whole(synthesis: Synthesis, days: int) -> Part:
    """The tables, in memory."""
    people, stays = (pd.concat(parts, ignore_index=True) for parts in zip(*simulate(synthesis, days), strict=True))
    return people, stays


def usual_baseline(model: Model, profile: Profile, days: int) -> Baseline:
    """The time use of an area at its default level, from a small run."""
    settings = Settings(days=min(days, _PILOT_DAYS))
    people, stays = whole(synthesise(model, profile, _PILOT_PEOPLE, settings), settings.days)
    return replace(Baseline.of_time_use(people, [stays], settings.days), is_usual=True)
