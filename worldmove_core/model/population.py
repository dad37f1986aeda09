"""Population synthesis: the shares of an area's people by status, age and sex, from their country's figures.

A segment is an age band and a sex, numbered `2 * band + sex`.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from worldmove_core.model.sampling import probit_shift
from worldmove_core.places.countries import Country

AGES = (0, 5, 10, 15, 20, 25, 35, 45, 55, 65, 75)  # the bands' lower bounds
SEXES = ("f", "m")
SEGMENTS = len(AGES) * len(SEXES)
AGE_OF = np.repeat(AGES, len(SEXES))  # by segment
AGE_GROUPS = {"Under 15": 0, "15 to 24": 15, "25 to 64": 25, "65 and over": 65}  # and their lower bounds
IS_ADULT = AGE_OF >= 15
SCHOOL_LEAVING_AGE = 20  # the first band whose students are at a college
# These are assumed. Against the nation's, a city's odds of a child or a senior fall by this part of the
# rural share, which takes Kenya's 37% of children to 32%; and this part of it closes the gap to full enrolment.
URBAN_THINNING = 0.3
URBAN_SCHOOLING = 0.5
YOUNG_ADULTS, SENIORS = 1.15, 0.85  # towns everywhere draw those aged 20 to 34, and keep fewer seniors
SENIOR_WOMEN = 0.56


class Status(IntEnum):
    """What a person mainly is. A student with a job is employed."""

    OTHER = 0
    EMPLOYED = 1
    STUDENT = 2


STATUSES = tuple(status.name.lower() for status in Status)


@dataclass(frozen=True)
class AgeProfile:
    """How study and work vary with the age band, in the surveys."""

    studying: list[float]  # students over the gross enrolment that `enrolment` gives
    working: list[float]  # the probit of a job, among those who do not study


def age_groups(people: pd.DataFrame) -> NDArray:
    """Each person's place among `AGE_GROUPS`; 0 in a table that has no ages."""
    return np.digitize(people.get("age", np.zeros(len(people))), list(AGE_GROUPS.values())) - 1


def segments(people: pd.DataFrame) -> NDArray:
    """Each person's."""
    return np.searchsorted(AGES, people.age) * len(SEXES) + (people.sex == SEXES[1]).to_numpy()


def log_density(density: NDArray) -> NDArray:
    """People a km2, as the models see them."""
    return np.log(density + 50) - 8


def age_shares(country: Country) -> NDArray:
    """The share of a country's townspeople in each of `AGES`."""
    thinning = 1 - URBAN_THINNING * (1 - country.urban)
    children = country.children * thinning
    seniors = country.seniors * thinning * SENIORS
    adults = 1 - country.children - country.seniors
    years = np.arange(65)
    # Cohorts shrink or grow at one rate, from the middle of childhood to the middle of working age.
    cohorts = ((adults / 50) / (children / 15)) ** (years / 32.5) * np.where(
        (years >= 20) & (years < 35), YOUNG_ADULTS, 1
    )
    cohorts *= np.where(years < 15, children / cohorts[:15].sum(), adults / cohorts[15:].sum())
    oldest = 0.25 + 0.9 * country.seniors  # of the seniors; assumed, and near a half in Japan
    shares = np.r_[np.add.reduceat(cohorts, AGES[:-2]), seniors * (1 - oldest), seniors * oldest]
    return shares / shares.sum()


def enrolment(country: Country) -> NDArray:
    """The gross enrolment that bears on each of `AGES`, in a country's towns, up to 1."""
    primary = min(country.primary, 1)
    secondary = min(country.secondary, 1)
    rural = 1 - country.urban
    primary, secondary = (rate + (1 - rate) * rural * URBAN_SCHOOLING for rate in (primary, secondary))
    tertiary = min(country.tertiary * (1 + rural), 1)
    # Nurseries go with secondary schools, as a mark of wealth.
    return np.array([secondary**2, primary, (primary + secondary) / 2, secondary, *[tertiary] * (len(AGES) - 4)])


def composition(country: Country, profile: AgeProfile, employed: float, students: float | None = None) -> NDArray:
    """Shares of all people, (statuses, segments), of whom a share are `employed`; and `students`, if that is known."""
    women = np.select([np.array(AGES) >= 65, np.array(AGES) >= 20], [SENIOR_WOMEN, 1 - country.men], 0.5)
    people = (age_shares(country)[:, None] * np.column_stack([women, 1 - women])).ravel()
    studying = people * np.repeat(enrolment(country) * profile.studying, 2).clip(max=0.99)
    free = (people - studying) * IS_ADULT
    working = np.zeros(SEGMENTS)
    by_sex = (people * IS_ADULT).reshape(-1, 2).sum(axis=0) * [country.working_women, 1]
    for sex, share in enumerate(by_sex / by_sex.sum()):
        probits = np.array(profile.working)
        own = free[sex::2]
        # Nobody of any age is sure of a job, so that some adults are left for every status.
        working[sex::2] = own * ndtr(
            probits + probit_shift(probits, own, np.clip(employed * share / own.sum(), 1e-6, 0.97))
        )
    students = min(studying.sum() if students is None else students, 1 - employed)
    table = np.array([people - studying - working, working, studying]) + 1e-12 * IS_ADULT
    return table * (np.array([1 - employed - students, employed, students]).clip(min=0) / table.sum(axis=1))[:, None]
