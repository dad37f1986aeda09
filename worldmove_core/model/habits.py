"""What days are made of, as frequencies: itineraries, the weekend's lull, and the end of nights spent away."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from worldmove_core.model.day import SLOTS, Role

PRIOR_DAYS = 30  # in fine-tuning, the old frequencies count for this many days of each role
LEAST_PEOPLE = 10  # a rarer itinerary counts towards a similar common one, so that none singles out a respondent


@dataclass(frozen=True)
class Habits:
    """Frequencies over all surveys. Lists of itineraries run from short to long, and begin with staying home."""

    itineraries: list[str]
    trips: list[float]  # reported on a day of each itinerary, which includes those too brief to fill a slot
    chances: list[list[list[float]]]  # by weekday or weekend, `Role` and itinerary, among people who go out
    weekend: list[list[float]]  # on Saturday and Sunday, against a weekday: the shares going out, to work, to study
    mornings: list[list[float]]  # after a night at an errand or the anchor: the chance of leaving at each slot

    def tilted(self, mix: NDArray, trips: float) -> NDArray:
        """`chances`, leaning long or short so that weekday travellers of roles in a `mix` make so many trips."""
        lengths = np.minimum(self.trips, 8)
        options = np.array(self.chances) * np.exp(np.linspace(-2, 2, 161)[:, None, None, None] * lengths)
        options /= options.sum(axis=-1, keepdims=True)
        return options[np.abs(options[:, 0] @ self.trips @ mix / max(mix.sum(), 1e-9) - trips).argmin()]


def shares_of(days: pd.DataFrame) -> NDArray:
    """The shares of some days on which people go out, go to work, and go to study."""
    flags = np.column_stack([days.itinerary != "H", days.role == Role.WORKER, days.role == Role.STUDENT])
    return np.average(flags, axis=0, weights=days.weight)


def _common(itineraries: pd.Series, common: list[str] | None = None) -> pd.Series:
    counts = itineraries.value_counts()
    common = common or list(counts.index[counts >= LEAST_PEOPLE])

    def similar(rare: str) -> str:
        def gap(other: str) -> tuple[bool, int, int]:
            return (
                ("W" in rare) != ("W" in other),
                abs(len(set(rare)) - len(set(other))),
                Levenshtein.distance(rare, other),
            )

        return min(common, key=gap)

    return itineraries.map({itinerary: similar(itinerary) for itinerary in counts.index})


def count_habits(days: pd.DataFrame, weekend: NDArray) -> Habits:
    """Habits from the `days` of `Diaries`, whose weights say how much each counts and whose weekdays are all known."""
    days = days.assign(itinerary=_common(days.itinerary))
    names = sorted(days.itinerary.unique(), key=lambda name: (len(name), name))
    index = pd.Index(names).get_indexer(days.itinerary)
    weight = days.weight.to_numpy() * len(days) / days.weight.sum()
    counts = np.zeros((2, 3, len(names)))
    np.add.at(counts, ((days.weekday >= 5).astype(int), days.role, index), weight * (index > 0))
    # Weekend days are scarce, and borrow the weight of fifty days from weekdays.
    counts[1] += 50 * counts[0] / counts[0].sum(axis=1, keepdims=True)
    nights = [days[days.overnight == letter] for letter in "AW"]
    mornings = np.array([np.bincount(night.morning, night.weight, SLOTS + 1)[:SLOTS] for night in nights])
    return Habits(
        names,
        (np.bincount(index, weight * days.trips) / np.bincount(index, weight)).round(3).tolist(),
        (counts / counts.sum(axis=-1, keepdims=True)).round(6).tolist(),
        weekend.round(4).tolist(),
        (mornings / mornings.sum(axis=1, keepdims=True)).round(4).tolist(),
    )


def recount(habits: Habits, days: pd.DataFrame, weekend: NDArray) -> Habits:
    """Habits moved towards some days. No itinerary is added, so none can single anyone out."""
    index = pd.Index(habits.itineraries).get_indexer(_common(days.itinerary, habits.itineraries))
    counts = PRIOR_DAYS * np.array(habits.chances)
    weight = days.weight.to_numpy() * len(days) / days.weight.sum()
    np.add.at(counts, ((days.weekday >= 5).astype(int), days.role, index), weight * (index > 0))
    counts[1] += 50 * counts[0] / counts[0].sum(axis=1, keepdims=True)
    return replace(
        habits,
        chances=(counts / counts.sum(axis=-1, keepdims=True)).round(6).tolist(),
        weekend=weekend.round(4).tolist(),
    )
