"""Participation rates: who goes to work, to study or out at all, by who they are and by their region."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from worldmove_core.model.customs import SATURDAY, Customs
from worldmove_core.model.population import IS_ADULT, SEGMENTS, Status
from worldmove_core.model.sampling import CERTAIN, probit_shift
from worldmove_core.places.countries import countries
from worldmove_core.solving import root

WORLD = "World"
MOTORISED, MOTORISED_VEHICLES = "Countries with many cars", 0.33  # a resident
OWN = "the data on which the model was fine-tuned"
MOST_EMPLOYED = 0.9  # of adults; to send more to work, a run raises their attendance
# How far each rate's probit moves as more people stay home: its rough slope on that of outings, across the surveys.
_LOADINGS = {"attendance": 0.3, "schooling": 0.6, "outing": 1.0}
_TRIPS_LOADING = 0.25  # the same for the log of each traveller's trips; assumed
_TRIPS = (2.0, 5.5)  # the least and the most of those that chains can give
_REACH = CERTAIN / min(_LOADINGS.values())


@dataclass(frozen=True)
class Rates:
    """A region's weekday."""

    attendance: float  # the share of the employed who go to work
    schooling: float  # the share of students who go to study
    outing: float  # the chance that anyone else goes out, before the effect of their age and sex
    trips: float  # by each person who goes out
    # A fine-tuned model's own shares, in place of the area's.
    employed: float | None = None
    students: float | None = None
    second_shift: float | None = None


@dataclass(frozen=True)
class Effects:
    """What each segment adds to the probit of each choice. A greater `chain` is a longer one."""

    work: list[float]
    study: list[float]
    outing: list[float]
    chain: list[float]


NO_EFFECTS = Effects(*[[0.0] * SEGMENTS] * 4)


@dataclass(frozen=True)
class Participation:
    """The rates of one population, whose shares are (statuses, segments)."""

    shares: NDArray
    rates: Rates
    effects: Effects

    def _attending(self, attendance: float, schooling: float) -> NDArray:
        probits = np.full(self.shares.shape, -np.inf)
        for status, effects, rate in (
            (Status.EMPLOYED, np.array(self.effects.work), attendance),
            (Status.STUDENT, np.array(self.effects.study), schooling),
        ):
            probits[status] = effects + probit_shift(effects, self.shares[status], rate)
        return probits

    def weekday(self) -> tuple[NDArray, NDArray]:
        """The probits of going to the anchor, (statuses, segments), and else of going out, (segments,)."""
        outing = ndtri(self.rates.outing).clip(-CERTAIN, CERTAIN) + np.array(self.effects.outing)
        return self._attending(self.rates.attendance, self.rates.schooling), outing

    def weekend(self, weekday: int, ratios: list[float], customs: Customs) -> tuple[NDArray, NDArray]:
        """As `weekday`, on a day whose shares going out, to work and to study are in some `ratios` to a weekday's."""
        usual = np.array([self.rates.attendance, self.rates.schooling])
        effects = np.array(self.effects.outing)
        free = self.shares * ndtr(-self._attending(*usual * ratios[1:]))
        going_out = (1 - self.stay_home) * ratios[0] - (1 - free.sum())
        outing = effects + probit_shift(effects, free.sum(axis=0), going_out / max(free.sum(), 1e-9))
        return self._attending(*usual * (ratios[1:] + customs.saturday * (weekday == SATURDAY))), outing

    @property
    def stay_home(self) -> float:
        """The share of people who do not go out on a weekday."""
        attending, outing = self.weekday()
        return float((self.shares * ndtr(-attending) * ndtr(-outing)).sum())

    @property
    def roles(self) -> NDArray:
        """The shares of people who go out on a weekday in each of the first three `Role`s."""
        attending = self.shares[1:].sum(axis=1) * [self.rates.attendance, self.rates.schooling]
        return np.r_[max(1 - self.stay_home - attending.sum(), 0), attending]

    @property
    def level(self) -> dict[str, float]:
        """The shares of all people on a weekday, as run.json records them."""
        _, commute, study = self.roles
        level = {
            "stay_home": self.stay_home,
            "commute": commute,
            "study": study,
            "trips": self.rates.trips,
            "attendance": self.rates.attendance,
        }
        return {name: round(float(value), 4) for name, value in level.items()}

    @property
    def trips(self) -> float:
        """A person's on a weekday, counting those who stay home."""
        return (1 - self.stay_home) * self.rates.trips

    def _moved(self, shift: float, moving: tuple[str, ...]) -> Participation:
        probits = {name: ndtri(np.clip(getattr(self.rates, name), 1e-3, 1 - 1e-3)) for name in moving}
        moved = {name: float(ndtr(probit + _LOADINGS[name] * shift)) for name, probit in probits.items()}
        return replace(self, rates=replace(self.rates, **moved))

    def with_stay_home(self, share: float, moving: tuple[str, ...] = tuple(_LOADINGS)) -> Participation:
        """The participation under which a share stay home, with the probits of some rates moved together."""
        return self._moved(root(lambda shift: share - self._moved(shift, moving).stay_home, _REACH), moving)

    def with_trips(self, trips: float, moving: tuple[str, ...]) -> Participation:
        """The participation whose `trips` are nearest to so many. Some rates move together with the chains' length."""

        def moved(shift: float) -> Participation:
            other = self._moved(shift, moving)
            length = float(np.clip(self.rates.trips * np.exp(_TRIPS_LOADING * shift), *_TRIPS))
            return replace(other, rates=replace(other.rates, trips=length))

        return moved(root(lambda shift: moved(shift).trips - trips, _REACH, steps=16))


def movable(stay_home: float | None, commute: float | None) -> tuple[str, ...]:
    """The rates that are left free by any shares that a user has set."""
    return () if stay_home is not None else ("schooling", "outing", *["attendance"] * (commute is None))


def commuting(rates: Rates, commute: float, shares: NDArray) -> Rates:
    """The rates under which a share of a population go to work: more or fewer of them have a job."""
    attendance = min(max(rates.attendance, commute / (MOST_EMPLOYED * shares[:, IS_ADULT].sum())), 1)
    return replace(rates, attendance=attendance, employed=commute / attendance)


def region_of(country_code: str) -> str:
    """A country's region, which is the world where no survey has been made nearby."""
    continent = countries()[country_code].continent
    if country_code in ("US", "CA"):
        return "North America"
    if continent in ("North America", "South America"):
        return "Latin America"
    if continent == "Europe" or country_code in ("AU", "NZ"):
        return "Europe and Australasia"
    if country_code in ("IN", "PK", "BD", "NP", "LK", "AF"):
        return "South Asia"
    return "Africa" if continent == "Africa" else WORLD


def areas_of(country_code: str) -> list[str]:
    """The areas whose rates bear on a country, from the narrowest."""
    region = region_of(country_code)
    is_motorised = countries()[country_code].vehicles >= MOTORISED_VEHICLES
    return [country_code, *[region] * (region != WORLD), *[MOTORISED] * is_motorised, WORLD]
