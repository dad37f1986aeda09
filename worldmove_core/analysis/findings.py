"""What an analysis gives, and how it is saved."""

import io
import json
import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from worldmove_core.errors import InputError
from worldmove_core.run.folder import Run
from worldmove_core.storage import check_empty, staged


@dataclass(frozen=True)
class Findings:
    """Headline figures, tables, and the assumptions behind them."""

    run: Run
    summary: dict[str, float]
    tables: dict[str, pd.DataFrame]
    assumptions: list[str]  # with how any file was read

    def described(self) -> dict[str, Any]:
        """JSON values, which also label the run's inputs."""
        figures = {name: None if math.isnan(value) else value for name, value in self.summary.items()}
        inputs = self.run.info["inputs"]
        return {"place": self.run.name, "summary": figures, "assumptions": self.assumptions, "inputs": inputs}

    def files(self) -> dict[str, bytes]:
        """A CSV for each table, and summary.json."""
        tables = {f"{name}.csv": table.to_csv(index=False).encode() for name, table in self.tables.items()}
        return {**tables, "summary.json": json.dumps(self.described(), indent=2).encode()}

    def zipped(self) -> bytes:
        """The files as a zip."""
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.files().items():
                archive.writestr(name, content)
        return buffer.getvalue()

    def save(self, out: Path) -> None:
        """Write the files into a new or empty folder."""
        check_empty(out)
        with staged(out) as staging:
            for name, content in self.files().items():
                (staging / name).write_bytes(content)


def check_range(name: str, value: float, least: float, most: float) -> None:
    """Refuse a setting outside its range."""
    if not least <= value <= most:
        raise InputError(f"The {name} must lie between {least:g} and {most:g}, not {value:g}.")
