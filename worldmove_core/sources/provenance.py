"""Where an input came from, and how far to trust it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from worldmove_core.errors import InputError

Status = Literal["measured", "supplied", "estimated", "absent"]


@dataclass(frozen=True)
class Provenance:
    """One input's label, as shown on screen and written to run.json."""

    status: Status
    source: str
    note: str = ""


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
