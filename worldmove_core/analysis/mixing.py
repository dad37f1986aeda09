"""Who spends time with whom. A group is the residents of one district and age group, numbered district by district."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from worldmove_core.analysis.regions import Regions
from worldmove_core.model.day import SLOT_MINUTES, SLOTS, Activity
from worldmove_core.model.population import AGE_GROUPS, age_groups
from worldmove_core.run.folder import Run

SETTINGS = Activity.SHOP + 1  # home, work, school and all else, which are the first activities
BAND_SLOTS = 6  # people meet if they are there in the same three hours of a weekday, or of a weekend day
_BANDS = 2 * SLOTS // BAND_SLOTS
_LEAST_MINUTES = 0.001  # a day, that the table lists


@dataclass(frozen=True)
class Mixing:
    """Those who are in one setting of one district at one time, which is a venue, mix evenly."""

    regions: Regions
    ages: list[str]
    people: NDArray  # (groups,)
    hours: sparse.csr_array  # a day, that one of a group spends at each venue, (groups, venues)
    is_home: NDArray  # (venues,)

    @classmethod
    def of(cls, run: Run, regions: Regions) -> Self:
        """From a run's stays."""
        ages = list(AGE_GROUPS) if "age" in run.people else ["All"]
        age = age_groups(run.people)
        group = regions.of(run.people.home, run.people.person) * len(ages) + age
        total = sparse.csr_array((len(regions) * len(ages), len(regions) * SETTINGS * _BANDS))
        for stays in run.parts("stays"):
            person, start, end = (stays[name].to_numpy(int) for name in ("person", "start_slot", "end_slot"))
            setting = np.minimum(stays.activity.cat.codes.to_numpy(), SETTINGS - 1)
            venue = (regions.of(stays.cell, person) * SETTINGS + setting) * _BANDS
            venue += stays.day.isin(run.days_of(weekend=True)).to_numpy() * (_BANDS // 2)
            for band, first in enumerate(range(0, SLOTS, BAND_SLOTS)):
                slots = np.minimum(end, first + BAND_SLOTS) - np.maximum(start, first)
                at = np.flatnonzero(slots > 0)
                total += sparse.csr_array(
                    (slots[at] * run.weights[person[at]], (group[person[at]], venue[at] + band)), total.shape
                )
        drawn = np.bincount(group, run.weights, total.shape[0])
        hours = sparse.diags_array(SLOT_MINUTES / 60 / run.info["days"] / drawn.clip(min=1e-12)) @ total
        # Ages are the same in every district, so the whole sample tells them better than a district's own few.
        people = np.outer(
            regions.total(run.cells.population), np.bincount(age, run.weights, len(ages)) / run.weights.sum()
        )
        hours = _lent(sparse.csr_array(hours), drawn.reshape(people.shape) > 0, run.projection.to_km(regions.lonlat))
        used = np.flatnonzero(people.ravel() @ hours)
        return cls(regions, ages, people.ravel(), hours[:, used], used // _BANDS % SETTINGS == Activity.HOME)

    def factors(self, at_home: float, away: float) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Two matrices whose product is a person's hours with any one of another group, weighted at home and away."""
        per_hour = np.where(self.is_home, at_home, away) / (self.people @ self.hours)
        return sparse.csr_array(self.hours * per_hour), self.hours.T.tocsr()

    def time_shared(self) -> pd.DataFrame:
        """The minutes of a person's day, at home and away, divided among the groups of those who are there too."""
        at_home, away = (60 * (left @ right) * self.people for left, right in (self.factors(1, 0), self.factors(0, 1)))
        pairs = sparse.csr_array(at_home + 1j * away).sorted_indices().tocoo()
        kept = np.abs(pairs.data) >= _LEAST_MINUTES
        table = {}
        for prefix, group in (("", pairs.row[kept]), ("other_", pairs.col[kept])):
            zone, age = np.divmod(group, len(self.ages))
            table[f"{prefix}zone"] = self.regions.name(zone)
            table[f"{prefix}name"] = pd.Categorical(self.regions.labels)[zone]
            table[f"{prefix}age"] = pd.Categorical.from_codes(age, pd.Index(self.ages))
        minutes = pairs.data[kept].round(4)
        people = self.people[pairs.row[kept]].round(1)
        return pd.DataFrame(table | {"people": people, "minutes_at_home": minutes.real, "minutes_away": minutes.imag})


def _lent(hours: sparse.csr_array, is_drawn: NDArray, xy: NDArray) -> sparse.csr_array:
    """Hours in which a group that the sample missed, by `is_drawn`, (districts, ages), has its nearest peers'.

    Its time at home is in its own district.
    """
    districts, ages = is_drawn.shape
    lender = np.arange(districts)[:, None].repeat(ages, axis=1)
    for age in np.flatnonzero(is_drawn.any(axis=0)):
        known = np.flatnonzero(is_drawn[:, age])
        nearest = known[KDTree(xy[known]).query(xy)[1]]
        lender[:, age] = np.where(is_drawn[:, age], lender[:, age], nearest)
    pairs = hours[(lender * ages + np.arange(ages)).ravel()].tocoo()
    kind = pairs.col % (SETTINGS * _BANDS)
    venue = np.where(kind < _BANDS, pairs.row // ages * SETTINGS * _BANDS + kind, pairs.col)
    return sparse.csr_array((pairs.data, (pairs.row, venue)), hours.shape)
