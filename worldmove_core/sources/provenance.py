"""Where an input came from, and how far to trust it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from worldmove_core.storage import checksum

Status = Literal["measured", "supplied", "estimated", "absent"]


@dataclass(frozen=True)
class Provenance:
    """One input's label, as shown on screen and written to run.json."""

    status: Status
    source: str
    note: str = ""
    sha256: str = ""  # of each file that was read, joined by spaces
    fallback: bool = False  # only in stored runs of 0.1.0, whose default services could fail

    def noted(self, note: str) -> Self:
        """The label with a sentence added."""
        return replace(self, note=f"{self.note} {note}".strip())

    def __str__(self) -> str:
        return f"{self.status}. {self.source}. {self.note}".rstrip()


def checksums(files: list[Path]) -> str:
    """A `Provenance.sha256`."""
    return " ".join(map(checksum, files))
