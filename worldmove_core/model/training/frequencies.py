"""Count the frequencies of activity chains."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from worldmove_core.model.chains import FULL, NIGHTS, PATTERNS, SHIFTS, ChainFrequencies, pattern_of
from worldmove_core.model.customs import SATURDAY
from worldmove_core.model.day import SLOTS

LEAST_PEOPLE = 10  # a rarer chain counts towards a similar common one, so that none singles out a respondent
PRIOR_DAYS = 30  # in fine-tuning, the old frequencies count for this many days in each row
WEEKEND_PRIOR_DAYS = 50  # weekend days are scarce, and borrow the weight of so many from weekdays
_SIMPLEST = ["HAH", *["HWH"] * (len(SHIFTS) - 1), "HW", *["HWH"] * len(SHIFTS)]  # by pattern, for one that nobody has


def _common(chains: pd.Series, common: list[str]) -> NDArray:
    """The position among some common chains of the one that is most like each."""

    def similar(rare: str) -> int:
        def gap(other: str) -> tuple[int, ...]:
            kinds = (
                ("W" in rare) != ("W" in other),
                rare.endswith("W") != other.endswith("W"),
                rare.endswith("H") != other.endswith("H"),
                (rare == "H") != (other == "H"),
            )
            return (
                *kinds,
                abs(len(set(rare)) - len(set(other))) + abs(len(rare) - len(other)),
                Levenshtein.distance(rare, other),
            )

        return common.index(min(common, key=gap))

    return chains.map({chain: similar(chain) for chain in chains.unique()}).to_numpy()


def _shares(counts: NDArray) -> list:
    return (counts / counts.sum(axis=-1, keepdims=True).clip(min=1e-30)).round(6).tolist()


def _with_chains(old: ChainFrequencies, days: pd.DataFrame) -> ChainFrequencies:
    """Frequencies with a place for each chain that enough people follow in some days."""
    people = days.drop_duplicates(["person", "chain"]).chain.value_counts()
    chains = sorted({*old.chains, *people.index[people >= LEAST_PEOPLE]}, key=lambda chain: (len(chain), chain))
    own = pd.Index(chains).get_indexer(pd.Index(old.chains))
    chances = np.zeros((2, PATTERNS, len(chains)))
    trips = np.array([len(chain) - 1.0 for chain in chains])
    chances[..., own] = old.chances
    trips[own] = old.trips
    return replace(old, chains=chains, trips=trips.tolist(), chances=chances.tolist())


def recounted(old: ChainFrequencies, days: pd.DataFrame, prior_days: float = PRIOR_DAYS) -> ChainFrequencies:
    """Frequencies moved towards the days of `ActivityChains`."""
    days = days[days.is_sound & (days.chain != "H")]
    old = _with_chains(old, days)
    weight = days.weight.to_numpy() * len(days) / days.weight.sum()
    is_weekend = days.weekday.to_numpy() >= SATURDAY
    pattern = pattern_of(days.role.to_numpy(), days[["start", "end"]].to_numpy())
    chances = prior_days * np.array(old.chances)
    returns = prior_days * np.array(old.returns)
    np.add.at(chances, (is_weekend.astype(int), pattern, _common(days.chain, old.chains)), weight)
    chances[1] += WEEKEND_PRIOR_DAYS * np.array(_shares(chances[0]))
    patterns = np.bincount(pattern, weight * ~is_weekend, PATTERNS)[1:].reshape(2, -1) + prior_days * np.array(
        old.patterns
    )
    nights = ((days.night >= 0) & (days.morning < SLOTS)).to_numpy()
    seen = np.zeros(returns.shape)
    np.add.at(seen, (days.night[nights], days.morning[nights]), weight[nights])
    # A day that ends away but began at home is mostly a first night or a lost trip, and not a return at midnight.
    seen[:, 0] = np.minimum(seen[:, 0], 1.5 * seen[:, 1])
    return replace(old, chances=_shares(chances), patterns=_shares(patterns), returns=_shares(returns + seen))


def counted(days: pd.DataFrame) -> ChainFrequencies:
    """The frequencies of the days of `ActivityChains`, whose weights say how much each counts."""
    chains = ["H", *sorted(set(_SIMPLEST))]
    simplest = np.eye(len(chains))[[chains.index(chain) for chain in _SIMPLEST]].tolist()
    patterns = np.eye(len(SHIFTS))[[FULL] * 2].tolist()
    returns = np.eye(SLOTS)[[0] * NIGHTS].tolist()
    plain = ChainFrequencies(chains, [len(chain) - 1 for chain in chains], [simplest] * 2, patterns, returns)
    found = recounted(plain, days, 0.5)
    days = days[days.is_sound]
    position = _common(days.chain, found.chains)
    sums, weights = (np.bincount(position, part, len(found.chains)) for part in (days.weight * days.trips, days.weight))
    return replace(found, trips=np.where(weights > 0, sums / weights.clip(min=1e-30), found.trips).round(3).tolist())
