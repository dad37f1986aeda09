"""Controls whose values live in the page's address."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import streamlit as st

from worldmove_core.analysis.selection import OPTIONS, Selection
from worldmove_core.analysis.zones import size_for, sizes
from worldmove_core.errors import InputError
from worldmove_core.files.preview import preview
from worldmove_core.portal import state, uploads
from worldmove_core.portal.widgets import reading
from worldmove_core.portal.widgets.text import plain
from worldmove_core.run.folder import Run

SHAPES = ("geojson", "json", "zip", "gpkg", "kml", "kmz", "parquet")
TABLES = ("csv", "tsv", "txt", "gz", "xlsx", "parquet")
look = lru_cache(maxsize=32)(preview)  # a stored file's path tells its content
LINKED: dict[str, Any] = {"bind": "query-params", "persist_state": "page"}
IN_BAR: dict[str, Any] = LINKED | {"label_visibility": "collapsed"}  # beside the tabs, where a value explains itself


def tabs(label: str, options: Sequence[str], key: str) -> str:
    """A row of buttons, one of which is always chosen."""
    return st.segmented_control(label, options, default=options[0], required=True, key=key, wrap=False, **IN_BAR)


def choose[T](label: str, options: Mapping[str, T], key: str, width: int = 190, in_bar: bool = True) -> T:
    """The value of an option that is chosen by its name."""
    return options[st.selectbox(label, list(options), key=key, width=width, **(IN_BAR if in_bar else LINKED))]


def numbers(defaults: object, labels: dict[str, tuple[str, float]], width: int = 160) -> dict[str, Any]:
    """An input for each field of some defaults, given its label and step."""
    return {
        name: st.number_input(
            label, 0.0, None, float(getattr(defaults, name)), step, "%g", key=name, width=width, **LINKED
        )
        for name, (label, step) in labels.items()
    }


def zone_width(run: Run, zones: float, key: str, least: int = 1) -> int:
    """A width in km. Unless the visitor chooses one, it gives about so many zones in whichever run is open."""
    widths = {f"{km} km": km for km in sizes(run) if km >= least}
    chosen = choose("Zone width", {"Auto width": 0, **widths}, key, 130)
    return chosen or max(size_for(run, zones), min(widths.values()))


def selection(run: Run, *without: str) -> Selection:
    """A button that opens filters by age, purpose and mode, where the run has them."""
    names = [name for name in OPTIONS if name not in without and (name == "purpose" or "age" in run.people)]
    if not names:
        return Selection()
    with st.popover("Filter", icon=":material/filter_list:"):
        chosen = {
            name: st.selectbox(name.capitalize(), OPTIONS[name], None, placeholder="Any", key=name, width=190, **LINKED)
            for name in names
        }
    return Selection(**{name: value for name, value in chosen.items() if value})


def my_zones() -> str:
    """A button that opens the visitor's own zones, which all views share; and their token."""
    with st.popover("My zones" if state.current().my_zones else "Upload zones", icon=":material/upload:"):
        return upload("Polygons, with an id or a name", "my_zones", SHAPES, "zones")


def upload(label: str, name: str, endings: Sequence[str], kind: str = "", hint: str | None = None) -> str:
    """The token of a file, which is kept in the address under `name`; empty if there is none.

    One that is a `kind` of input gets controls for how it is read, and its token carries those choices.
    """
    if token := getattr(state.current(), name):
        try:
            file = uploads.file_of(token, kind)
        except InputError:
            file = None
        shown = file.name if file else "a file that is gone"
        st.button(
            f"Remove {plain(shown)}",
            key=f"remove-{name}",
            icon=":material/close:",
            on_click=state.keep,
            kwargs={name: ""},
            help=label,
        )
        if file and kind:
            token = uploads.token_of(reading.ask(file, f"{name}-{file.path.parent.name}", look))
            state.keep(**{name: token})
        return token

    def keep() -> None:
        if file := st.session_state[f"upload-{name}"]:
            state.keep(**{name: uploads.store(file.name, file.getvalue())})

    st.file_uploader(label, list(dict.fromkeys(endings)), key=f"upload-{name}", on_change=keep, help=hint)
    return ""
