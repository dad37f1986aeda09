"""Mode choice by tour, with a multinomial logit, and each trip's travel time.

A tour leaves home and comes back. It has one main mode, so whoever drives to work drives home.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from worldmove_core.errors import InputError
from worldmove_core.model.day import MODES, Activity, Mode
from worldmove_core.model.population import AGE_OF

# Limits that are assumed, by mode, in a straight line: the longest trip in km, and the greatest km an hour.
LONGEST_KM = np.array([6, 25, np.inf, np.inf, np.inf, np.inf])
FASTEST = np.array([4.5, 16, 60, 75, 60, 60])
SHORT_KM = 0.8  # a shorter trip is walked if it leaves no vehicle stranded
_WALKED_LEGS = 0.04  # about the share of such trips; where fewer are walked, they too keep their tour's mode
PERSONAL_PACE = 0.2  # the deviation of the log of a person's travel times; assumed
_CALIBRATED_TOURS = 12_000
_SHARE_MISSED, _LEAST_TOURS = 0.03, 300  # fewer tours may be long ones by chance


def log_km(km: NDArray) -> NDArray:
    """Lengths as the models see them. Surveys cannot tell apart those within a few hundred metres."""
    return np.log(km**2 + 0.16) / 2


@dataclass(frozen=True)
class Trips:
    """Trips in order of person and time."""

    person: NDArray
    km: NDArray
    origin: NDArray  # the activity that each leaves
    purpose: NDArray
    segment: NDArray  # of its person
    density: NDArray  # people a km2 around their home


class Tours:
    """The tours that some trips make up."""

    def __init__(self, trips: Trips) -> None:
        begins = (trips.origin == Activity.HOME) | (np.diff(trips.person, prepend=-1) != 0)
        self.trips = trips
        self.first = np.flatnonzero(begins)
        self.of_trip = np.cumsum(begins) - 1
        self.km = np.maximum.reduceat(trips.km, self.first)  # of the longest trip
        self.is_longest = trips.km == self.km[self.of_trip]

    def features(self) -> NDArray:
        """The logit's, (tours, features)."""
        trips = self.trips
        length = log_km(self.km)
        segment = self.trips.segment[self.first]
        age = AGE_OF[segment]
        is_woman = segment % 2 == 0
        anchors = [np.logical_or.reduceat(trips.purpose == a, self.first) for a in (Activity.WORK, Activity.EDUCATION)]
        ages = [age < 15, (age >= 15) & (age < 25), age >= 65, is_woman & (age >= 15)]
        has_stops = np.diff(self.first, append=len(trips.km)) > 2
        density = np.log(trips.density[self.first] + 50) - 8
        return np.column_stack([length, length.clip(max=3) ** 2, density, has_stops, *anchors, *ages]).astype(
            np.float32
        )

    def walked(self) -> NDArray:
        """Which trips are walked under each main mode, (trips, modes)."""
        trips = self.trips
        is_short = (self.trips.km < SHORT_KM) & ~self.is_longest
        at_anchor = (trips.origin == Activity.WORK) | (trips.origin == Activity.EDUCATION)
        # Out from work or school and straight back, while the vehicle stays parked.
        pops_out = is_short & at_anchor & (np.roll(trips.purpose, -1) == trips.origin)
        pops_out &= np.roll(self.of_trip, -1) == self.of_trip
        is_carried = np.isin(np.arange(len(MODES)), (Mode.TRANSIT, Mode.OTHER))
        return np.where(is_carried, is_short[:, None], (pops_out | np.roll(pops_out, 1))[:, None])


def time_features(km: NDArray, density: NDArray) -> NDArray:
    """Those of the log of a trip's minutes, (trips, 4)."""
    length = log_km(km)
    return np.column_stack([np.ones(len(km)), length, length.clip(max=3) ** 2, np.log(density + 50) - 8])


