"""Drop-downs over a preview, with which a visitor says how a file is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from zoneinfo import available_timezones

import streamlit as st

from worldmove_core.files.preview import Preview
from worldmove_core.files.roles import ROLES
from worldmove_core.files.units import UNITS
from worldmove_core.files.user_file import UserFile
from worldmove_core.model.day import ACTIVITIES
from worldmove_core.portal.messages import READING
from worldmove_core.portal.widgets.text import plain

ENCODINGS = {
    "cp1252": "Western Europe, Americas",
    "cp1250": "Central Europe",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
}
_TEXT = (".csv", ".tsv", ".txt", ".geojson", ".json", ".kml", ".zip")
_ZONES = ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc"))]


def _choose(label: str, options: Sequence[str], now: str | None, key: str, unchosen: str) -> str | None:
    index = options.index(now) if now in options else None

    def shown(option: str) -> str:
        return f"{option} ({ENCODINGS[option]})" if label == "Encoding" else option or "None"

    return st.selectbox(plain(label), options, index, shown, key=key, placeholder=unchosen, width=190)


def _pairs(
    options: Mapping[str, tuple[Sequence[str], str]], now: dict[str, str], key: str
) -> tuple[tuple[str, str], ...]:
    """A drop-down for each name, given its options and what holds if none is chosen."""
    chosen = {name: _choose(name, some, now.get(name), f"{key}-{name}", hint) for name, (some, hint) in options.items()}
    return tuple((name, value) for name, value in chosen.items() if value is not None)


def ask(file: UserFile, key: str, look: Callable[[UserFile], Preview]) -> UserFile:
    """The file with the visitor's choices. `look` gives its preview, and `key` is unique to the upload."""
    if file.ending == ".pbf" or (file.is_raster and file.kind == "exposure"):
        return file
    with st.expander(READING):
        with st.container(horizontal=True):
            if len(layers := look(replace(file, columns=(), labels=())).layers) > 1:
                file = replace(
                    file, layer=_choose("Layer or sheet", layers, file.layer, f"{key}-layer", "Choose") or ""
                )
            if file.ending in _TEXT:
                encoding = _choose("Encoding", list(ENCODINGS), file.encoding, f"{key}-encoding", "UTF-8")
                file = replace(file, encoding=encoding or "")
            if file.kind in ("population", "jobs", "od"):
                units = _choose("Unit", [unit.name for unit in UNITS], file.units, f"{key}-units", "As the file says")
                file = replace(file, units=units or "")
            if file.kind == "traces":
                zone = _choose("Zone of times that name none", _ZONES, file.time_zone, f"{key}-zone", "Local time")
                file = replace(file, time_zone=zone or "")
        seen = look(replace(file, columns=(), labels=(), units="", time_zone=""))
        with st.container(horizontal=True):
            roles = {role: ([*seen.headers, ""], seen.guesses.get(role, "Automatic")) for role in ROLES[file.kind]}
            file = replace(file, columns=_pairs(roles if seen.headers else {}, dict(file.columns), f"{key}-role"))
        if seen.rows is not None and len(seen.headers):
            st.dataframe(seen.rows, hide_index=True)
        if file.kind == "traces" and (labels := look(replace(file, labels=(), time_zone="")).labels):
            st.caption("The activity that each label means; * is any other that is unclear.")
            with st.container(horizontal=True):
                meanings = dict.fromkeys([*labels, "*"], (ACTIVITIES, "Automatic"))
                file = replace(file, labels=_pairs(meanings, dict(file.labels), f"{key}-label"))
    return file
