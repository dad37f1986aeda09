"""Mode choice by tour, with a multinomial logit, and each trip's travel time.

A tour leaves home and comes back. It has one main mode, so whoever drives to work drives home.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from worldmove_core.errors import InputError
from worldmove_core.model.day import MAX_STAYS, MODES, SLOT_MINUTES, SLOTS, TRIP_ROOM, Activity, Mode
from worldmove_core.model.population import AGE_OF, log_density
from worldmove_core.model.rows import Rows
from worldmove_core.solving import TOLERANCE

# Limits that are assumed, by mode, in a straight line: the longest trip in km, and the greatest km an hour.
LONGEST_KM = np.array([6, 25, np.inf, np.inf, np.inf, np.inf])
FASTEST = np.array([4.5, 16, 60, 75, 60, 60])
SHORT_KM = 0.8  # a shorter trip is walked if it leaves no vehicle stranded
_WALKED_LEGS = 0.04  # about the share of such trips; where fewer are walked, they too keep their tour's mode
PERSONAL_PACE = 0.2  # the deviation of the log of a person's travel times; assumed
_CALIBRATED_TOURS = 12_000
_LEAST_TOURS = 300  # fewer may be long ones by chance, so they need not meet given shares
_NUDGES = 80
_TIE_BREAK = 0.1
_GRAIN = 4  # trips, by which whole tours may miss a share


def log_km(km: NDArray) -> NDArray:
    """Lengths as the models see them. Surveys cannot tell apart those within a few hundred metres."""
    return np.log(km**2 + 0.16) / 2


@dataclass(frozen=True)
class Trips(Rows):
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
        density = log_density(trips.density[self.first])
        return np.array([length, length.clip(max=3) ** 2, density, has_stops, *anchors, *ages], np.float32).T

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

    def chosen(self, utility: NDArray, walked: NDArray) -> NDArray:
        """Each trip's mode, when each tour takes the one of greatest `utility`, (tours, modes)."""
        main = utility.argmax(axis=1)[self.of_trip]
        return np.where(walked[np.arange(len(main)), main], Mode.WALK, main).astype(np.int8)


