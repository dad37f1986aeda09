"""Each country's working week, and its usual hours of work and school, which are model-labelled."""

import csv
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from worldmove_core.environment import ASSETS
from worldmove_core.model.day import SLOTS, Role
from worldmove_core.model.population import SCHOOL_LEAVING_AGE
from worldmove_core.places.countries import countries

PATH = ASSETS / "world" / "customs.csv"
SATURDAY, SUNDAY = 5, 6  # in a working week: the half-busy day off, and the day of rest
# The day of the working week that each calendar day is, Monday first.
_WEEKS = {
    (0, 1, 2, 4, 6, 5, 0): "BD BH DJ DZ EG IQ JO KW LY MV OM PS QA SA SD SY YE",
    (0, 1, 2, 4, 5, 6, 0): "IL NP",
    (1, 2, 4, 5, 6, 0, 1): "AF IR SO",
}
# The denoiser learns usual hours as they would be where work and school keep these, as start and end.
_STANDARD_WORK = np.array([8, 17])
_STANDARD_SCHOOL = np.array([8, 14.5])
SECOND_SHIFT_SLOTS = (22, 32)  # in which a pupil's day begins, on a school's second shift
_LONGEST_SLOTS = 36  # at work or school; a survey's longer days have lost a trip
_LATE_SLOT = 28  # customs do not bear on hours that begin from here on


@dataclass(frozen=True)
class Customs:
    """Starts are hours of the day, and days are those of a usual week."""

    work_start: float
    work_hours: float  # from arriving to leaving
    work_days: float
    school_start: float
    school_hours: float
    second_shift: float  # the share of pupils who go in the afternoon
    school_days: float
    motorcycle: float  # its share of trips in towns

    @property
    def saturday(self) -> NDArray:
        """What days beyond five add to a Saturday's work and study, as a share of a weekday's. Both are assumed."""
        return np.array([0.5 * (self.work_days - 5), 0.9 * (self.school_days - 5)])

    def offsets(self, role: NDArray, age: NDArray, start: NDArray, second_shift: NDArray) -> NDArray:
        """The slots by which some people's start and end, (n, 2), lie after the standard ones."""
        work = np.array([self.work_start, self.work_start + self.work_hours]) - _STANDARD_WORK
        afternoon = min(self.school_start + self.school_hours + 0.5, 13)
        first = np.array([self.school_start, self.school_start + self.school_hours]) - _STANDARD_SCHOOL
        second = np.array([afternoon, afternoon + min(self.school_hours, 5.5)]) - _STANDARD_SCHOOL
        is_early = (start < _LATE_SLOT) | second_shift
        is_pupil = (role == Role.STUDENT) & (age < SCHOOL_LEAVING_AGE)
        kind = np.select([is_pupil & second_shift, is_pupil, role == Role.WORKER], [1, 2, 3], 0) * is_early
        return 2 * np.array([[0, 0], second, first, work])[kind]


def shifted(hours: NDArray, slots: NDArray) -> NDArray:
    """Starts and ends, (n, 2), moved by some slots, which may be fractions. A night shift stays open."""
    start, end = (hours + slots).T
    start = start.clip(1, SLOTS - 2)
    latest = np.minimum(start + _LONGEST_SLOTS, SLOTS - 1)
    end = np.where(hours[:, 1] == SLOTS, SLOTS, end.clip(start + 1, latest))
    return np.column_stack([start, end])


@cache
def customs_of(country_code: str) -> Customs:
    """A country's own, or else its continent's."""
    with PATH.open(newline="") as file:
        rows = {names: Customs(*map(float, values)) for names, *values in list(csv.reader(file))[1:]}
    return rows[next((names for names in rows if country_code in names.split()), countries()[country_code].continent)]


def week_of(country_code: str) -> tuple[int, ...]:
    """The day of the working week that each calendar day is, Monday first."""
    return next((week for week, codes in _WEEKS.items() if country_code in codes.split()), tuple(range(7)))
