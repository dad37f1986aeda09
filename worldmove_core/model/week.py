"""Agents' days, stage by stage: usual hours and schools, then each day's chain, schedule and places, then modes."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from worldmove_core.model import customs, day, mode_shares
from worldmove_core.model.agents import Agents
from worldmove_core.model.bundle import Model
from worldmove_core.model.cell_index import CellIndex
from worldmove_core.model.chains import PATTERNS, pattern_of
from worldmove_core.model.day import ANCHOR, Role
from worldmove_core.model.locations import LocationChoice, PreferentialReturn
from worldmove_core.model.modes import ModeChoice
from worldmove_core.model.networks.vectors import PLACES_WIDTH
from worldmove_core.model.participation import Participation
from worldmove_core.model.population import AGE_OF, Status
from worldmove_core.model.repetition import HOME_WORKING, PersonalEffects, UsualHours
from worldmove_core.model.sampling import inverse_cdf
from worldmove_core.model.scheduler import Scheduler
from worldmove_core.model.schools import Schools
from worldmove_core.model.timetable import Timetable
from worldmove_core.places.barriers import Barriers
from worldmove_core.profile.build import Profile

ROLE_OF_STATUS = np.array([Role.FREE, Role.WORKER, Role.STUDENT], np.int8)
_USUAL_CHAINS = day.tokens_of(["HWH", "HW", "HAH"])  # of a worker, of one on nights, and of a new student


@dataclass(frozen=True)
class _Routines:
    """What agents keep from day to day. `points` (complex km) and `cells` are (n, 2): home, and the anchor or home."""

    points: NDArray
    cells: NDArray
    hours: UsualHours  # as under standard customs
    offsets: NDArray  # slots from those to the country's, (n, 2)


class WeekGenerator:
    """A model set to one area, its participation rates and any mode shares that were given."""

    def __init__(
        self,
        model: Model,
        area: Profile,
        participation: Participation,
        given_shares: Mapping[str, float],
    ) -> None:
        code = area.boundary.country_code
        projection = area.boundary.projection
        self._barriers = Barriers.among(projection, area.cells[["x_km", "y_km"]].to_numpy())
        self._model = model
        self._given_modes = list(given_shares)
        self.inside = area.cells.inside.to_numpy()
        self._customs = customs.customs_of(code)
        self._index = CellIndex(area.cells)
        self._scheduler = Scheduler(model, self._index, area.od)
        self._schools = Schools(self._index, self._barriers, projection, participation.shares[Status.STUDENT])
        usual_shares = mode_shares.estimated(model.share_weights, code, self._index.form)
        self.mode_shares = mode_shares.with_given(usual_shares, given_shares)
        self._tokens = day.tokens_of(model.frequencies.chains)
        self._participate(participation)

    def at(self, participation: Participation) -> Self:
        """The generator at other rates, for the same population."""
        other = copy.copy(self)
        other._participate(participation)
        return other

    def _participate(self, participation: Participation) -> None:
        model = self._model
        self.participation = participation
        chances = model.frequencies.reweighted(participation.roles, participation.rates.trips)
        self._chances = chances.reshape(2 * PATTERNS, -1)
        weekend = (participation.weekend(*each, self._customs) for each in enumerate(model.weekend, customs.SATURDAY))
        self._probits = [*[participation.weekday()] * customs.SATURDAY, *weekend]

    def _routines(self, agents: Agents, locations: LocationChoice, rng: np.random.Generator) -> _Routines:
        """A spot in each cell, a school for each student, and usual hours from one generated day each."""
        role = ROLE_OF_STATUS[agents.status]
        cells = agents.cells.copy()
        points = self._index.points[cells] + rng.uniform(-0.45, 0.45, (len(agents), 2, 2)) @ [1, 1j]
        points[role != Role.WORKER, ANCHOR] = points[role != Role.WORKER, day.HOME]
        on_nights = (role == Role.WORKER) & (rng.random(len(agents)) < self._model.frequencies.night_share)
        hours = np.zeros((len(agents), 2))
        age = AGE_OF[agents.segment]
        if len(who := np.flatnonzero(role)):
            studies = role[who] == Role.STUDENT
            usual = self._index.conditioning(
                points[who],
                cells[who],
                self.participation.rates.trips,
                tokens=_USUAL_CHAINS[np.where(studies, 2, on_nights[who])],
                role=np.where(studies, Role.NEW_STUDENT, Role.WORKER),
                weekday=rng.integers(5, size=len(who)),
                hours=hours[who],
                segment=agents.segment[who],
                status=agents.status[who],
            )
            noise = rng.standard_normal((len(who), self._scheduler.timing.width + PLACES_WIDTH), np.float32)
            starts, places = self._scheduler.schedule(usual, noise, rng)
            hours[who] = starts[:, 1:3]
            new = usual.take(studies)
            students = who[studies]
            target, aimed_at = locations.aim(new.home, new.home_cell, new.axis, places[studies, 0])
            cells[students, ANCHOR] = school = self._schools.choose(new.segment, target, aimed_at)
            points[students, ANCHOR] = np.where(school == aimed_at, target, self._index.points[school])
        share = self.participation.rates.second_shift
        second_shift = rng.random(len(agents)) < (self._customs.second_shift if share is None else share)
        second_shift &= (role == Role.STUDENT) & (hours[:, 0] < customs.SECOND_SHIFT_SLOTS[0])
        offsets = self._customs.offsets(role, age, hours[:, 0], second_shift) * ~on_nights[:, None]
        group = 2 * role + (on_nights | agents.at_college)
        return _Routines(points, cells, UsualHours(hours, group, rng), offsets)

    def _participants(self, agents: Agents, weekday: int, effects: PersonalEffects) -> tuple[NDArray, NDArray]:
        """The people who go out on a day, and their roles."""
        attending, outing = self._probits[weekday]
        attends = effects.attending(weekday >= customs.SATURDAY) < attending[agents.status, agents.segment]
        who = np.flatnonzero(attends | (effects.outing() < outing[agents.segment]))
        return who, np.where(attends, ROLE_OF_STATUS[agents.status], Role.FREE)[who]

    def _chains(self, segment: NDArray, pattern: NDArray, weekday: int, normal: NDArray) -> NDArray:
        """The tokens of some travellers' chains, by an ordered probit over chains from short to long."""
        effects = np.array(self.participation.effects.chain)[segment]
        uniform = ndtr(normal * np.sqrt(max(1 - effects.var(), 0)) + effects)
        return self._tokens[inverse_cdf(self._chances, pattern + PATTERNS * (weekday >= customs.SATURDAY), uniform)]

    def days(self, agents: Agents, weekdays: list[int], rng: np.random.Generator) -> tuple[NDArray, pd.DataFrame]:
        """Each agent's anchor cell, and the stays of `Timetable.stays`, on some days of the working week.

        It changes nothing but `rng`, so threads may call it at once.
        """
        locations = LocationChoice(self._index, self._barriers, self._scheduler.embeddings, rng)
        repetition = self._model.repetition
        routines = self._routines(agents, locations, rng)
        # A fine-tuned model's commutes were fitted to trips, and so hold no home workers.
        home_working = HOME_WORKING * (self._model.commute_factors is None)
        effects = PersonalEffects(repetition, agents, home_working, self._scheduler.timing.width, rng)
        memory = PreferentialReturn(len(agents), rng)
        timetable = Timetable(routines.points[:, day.HOME], routines.cells[:, day.HOME], len(weekdays))
        # The week's diaries have few children, who are taken to keep within a slot of their timetable.
        regularity = np.where(agents.at_college, repetition.study_hours, repetition.work_hours)
        reach = np.where((agents.status == Status.STUDENT) & ~agents.at_college, 1, np.inf)
        for today, weekday in enumerate(weekdays):
            who, role = self._participants(agents, weekday, effects)
            if not len(who):
                continue
            hours = customs.shifted(routines.hours.on_a_day(regularity, reach, rng), routines.offsets)[who].round()
            hours[role == Role.FREE] = 0
            ends = who[:, None], np.where(role[:, None] == Role.FREE, day.HOME, np.array([day.HOME, ANCHOR]))
            days = self._index.conditioning(
                routines.points[ends],
                routines.cells[ends],
                self.participation.rates.trips,
                tokens=self._chains(agents.segment[who], pattern_of(role, hours), weekday, effects.chain(who)),
                role=role,
                weekday=np.full(len(who), weekday),
                hours=hours,
                segment=agents.segment[who],
                status=agents.status[who],
            )
            # The way to the anchor and back is all that there is to many a day, and then its hours are its schedule.
            is_settled = self._scheduler.timing.is_settled(days)
            rows, rest = np.flatnonzero(is_settled), np.flatnonzero(~is_settled)
            timetable.commute(who[rows], today, hours[rows], days.anchor[rows], days.anchor_cell[rows], role[rows])
            who, days = who[rest], days.take(rest)
            if not len(who):
                continue
            favourites, noise = memory.draw(who)
            starts, places = self._scheduler.schedule(days, np.hstack([effects.timing(who), noise]), rng)
            points, cells, activity = locations.locate(days, places, memory, favourites)
            activity[:, ANCHOR] = day.ANCHOR_ACTIVITY[days.role]
            stays = np.arange(len(who))[:, None] * len(day.PLACES) + days.tokens.clip(min=0)
            timetable.fill(who, today, starts, points.take(stays), cells.take(stays), activity.take(stays))
        timetable.carry_nights(np.array(self._model.frequencies.returns), rng)
        homes = routines.cells[:, day.HOME]
        modes = ModeChoice(self._model.modes, self.mode_shares, self._given_modes, repetition.mode, rng)
        stays_table = timetable.stays(modes, agents.segment, self._index.density[homes], self.inside[homes])
        return routines.cells[:, ANCHOR], stays_table
