"""A visitor's traces. They stay in their session's memory, and never enter the address or the cache."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from worldmove_core.files.preview import Preview, preview
from worldmove_core.files.user_file import UserFile
from worldmove_core.portal import uploads
from worldmove_core.portal.jobs.tuning import TraceFile
from worldmove_core.portal.widgets import controls, reading, waiting
from worldmove_core.portal.widgets.text import plain


def ask(label: str, on_change: Callable[[], None] = lambda: None) -> TraceFile | None:
    """Controls for a file of traces, which stays until it is removed, whichever view or page is open."""
    session = st.session_state

    def change() -> None:
        session.previews = {}
        session.remembered = {}
        session.traces = None
        if upload := session.get("upload-traces"):
            file = UserFile(Path(uploads.safe_name(upload.name)), "traces")
            session.traces = TraceFile(upload.file_id, file, upload.getvalue())
        on_change()

    if (traces := session.get("traces")) is None:
        hint = "GPS points, stays, check-ins or a trip diary. The file is not kept on the server."
        endings = [*dict.fromkeys(controls.TABLES + controls.SHAPES)]
        st.file_uploader(label, endings, key="upload-traces", help=hint, on_change=change)
        return None
    st.button(f"Remove {plain(traces.file.name)}", icon=":material/close:", on_click=change)

    def look(file: UserFile) -> Preview:
        if file not in session.previews:
            with replace(traces, file=file).opened() as stored:
                session.previews[file] = preview(stored)
        return session.previews[file]

    session.traces = replace(traces, file=reading.ask(traces.file, traces.id, look))
    return session.traces


def remembered(task: str, terms: object, work: Callable[[], Any]) -> Any:
    """The result of a task on the traces, kept for this visitor alone until its terms change."""
    if st.session_state.remembered.get(task, (None,))[0] != terms:
        waiting.admit()
        with st.spinner("Working…"):
            st.session_state.remembered[task] = terms, work()
    return st.session_state.remembered[task][1]