def time_features(km: NDArray, density: NDArray) -> NDArray:
    """Those of the log of a trip's minutes, (trips, 4)."""
    length = log_km(km)
    return np.column_stack([np.ones(len(km)), length, length.clip(max=3) ** 2, log_density(density)])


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
        odds = softmax(utility, axis=1)
        own, walked = odds * own, odds * walked
        for _ in range(40):
            pull = np.exp(constants).astype(np.float32)
            each = 1 / (odds @ pull + 1e-30)
            trips = each @ own * pull
            trips[Mode.WALK] += each @ walked @ pull
            constants += np.log((self._shares + 1e-9) / (trips / total + 1e-9)).clip(-1, 1) * (self._shares > 0)
        return constants

    def _utility(self, tours: Tours, is_resident: NDArray) -> tuple[NDArray, NDArray]:
        """That of each tour's modes, (tours, modes), and which trips each would leave on foot, (trips, modes)."""
        walked = tours.walked() & (self._shares[Mode.WALK] >= _WALKED_LEGS)
        utility = tours.features() @ np.array(self._model.utility, np.float32).T
        utility[tours.km[:, None] > LONGEST_KM] = -np.inf
        if self._constants is None:
            counted = is_resident[tours.trips.person[tours.first]]
            rows = np.flatnonzero(counted | (not counted.any()))[:_CALIBRATED_TOURS]
            first = tours.first[: rows[-1] + 2]
            on_foot = np.add.reduceat(walked[: first[-1] + MAX_STAYS], first, dtype=np.float32)[rows]
            trips = np.diff(tours.first, append=len(walked))[rows, None]
            self._constants = self._calibrated(utility[rows], (trips - on_foot).astype(np.float32), on_foot)
        return utility + self._constants.astype(np.float32), walked

    def _meeting(self, tours: Tours, utility: NDArray, walked: NDArray, counted: NDArray) -> NDArray:
        """The modes, under constants so nudged that the `counted` trips meet the given shares with these very draws."""
        is_given = np.isin(MODES, self._given)
        wanted = self._shares * counted.sum()
        allowed = np.maximum(TOLERANCE * wanted, _GRAIN)
        # A person's like tours would all change mode at once, and overshoot.
        utility = utility + self._rng.uniform(0, _TIE_BREAK, utility.shape)
        nudge, way = np.zeros((2, len(MODES)))
        step = np.full(len(MODES), 0.03)
        best = np.inf, wanted, np.zeros(0)
        for _ in range(_NUDGES):
            mode = tours.chosen(utility + nudge, walked)
            made = np.bincount(mode[counted], minlength=len(MODES))
            if (miss := (np.abs(made - wanted) / allowed)[is_given].max()) < best[0]:
                best = miss, made, mode
            if miss < 1 / 3:
                break
            # Counts rise in steps, so only their sign is used, and a step halves whenever it turns (Rprop).
            last, way = way, np.sign(wanted - made) * is_given
            step = (step * np.where(last * way < 0, 0.5, 1.3)).clip(1e-3, 1)
            nudge += way * step
        miss, made, mode = best
        if miss > 1 and counted[tours.first].sum() >= _LEAST_TOURS:
            worst = (np.abs(made - wanted) / allowed * is_given).argmax()
            raise InputError(
                f"{'Only' if made[worst] < wanted[worst] else 'At least'} {made[worst] / counted.sum():.1%} of trips "
                f"can be by {MODES[worst]}, and not {self._shares[worst]:.1%}. The mode shares conflict with the "
                f"trips' lengths: nobody walks over {LONGEST_KM[Mode.WALK]:g} km or cycles over "
                f"{LONGEST_KM[Mode.BIKE]:g} km, and {np.mean(tours.km[tours.of_trip] > LONGEST_KM[Mode.WALK]):.0%} "
                "of trips are on tours too long to walk."
            )
        return mode

    def modes(self, trips: Trips, is_resident: NDArray) -> NDArray:
        """Each trip's. The shares are met by the people who are residents."""
        tours = Tours(trips)
        person = trips.person[tours.first]
        utility, walked = self._utility(tours, is_resident)
        # A tour takes its person's own Gumbel draws or new ones, which leaves the shares as they are.
        draws = self._rng.standard_exponential((len(is_resident), len(MODES)), np.float32).take(person, axis=0)
        anew = self._rng.random(len(person)) > self._habit**0.5
        draws[anew] = self._rng.standard_exponential((anew.sum(), len(MODES)), np.float32)
        utility -= np.log(draws + 1e-30)
        if self._given:
            return self._meeting(tours, utility, walked, is_resident[trips.person])
        return tours.chosen(utility, walked)

    def rechosen(self, before: Trips, mode: NDArray, after: Tours, source: NDArray, is_resident: NDArray) -> NDArray:
        """The modes of changed trips, each of which stems from a `source` among the trips `before` and their `mode`.

        A tour keeps Gumbel draws under which its source's mode was the best (Oberst and Sontag 2019), so its mode
        changes only as far as its length or its stops do.
        """
        old = Tours(before)
        odds = softmax(self._utility(old, is_resident)[0], axis=1)
        main = np.maximum.reduceat(mode, old.first)  # any other trips of a tour are walked
        draws = self._rng.standard_exponential(odds.shape) * (main[:, None] != np.arange(len(MODES)))
        draws += odds * self._rng.standard_exponential((len(odds), 1))
        utility, walked = self._utility(after, is_resident)
        return after.chosen(utility - np.log(draws[old.of_trip[source[after.first]]] + 1e-30), walked)

    def minutes(self, trips: Trips, mode: NDArray, slot: NDArray) -> NDArray:
        """Each trip's travel time. It fits between the trips around its `slot` of the run, if its mode is that fast."""
        gaps = np.diff(slot.astype(int), prepend=-SLOTS, append=np.iinfo(np.int32).max)
        gaps[1:-1][np.diff(trips.person) != 0] = SLOTS
        room = TRIP_ROOM * SLOT_MINUTES * (gaps[:-1] + gaps[1:])
        pace = self._rng.normal(0, PERSONAL_PACE, trips.person.max() + 1)[trips.person]
        weights = np.array(self._model.log_minutes).take(mode, axis=0)
        minutes = np.exp(np.einsum("tf,tf->t", time_features(trips.km, trips.density), weights) + pace)
        least = np.ceil(60 * trips.km / FASTEST[mode]).clip(min=1)
        fitting = np.minimum(minutes.round(), np.floor(room))
        return np.maximum(fitting, least).astype(np.int16)
