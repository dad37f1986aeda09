"""Records whose fields are arrays of one length."""

from dataclasses import dataclass, fields
from typing import Self

from numpy.typing import NDArray


@dataclass(frozen=True)
class Rows:
    """The base of a dataclass in which each field has a row for each item."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def take(self, rows: NDArray | slice) -> Self:
        """Some of the items."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
