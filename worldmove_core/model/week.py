"""Generate people's days: choose each itinerary, sample it by diffusion, and decode it to cells."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.special import ndtr

from worldmove_core.model import day, decoding
from worldmove_core.model.bundle import Model
from worldmove_core.model.day import ACTIVITIES, ANCHOR, FIRST_ERRAND, MAX_ERRANDS, SLOTS, Role
from worldmove_core.model.diffusion import ddim, quick_precision
from worldmove_core.model.landscape import Landscape
from worldmove_core.model.levels import ATTENDANCE, Level
from worldmove_core.model.prior import FlowPrior
from worldmove_core.places.barriers import Barriers
from worldmove_core.profile.build import Profile

# Every survey covers one day, so how days repeat is assumed; docs/model.md gives the grounds.
ROUTINE = 0.45  # share of the variance of each daily choice that belongs to the person
HAUNTS = 8  # a person's stock of errands, each with its own noise; the k-th is drawn in proportion to 1 / k
RETURN_REACH = 0.5  # an errand that ends within this share of its length of its haunt's place goes there again


@dataclass(frozen=True)
class Crowd:
    """Some people. `points` (complex km) and `cells` are (n, 2): home, then workplace or school, or home again."""

    role: NDArray
    points: NDArray
    cells: NDArray


class _Haunts:
    """The errands that each person tends to repeat, and the place at which each was first done."""

    def __init__(self, people: int, rng: np.random.Generator) -> None:
        self.noise = rng.standard_normal((people, HAUNTS, day.ERRAND_WIDTH), np.float32)
        self.point = np.full((people, HAUNTS), np.inf, complex)
        self.cell, self.purpose = np.zeros((2, people, HAUNTS), np.int32)

    def visit(self, key: tuple[NDArray, NDArray], origin: NDArray, *fresh: NDArray) -> list[NDArray]:
        """The point, cell and purpose of (person, haunt) errands: the known place if the `fresh` one is near it."""
        point, memories = fresh[0], (self.point, self.cell, self.purpose)
        first = np.isinf(self.point[key])
        for memory, value in zip(memories, fresh, strict=True):
            memory[key[0][first], key[1][first]] = value[first]
        again = np.abs(self.point[key] - point) <= RETURN_REACH * np.abs(point - origin)
        return [np.where(again, memory[key], value) for memory, value in zip(memories, fresh, strict=True)]


class Sampler:
    """A model set to one area and one mobility level."""

    def __init__(
        self, model: Model, area: Profile, level: Level, rng: np.random.Generator, device: str = "cpu"
    ) -> None:
        self.model, self.level, self.rng, self.device = model, level, rng, device
        self.landscape = Landscape(area.cells)
        self.barriers = Barriers.among(area.boundary.projection, area.cells[["x_km", "y_km"]].to_numpy())
        self.prior = FlowPrior(area.od, model.networks.teacher, model.noise_prior, rng) if model.noise_prior else None
        self.embeddings = model.networks.embed(self.landscape.features)
        self.student = copy.deepcopy(model.networks.student).to(device, quick_precision(device))
        self.tokens = day.tokens_of(model.habits.itineraries)

    @cached_property
    def attendance(self) -> NDArray:
        """The chance that a worker, and a student, goes in on a weekday: higher if there are too few people else."""
        usual, going = np.array([self.level.attendance, ATTENDANCE]), np.array([self.level.commute, self.level.study])
        return usual if (going / usual).sum() <= 1 else np.full(2, going.sum())

    @cached_property
    def role_shares(self) -> NDArray:
        """The shares of people who have no anchor, who work and who study."""
        anchored = np.array([self.level.commute, self.level.study]) / self.attendance
        return np.r_[max(1 - anchored.sum(), 0), anchored]

    @cached_property
    def _ladders(self) -> NDArray:
        level = self.level
        mix = np.array([max(1 - level.stay_home - level.commute - level.study, 0), level.commute, level.study])
        return np.cumsum(self.model.habits.tilted(mix, level.trips), axis=-1)

    def _itineraries(self, role: NDArray, weekday: int, luck: NDArray) -> tuple[NDArray, NDArray]:
        """Each person's itinerary, and their role in it, from uniform `luck`, (3, n)."""
        out, work, study = (1, 1, 1) if weekday < 5 else self.model.habits.weekend[weekday - 5]
        attending = self.level.commute * work + self.level.study * study
        free_go_out = ((1 - self.level.stay_home) * out - attending) / max(1 - attending, 1e-9)
        role = role * (luck[0] < np.r_[0, self.attendance * [work, study]][role])
        chosen = np.zeros(len(role), np.intp)
        for kind, ladder in enumerate(self._ladders[int(weekday >= 5)]):
            chosen[role == kind] = np.searchsorted(ladder / ladder[-1], luck[2, role == kind].clip(1e-9, 1 - 1e-9))
        return chosen * ((role > 0) | (luck[1] < free_go_out)), role

    @torch.inference_mode()
    def _denoise(self, setting: day.Setting, noise: NDArray) -> NDArray:
        inputs = noise, setting.conditions(self.embeddings), setting.used
        start, conditions, used = (torch.from_numpy(part).to(self.device) for part in inputs)
        return ddim(self.student, start, conditions, used, steps=1).cpu().numpy()

    def _place(
        self, origin: NDArray, start: NDArray, axis: NDArray, known: NDArray, errand: NDArray, activity: NDArray
    ) -> tuple[NDArray, NDArray]:
        """The point and cell of errands that set out from `origin` points in `start` cells."""
        land, known = (self.landscape, self.barriers), np.column_stack([origin, known])
        target, cell = decoding.aim(*land, origin, start, axis, errand, self.rng)
        return decoding.match(*land, self.embeddings, target, cell, known, errand, activity, self.rng)

    def settle(self, role: NDArray, cells: NDArray) -> Crowd:
        """People with homes and workplaces in `cells`, (n, 2): each gets a spot in the cell, and students a school."""
        points = self.landscape.points[cells] + self.rng.uniform(-0.45, 0.45, (len(role), 2, 2)) @ [1, 1j]
        points[role != Role.WORKER, 1] = points[role != Role.WORKER, 0]
        students, cells = np.flatnonzero(role == Role.STUDENT), cells.copy()
        if n := len(students):
            tokens, choosing = day.tokens_of(["HAH"]).repeat(n, axis=0), np.full(n, Role.NEW_STUDENT)
            setting = self.landscape.setting(
                tokens, choosing, self.rng.integers(5, size=n), points[students], cells[students], self.level.trips
            )
            school = day.errands_of(self._denoise(setting, self.rng.standard_normal((n, day.WIDTH), np.float32)))[:, 0]
            points[students, 1], cells[students, 1] = self._place(
                setting.home, setting.home_cell, setting.axis, setting.home, school, role[students]
            )
        return Crowd(role, points, cells)

    def _outings(self, setting: day.Setting, who: NDArray, timing: NDArray, haunts: _Haunts) -> list[NDArray]:
        """Start, cell and activity of each stay, (n, MAX_STAYS), on days that leave home."""
        n = len(who)
        # Whichever haunts are drawn, a day's noise stays standard normal, so habits leave single days as they were.
        drawn = np.argsort(self.rng.standard_exponential((n, HAUNTS)) * np.arange(1, HAUNTS + 1), axis=1)[
            :, :MAX_ERRANDS
        ]
        noise = np.hstack([timing, haunts.noise[who[:, None], drawn].reshape(n, -1)])
        vectors = self._denoise(setting, noise)
        if self.prior:
            vectors = self._denoise(setting, self.prior.shape(noise, vectors, setting, self.landscape, self.embeddings))
        errands, axis, has = day.errands_of(vectors), setting.axis, setting.errands
        points, cells, activity = (np.zeros((n, len(day.PLACES)), kind) for kind in (complex, np.int32, np.int8))
        points[:, 0], points[:, 1], activity[:, ANCHOR] = setting.home, setting.anchor, setting.role
        cells[:, 0], cells[:, 1] = setting.home_cell, setting.anchor_cell
        for k in range(MAX_ERRANDS):
            rows = np.flatnonzero(has[:, k])
            departure, errand = (rows, setting.departure_of(k)[rows]), errands[rows, k]
            origin = points[departure]
            purpose = len(ACTIVITIES) - day.ERRAND_ACTIVITIES + errand[:, day.PURPOSE].argmax(axis=1)
            fresh = self._place(origin, cells[departure], axis[rows], points[rows, :FIRST_ERRAND], errand, purpose)
            at = rows, FIRST_ERRAND + k
            points[at], cells[at], activity[at] = haunts.visit((who[rows], drawn[rows, k]), origin, *fresh, purpose)
        stays = np.arange(n)[:, None], setting.tokens
        return [day.starts_of(vectors, setting.tokens), cells[stays], activity[stays]]

    def days(self, crowd: Crowd, weekdays: list[int], report: Callable[[float], None] = lambda _: None) -> pd.DataFrame:
        """Stays that tile each day: `person`, `day`, `start_slot`, `end_slot`, `cell`, `activity`."""
        n, haunts = len(crowd.role), _Haunts(len(crowd.role), self.rng)
        nature = np.float32(ROUTINE**0.5) * self.rng.standard_normal((n, 3 + SLOTS), np.float32)
        # Column 0 is kept free for the end of a night spent away from home.
        shape = n, len(weekdays), 1 + day.MAX_STAYS
        start, cell, activity = np.full(shape, SLOTS, np.int8), np.zeros(shape, np.int32), np.zeros(shape, np.int8)
        start[..., :2], cell[..., 1] = 0, crowd.cells[:, :1]
        for today, weekday in enumerate(weekdays):
            report(today / len(weekdays))
            mood = nature + np.float32((1 - ROUTINE) ** 0.5) * self.rng.standard_normal(nature.shape, np.float32)
            chosen, role = self._itineraries(crowd.role, weekday, ndtr(mood[:, :3].T))
            if not len(who := np.flatnonzero(chosen)):
                continue
            ends = who[:, None], np.column_stack([np.zeros(len(who), int), role[who] > 0])
            setting = self.landscape.setting(
                self.tokens[chosen[who]],
                role[who],
                np.full(len(who), weekday),
                crowd.points[ends],
                crowd.cells[ends],
                self.level.trips,
            )
            at = who, today, slice(1, None)
            start[at], cell[at], activity[at] = self._outings(setting, who, mood[who, 3:], haunts)
        self._carry_nights(start, cell, activity)
        return _tabulate(start, cell, activity)

    def _carry_nights(self, start: NDArray, cell: NDArray, activity: NDArray) -> None:
        """Let each day begin where the day before ended; the first follows the last, so that a week can repeat."""
        last = (start < SLOTS).sum(axis=2, keepdims=True) - 1
        for values in (cell, activity):
            values[..., :1] = np.roll(np.take_along_axis(values, last, axis=2), 1, axis=1)
        person, today = np.nonzero(activity[..., 0])
        ladders = np.cumsum(self.model.habits.mornings, axis=1)[
            (activity[person, today, 0] <= Role.STUDENT).astype(int)
        ]
        morning = (ladders < self.rng.random((len(ladders), 1))).sum(axis=1).clip(1, SLOTS - 1)
        start[person, today, 1:] = np.maximum(start[person, today, 1:], morning[:, None])


def _tabulate(start: NDArray, cell: NDArray, activity: NDArray) -> pd.DataFrame:
    """The stays of arrays (people, days, stays), without empty ones and with repeats merged."""
    kept = np.flatnonzero(np.diff(start, append=np.int8(SLOTS)) > 0)
    start_slot, at, doing = (values.ravel()[kept] for values in (start, cell, activity))
    new = (start_slot == 0) | (at != np.roll(at, 1)) | (doing != np.roll(doing, 1))
    person, today = np.divmod(kept[new] // start.shape[2], start.shape[1])
    following = np.roll(start_slot[new], -1)
    return pd.DataFrame(
        {
            "person": person.astype(np.int32),
            "day": today.astype(np.int16),
            "start_slot": start_slot[new].astype(np.int16),
            "end_slot": np.where(following == 0, SLOTS, following).astype(np.int16),
            "cell": at[new],
            "activity": pd.Categorical.from_codes(doing[new], pd.Index(ACTIVITIES)),
        }
    )
