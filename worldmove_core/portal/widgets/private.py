"""Work on a visitor's traces. They stay in memory and in a private temporary file, and never enter the cache."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from worldmove_core.files.preview import Preview, preview
from worldmove_core.files.user_file import UserFile
from worldmove_core.portal import uploads
from worldmove_core.portal.widgets import controls, reading, waiting
from worldmove_core.progress import Progress


@dataclass(frozen=True)
class TraceFile:
    """An uploaded file, and how to read it. Its `id` is unique to the upload."""

    id: str
    file: UserFile  # with only a name for its path
    content: bytes = field(compare=False, repr=False)

    @contextmanager
    def opened(self) -> Iterator[UserFile]:
        """The file on disk for a moment."""
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, self.file.name)).write_bytes(self.content)
            yield replace(self.file, path=path)


def ask(label: str) -> TraceFile | None:
    """Controls for a file of traces."""
    hint = "GPS points, stays, check-ins or a trip diary. The file is not kept on the server."
    upload = st.file_uploader(label, [*dict.fromkeys(controls.TABLES + controls.SHAPES)], key="traces", help=hint)
    if upload is None:
        st.session_state.pop("previews", None)
        return None
    traces = TraceFile(upload.file_id, UserFile(Path(uploads.safe_name(upload.name)), "traces"), upload.getvalue())
    if st.session_state.get("previews", (None,))[0] != traces.id:
        st.session_state.previews = traces.id, {}

    def look(file: UserFile) -> Preview:
        if file not in (seen := st.session_state.previews[1]):
            with replace(traces, file=file).opened() as stored:
                seen[file] = preview(stored)
        return seen[file]

    return replace(traces, file=reading.ask(traces.file, traces.id, look))


def remembered(key: object, work: Callable[[], Any]) -> Any:
    """The result of some work, kept for this visitor alone until they ask for other work."""
    if st.session_state.get("remembered", (None,))[0] != key:
        waiting.admit()
        with st.spinner("Working…"):
            st.session_state.remembered = key, work()
    return st.session_state.remembered[1]


class Outcome(NamedTuple):
    """What a page shows of fine-tuning. `link` opens the place in which the model was scored, with that model."""

    link: dict[str, str]
    place: str
    account: str
    report: dict[str, int]
    scores: Any


@dataclass(frozen=True)
class Tuning:
    """An order to fine-tune."""

    traces: TraceFile
    city: str
    whole_week: bool

    def fulfil(self, progress: Progress) -> Outcome:
        """Fine-tune, and keep the model as an upload."""
        from worldmove_core.analysis.finetuning import finetune

        with self.traces.opened() as file:
            model, place = file.path.with_name("fine-tuned.safetensors"), int(self.city) if self.city else None
            tuned = finetune(file, model, place=place, whole_week=self.whole_week, progress=progress)
            link = {"model": uploads.store(model.name, model.read_bytes())}
        if city := tuned.boundary.city_id:
            link["city"] = str(city)
        else:
            link["area"] = uploads.store("area.geojson", tuned.boundary.to_geojson().encode())
        return Outcome(link, tuned.place, f"{tuned.verdict} {tuned.account}", tuned.report, tuned.scores)

    def lasts(self, result: object) -> bool:
        """The page keeps the result, and the queue forgets the order with its traces."""
        return True
