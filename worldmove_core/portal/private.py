"""Work on a visitor's traces. They stay in memory and in a private temporary file, and never enter the cache."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from worldmove_core.portal import uploads
from worldmove_core.progress import Progress
from worldmove_core.sources.traces import COLUMNS

MAPPED = ("person", "lon", "lat", "start", "end")


@dataclass(frozen=True)
class TraceFile:
    """An uploaded file, and how to read it. Its `id` is unique to the upload."""

    id: str
    name: str
    content: bytes = field(compare=False, repr=False)
    columns: tuple[tuple[str, str], ...]
    time_zone: str | None

    @contextmanager
    def opened(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The file on disk for a moment, and the options with which to read it."""
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, uploads.safe_name(self.name))).write_bytes(self.content)
            yield path, {"columns": dict(self.columns), "time_zone": self.time_zone}


def ask(label: str) -> TraceFile | None:
    """Controls for a file of traces."""
    hint = "GPS points, stays, check-ins or a trip diary. The file is not kept on the server."
    file = st.file_uploader(label, ["csv", "tsv", "txt", "parquet"], key="traces", help=hint)
    if file is None:
        return None
    with st.expander("Column names and time zone"), st.container(horizontal=True):
        names = [
            (role, st.text_input(role, placeholder=", ".join(COLUMNS[role][:3]), key=f"column-{role}").strip())
            for role in MAPPED
        ]
        zone = st.text_input("Zone of times that name none", placeholder="Local time", key="trace-zone").strip()
    return TraceFile(file.file_id, file.name, file.getvalue(), tuple(pair for pair in names if pair[1]), zone or None)


def remembered(key: object, work: Callable[[], Any]) -> Any:
    """The result of some work, kept for this visitor alone until they ask for other work."""
    if st.session_state.get("remembered", (None,))[0] != key:
        with st.spinner("Working…"):
            st.session_state.remembered = key, work()
    return st.session_state.remembered[1]


@dataclass(frozen=True)
class Tuning:
    """An order to fine-tune."""

    traces: TraceFile
    city: str
    whole_week: bool

    def fulfil(self, progress: Progress) -> tuple[str, str, dict[str, int], Any]:
        """The model's upload token, the place's name, the report and the scores."""
        from worldmove_core.analysis.finetuning import finetune

        with self.traces.opened() as (path, options):
            model, place = path.with_name("fine-tuned.safetensors"), int(self.city) if self.city else None
            tuned = finetune(path, model, place=place, whole_week=self.whole_week, progress=progress, **options)
            return uploads.store(model.name, model.read_bytes()), tuned.place, tuned.report, tuned.scores

    def lasts(self, result: object) -> bool:
        """The page keeps the result, and the queue forgets the order with its traces."""
        return True