@dataclass(frozen=True)
class ModeModel:
    """Weights by mode."""

    utility: list[list[float]]  # of `Tours.features`; the constants are calibrated to each area
    log_minutes: list[list[float]]  # of `time_features`


class ModeChoice:
    """A mode model whose constants are calibrated to an area's shares, on the first tours that it is given."""

    def __init__(
        self, model: ModeModel, shares: NDArray, given: list[str], habit: float, rng: np.random.Generator
    ) -> None:
        """The shares of the `given` modes must be met. `habit` is the chance that two tours share their draws."""
        self._given = given
        self._model = model
        self._shares = shares
        self._habit = habit
        self._rng = rng
        self._constants: NDArray | None = None

    def _calibrated(self, utility: NDArray, own: NDArray, walked: NDArray) -> NDArray:
        """The constants, given each tour's trips by its main mode and on foot under each, both (tours, modes)."""
        constants = np.log(self._shares + 1e-20)
        total = (own + walked)[:, 0].sum()
        odds = softmax(utility.astype(float), axis=1)
        for _ in range(40):
            chances = odds * np.exp(constants)
            chances /= chances.sum(axis=1, keepdims=True)
            trips = np.einsum("tm,tm->m", chances, own)
            trips[Mode.WALK] += np.vdot(chances, walked)
            constants += np.log((self._shares + 1e-9) / (trips / total + 1e-9)).clip(-1, 1) * (self._shares > 0)
        for mode, wanted, reached in zip(MODES, self._shares, trips / total, strict=True):
            if mode in self._given and wanted - reached > _SHARE_MISSED and len(utility) >= _LEAST_TOURS:
                raise InputError(
                    f"Only {reached:.0%} of trips can be by {mode}, and not {wanted:.0%}: nobody walks over "
                    f"{LONGEST_KM[Mode.WALK]:g} km or cycles over {LONGEST_KM[Mode.BIKE]:g} km."
                )
        return constants

    def modes(self, trips: Trips, is_resident: NDArray) -> NDArray:
        """Each trip's. The shares are met by the people who are residents."""
        tours = Tours(trips)
        person = trips.person[tours.first]
        walked = tours.walked() & (self._shares[Mode.WALK] >= _WALKED_LEGS)
        utility = tours.features() @ np.array(self._model.utility, np.float32).T
        utility[tours.km[:, None] > LONGEST_KM] = -np.inf
        if self._constants is None:
            rows = np.flatnonzero(is_resident[person] | (not is_resident[person].any()))[:_CALIBRATED_TOURS]
            own, on_foot = (np.add.reduceat(flags, tours.first, dtype=float)[rows] for flags in (~walked, walked))
            self._constants = self._calibrated(utility[rows], own, on_foot)
        # A tour takes its person's own Gumbel draws or new ones, which leaves the shares as they are.
        draws = self._rng.standard_exponential((len(is_resident), len(MODES)), np.float32)[person]
        anew = self._rng.random(len(person)) > self._habit**0.5
        draws[anew] = self._rng.standard_exponential((anew.sum(), len(MODES)), np.float32)
        main = (utility + self._constants - np.log(draws + 1e-30)).argmax(axis=1)[tours.of_trip]
        return np.where(walked[np.arange(len(main)), main], Mode.WALK, main).astype(np.int8)

    def minutes(self, trips: Trips, mode: NDArray, room: NDArray) -> NDArray:
        """Each trip's travel time. It is kept within `room` minutes, as far as its mode's speed allows."""
        pace = self._rng.normal(0, PERSONAL_PACE, trips.person.max() + 1)[trips.person]
        weights = np.array(self._model.log_minutes)[mode]
        minutes = np.exp(np.einsum("tf,tf->t", time_features(trips.km, trips.density), weights) + pace)
        least = np.ceil(60 * trips.km / FASTEST[mode]).clip(min=1)
        return np.maximum(np.minimum(minutes.round(), np.floor(room)), least).astype(np.int16)
