"""What analyses hold fixed from a run to its scenarios: the time use behind R0, and the traffic that roads carry."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from worldmove_core.model.day import ACTIVITIES, SLOT_MINUTES, SLOTS
from worldmove_core.model.population import AGE_GROUPS, age_groups
from worldmove_core.profile.cells import km_between
from worldmove_core.run import flows
from worldmove_core.run.folder import Run


@dataclass(frozen=True)
class Baseline:
    """Figures of all the people of a run, as run.json records them."""

    people: list[float]  # in each of `AGE_GROUPS`; all in the first if the run has no ages
    hours: list[list[float]]  # that they spend together at each of `ACTIVITIES` on an average day
    peak_km: float | None  # by car and motorcycle, in the busiest half hour of a weekday; None is the run's own
    is_usual: bool = False  # whether these are of the area at its default level, and not of a run at a chosen one

    @classmethod
    def of(cls, run: Run) -> Self:
        """The one that a run records, or else its own."""
        if not (recorded := run.info.get("baseline")):
            return cls.measured(run)
        return cls(**recorded | ({"peak_km": cls.measured(run).peak_km} if recorded["peak_km"] is None else {}))

    @classmethod
    def measured(cls, run: Run) -> Self:
        """A run's own."""
        weekdays = run.days_of(weekend=False)
        km = np.zeros(SLOTS)

        def counting_km(stays: pd.DataFrame) -> pd.DataFrame:
            trips = flows.trips(stays)
            is_driven = trips["mode"].isin(["car", "motorcycle"]) if "mode" in trips else True
            trips = trips[trips.day.isin(weekdays) & is_driven]
            km[:] += np.bincount(trips.slot, km_between(run.cells, trips) * run.weights[trips.person], SLOTS)
            return stays

        time_use = cls.of_time_use(run.people, map(counting_km, run.parts("stays")), run.info["days"])
        return replace(time_use, peak_km=float(km.max() / len(weekdays)))

    @classmethod
    def of_time_use(cls, people: pd.DataFrame, parts: Iterable[pd.DataFrame], days: int) -> Self:
        """That of some people and the parts of their stays."""
        group = age_groups(people)
        weight = people.weight.to_numpy()
        slots = np.zeros(len(AGE_GROUPS) * len(ACTIVITIES))
        for stays in parts:
            kind = group[stays.person] * len(ACTIVITIES) + stays.activity.cat.codes.to_numpy()
            slots += np.bincount(kind, (stays.end_slot - stays.start_slot) * weight[stays.person], len(slots))
        hours = slots.reshape(len(AGE_GROUPS), -1) * SLOT_MINUTES / 60 / days
        return cls(np.bincount(group, weight, len(AGE_GROUPS)).tolist(), hours.tolist(), None)
