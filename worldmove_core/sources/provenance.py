"""Where an input came from, and how far to trust it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from worldmove_core.storage import checksum

type Status = Literal["measured", "supplied", "estimated", "absent"]
WHOLE = 0.995


@dataclass(frozen=True)
class Provenance:
    """One input's label, as shown on screen and written to run.json."""

    status: Status
    source: str
    note: str = ""
    sha256: str = ""  # of each file that was read, joined by spaces
    fallback: bool = False  # only in stored runs of 0.1.0, whose default services could fail
    share: float = 1.0  # of the people, jobs or commuters to whom the status applies; the rest are estimated

    @property
    def standing(self) -> str:
        """The status as it is shown."""
        return self.status if self.share >= WHOLE else f"partly {self.status}"

    def noted(self, note: str, share: float = 1.0) -> Self:
        """The label with a sentence added, and perhaps for only a share of its input."""
        return replace(self, note=f"{self.note} {note}".strip(), share=round(float(min(self.share, share)), 4))

    def __str__(self) -> str:
        return f"{self.standing}. {self.source}. {self.note}".rstrip()


def checksums(files: list[Path]) -> str:
    """A `Provenance.sha256`."""
    return " ".join(map(checksum, files))
