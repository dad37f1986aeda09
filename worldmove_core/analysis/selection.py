"""Pick out stays and trips by the person's age, the purpose and the mode."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.model.day import ACTIVITIES, MODES
from worldmove_core.model.population import AGE_GROUPS, age_groups
from worldmove_core.run.folder import Run

OPTIONS = {"age": tuple(AGE_GROUPS), "purpose": ACTIVITIES, "mode": MODES}


@dataclass(frozen=True)
class Selection:
    """An empty value keeps all."""

    age: str = ""
    purpose: str = ""
    mode: str = ""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value and value not in OPTIONS[name]:
                raise InputError(f"The {name} can be {', '.join(OPTIONS[name])}.")

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __str__(self) -> str:
        parts = (self.age and f"aged {self.age.lower()}", self.purpose, self.mode and f"by {self.mode}")
        return ", ".join(filter(None, parts))

    def people(self, run: Run) -> NDArray:
        """Which of a run's people are of the age."""
        if (self.age or self.mode) and "age" not in run.people:
            raise InputError("This run has no ages or modes.")
        return age_groups(run.people) == OPTIONS["age"].index(self.age) if self.age else np.ones(len(run.people), bool)

    def _rows(self, run: Run, table: pd.DataFrame, purpose: pd.Series) -> pd.DataFrame:
        if not self:
            return table
        kept = self.people(run)[table.person]
        if self.purpose:
            kept = kept & (purpose == self.purpose)
        if self.mode:  # the part of a stay after midnight was reached the day before
            kept = kept & (table["mode"].groupby(table.person).ffill() == self.mode)
        return table[kept]

    def stays(self, run: Run) -> pd.DataFrame:
        """A run's stays at the activity that were reached by the mode."""
        return self._rows(run, run.stays, run.stays.activity)

    def trips(self, run: Run, trips: pd.DataFrame) -> pd.DataFrame:
        """Those among some of a run's trips."""
        return self._rows(run, trips, trips.purpose)


EVERYONE = Selection()
