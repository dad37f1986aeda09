"""The view in which a scenario is made, and compared with its base."""

from functools import partial
from typing import Any

import shapely
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.errors import InputError
from worldmove_core.portal import state
from worldmove_core.portal.jobs.scenario_requests import ScenarioRequest, sites_in, text_of
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import comparisons, controls, opened, scenes
from worldmove_core.portal.widgets.text import plain
from worldmove_core.run.folder import Run
from worldmove_core.run.scenarios.changes import MAX_COUNT, Site
from worldmove_core.run.scenarios.geography import cell_at

_KINDS = {"New jobs": "jobs", "New residents": "homes"}


def _sites(kind: str) -> list[Site]:
    return list(sites_in(getattr(state.current(), f"new_{kind}"), kind))


def _keep(kind: str, sites: list[Site]) -> None:
    state.keep(**{f"new_{kind}": text_of(sites)})


def _add(base: Run, kind: str, count: int, lonlat: Any) -> None:
    try:
        site = Site(round(float(lonlat[0]), 4), round(float(lonlat[1]), 4), count)
        cell_at(base, site, kind)
        _keep(kind, list(sites_in(text_of([*_sites(kind), site]), kind)))
    except InputError as error:
        st.session_state.refused_click = str(error)


@st.dialog("Draw the zone to close", width="large")
def _draw(base: str) -> None:
    from worldmove_core.portal.widgets import drawing  # folium is slow to load

    drawn = drawing.shapes_on(drawing.canvas(None, shapely.box(*scenes.frame(base)["bounds"]), padding=0), 520) or []
    if st.button("Close it to visitors", type="primary", disabled=not drawn):
        try:
            state.keep(closed=drawing.keep(drawn))
        except InputError as error:
            st.error(plain(str(error)))
        else:
            st.rerun()


def _behaviour(asked: ScenarioRequest) -> None:
    """The address holds these, so that they last in other views, and the controls follow it."""
    session = st.session_state

    def keep() -> None:
        state.keep(wfh=str(session.at_home or ""), schools="closed" * session.no_school)

    session.at_home, session.no_school = asked.per_cent_at_home, asked.schools == "closed"
    st.slider("Workdays at home", 0, 100, step=5, format="%d%%", key="at_home", on_change=keep, width=180)
    st.toggle("Schools closed", key="no_school", on_change=keep)


def show(key: str, bar: DeltaGenerator) -> None:
    """The changes, above their effects."""
    base = layers.open_run(base_key := opened.current().base)
    with bar:
        period, zones = comparisons.options()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small", key="row-of-changes"):
        _behaviour(asked := opened.scenario_of(base_key))
        with st.container(horizontal=True, wrap=False, gap="xsmall", width="content"):
            if st.button("Draw a closed zone", icon=":material/block:"):
                _draw(base_key)
            with st.popover("The zone" if asked.closed else "Or upload it"):
                controls.upload("Polygons that only their residents may enter", "closed", controls.SHAPES, "boundary")
        with st.container(horizontal=True, wrap=False, gap="xsmall", width="content"):
            kind = controls.choose("A click on the map adds", _KINDS, "adds", 170, in_bar=False)
            usual = max(int(float(f"{base.info['population'] / 100:.1g}")), 1)
            count = st.number_input(
                "How many", 1, MAX_COUNT, usual, usual, key="how_many", width=150, **controls.LINKED
            )
    with st.container(horizontal=True, gap="xsmall"):
        for label, some in _KINDS.items():
            for at, site in enumerate(sites := _sites(some)):
                remove = partial(_keep, some, sites[:at] + sites[at + 1 :])
                st.button(
                    f"{label}: {site.count:,} at {site}", f"{some}-{at}", on_click=remove, icon=":material/close:"
                )
        if refusal := st.session_state.pop("refused_click", ""):
            st.error(plain(refusal))
    comparisons.show((base_key, key), ("Base", "Scenario"), period, zones, partial(_add, base, kind, count))
