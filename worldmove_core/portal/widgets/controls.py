"""Controls whose values live in the page's address."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import streamlit as st

from worldmove_core.analysis.zones import size_for, sizes
from worldmove_core.errors import InputError
from worldmove_core.files.preview import preview
from worldmove_core.portal import uploads
from worldmove_core.portal.widgets import reading
from worldmove_core.portal.widgets.text import plain
from worldmove_core.run.folder import Run

T = TypeVar("T")
SHAPES = ("geojson", "json", "zip", "gpkg", "kml", "kmz", "parquet")
TABLES = ("csv", "tsv", "txt", "gz", "xlsx", "parquet")
_preview = lru_cache(maxsize=32)(preview)  # a stored file's path tells its content
LINKED: dict[str, Any] = {"bind": "query-params"}


def forget(name: str) -> None:
    """Take a value out of the address."""
    st.query_params.pop(name, None)


def tabs(label: str, options: Sequence[str], key: str) -> str:
    """A row of buttons, one of which is always chosen."""
    return st.segmented_control(
        label, options, default=options[0], required=True, key=key, label_visibility="collapsed", **LINKED
    )


def pick(label: str, options: Mapping[str, T], key: str, width: int = 190) -> T:
    """The value of an option that is chosen by its name."""
    return options[st.selectbox(label, list(options), key=key, width=width, **LINKED)]


def zone_width(run: Run, zones: float, key: str, least: int = 1) -> int:
    """A width in km, by default the one that gives about so many zones."""
    widths = [km for km in sizes(run) if km >= least]
    index = widths.index(max(size_for(run, zones), widths[0]))
    return st.selectbox("Zone width", widths, index, format_func="{} km".format, key=key, width=110, **LINKED)


def upload(label: str, name: str, endings: Sequence[str], kind: str = "", hint: str | None = None) -> str:
    """The token of a file, which is kept in the address under `name`; empty if there is none.

    One that is a `kind` of input gets controls for how it is read, and its token carries those choices.
    """
    if token := st.query_params.get(name, ""):
        try:
            file = uploads.file_of(token, kind)
        except InputError:
            file = None
        shown = file.name if file else "a file that is gone"
        st.button(
            f"Remove {plain(shown)}",
            key=f"remove-{name}",
            icon=":material/close:",
            on_click=forget,
            args=[name],
            help=label,
        )
        if file and kind:
            chosen = uploads.token_of(reading.ask(file, f"{name}-{file.path.parent.name}", _preview))
            if chosen != token:
                st.query_params[name] = token = chosen
        return token

    def keep() -> None:
        if file := st.session_state[f"upload-{name}"]:
            st.query_params[name] = uploads.store(file.name, file.getvalue())

    st.file_uploader(label, list(dict.fromkeys(endings)), key=f"upload-{name}", on_change=keep, help=hint)
    return ""
