"""A file's columns, the roles that they take, and a record of what was taken and dropped."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import roles
from worldmove_core.files.roles import ROLES, plain_name
from worldmove_core.files.user_file import UserFile

MAX_MEGABYTES = 500  # of a table's file, and of what it unpacks to
MAX_ROWS = 10_000_000
MAX_VALUES = 100_000_000
MAX_COLUMNS = 5000
_LISTED = 20  # columns in a message


def check_shape(name: str, rows: int, columns: int, most_rows: int = MAX_ROWS) -> None:
    """Refuse a table that is too large, before it is loaded."""
    for count, limit, what in ((rows, most_rows, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"{name} has more than the limit of {limit:,} {what}.")
    if rows * columns > MAX_VALUES:
        raise InputError(f"{name} has more than the limit of {MAX_VALUES:,} values. Leave out some columns.")


def distinct(headers: Iterable[object]) -> list[str]:
    """Headers as text, with repeats numbered, so that a user can name any of them."""
    names = pd.Series([" ".join(str(header).split())[:200] for header in headers], dtype="str")
    repeat = names.groupby(names).cumcount()
    return names.mask(repeat > 0, names + " (" + (repeat + 1).astype("str") + ")").tolist()


def listed(headers: Iterable[str]) -> str:
    """Columns' names for a message."""
    names = [header[:60] for header in headers if header]
    return ", ".join(names[:_LISTED]) + f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)


@dataclass
class Table:
    """A file's columns, each loaded only when it is wanted."""

    file: UserFile
    headers: list[str]  # as written, made `distinct`
    load: Callable[[int], pd.Series]  # a column, by its position
    row_numbers: NDArray  # as a user sees them in the file
    separator: str = ","
    title: str = ""  # the text above the header
    taken: dict[str, str] = field(default_factory=dict)  # a header for each role
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not len(self):
            raise InputError(f"{self.name} has no rows.")

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def name(self) -> str:
        """The file's name."""
        return self.file.name

    @property
    def account(self) -> str:
        """Sentences that say what was read."""
        columns = ", ".join(role if header == role else f"{header} as {role}" for role, header in self.taken.items())
        return " ".join(
            [f"Read {len(self):,} row{'s' * (len(self) > 1)}{f': {columns}' * bool(columns)}.", *self.notes]
        )

    def values(self, header: str) -> pd.Series:
        """A column, numbered from 0."""
        return self.load(self.headers.index(header)).reset_index(drop=True).rename(header)

    def named(self, pattern: str) -> list[str]:
        """The columns whose plain names fit a pattern."""
        return [header for header in self.headers if roles.fits(pattern, header)]

    def is_chosen(self, role: str) -> bool:
        """Whether the user named a role's column, or said that there is none."""
        return role in dict(self.file.columns)

    def candidates(self, role: str) -> list[str]:
        """The columns that the user's choice may mean, or else those that are most plainly named as a role."""
        if (name := dict(self.file.columns).get(role)) is None:
            claimed = {plain_name(name) for _, name in self.file.columns}
            tiers = map(self.named, ROLES[self.file.kind].get(role, (role,)))
            return next(filter(None, ([h for h in tier if plain_name(h) not in claimed] for tier in tiers)), [])
        exact = [header for header in self.headers if header.lower() == name.lower()]
        if name and not (exact := exact or [h for h in self.headers if plain_name(h) == plain_name(name)]):
            raise InputError(f"{self.name} has no column {name!r}. Its columns are: {listed(self.headers)}.")
        return exact if name else []

    def find(self, role: str) -> str | None:
        """Take the one column that has a role, if there is any."""
        first, *others = self.candidates(role) or [""]
        if not all(self.values(other).equals(self.values(first)) for other in others):
            self.ask(role, f"has several columns that could be {role}", [first, *others])
        return self.take(role, first) if first else None

    def take(self, role: str, header: str) -> str:
        """Record a role's column."""
        self.taken[role] = header
        return header

    def column(self, role: str) -> pd.Series:
        """The values of a role that the file must have."""
        return self.values(self.find(role) or self.ask(role, f"has no column named {role}. It has", self.headers))

    def ask(self, role: str, problem: str, candidates: Iterable[str]) -> NoReturn:
        """Refuse the file until the user names a role's column."""
        raise InputError(
            f"{self.name} {problem}: {listed(candidates)}. Choose the column for {role} (--columns {role}=NAME)."
        )

    def refuse(self, values: pd.Series, bad: pd.Series | NDArray, cause: str) -> None:
        """Raise an error about the first `bad` one of some of a column's values, if there is one."""
        if bad.any():
            row = values.index[np.argmax(bad)]
            raise InputError(
                f"{self.name}, row {self.row_numbers[row]}: {values.name} {str(values[row])[:40]!r} {cause}."
            )

    def dropped(self, rows: NDArray, why: str) -> None:
        """Note that some rows were left out, if any were."""
        if count := int(rows.sum()):
            self.notes.append(f"Left out {count:,} row{'s' * (count > 1)} {why}.")
