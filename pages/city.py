"""One city or area: its settings, its views and its downloads."""

from importlib import import_module

import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.places.search import choose
from worldmove_core.portal import state, uploads
from worldmove_core.portal.jobs.run_requests import Opening, boundary_of
from worldmove_core.portal.views import downloads, settings
from worldmove_core.portal.widgets import controls, header, opened
from worldmove_core.portal.widgets.text import plain

VIEWS = {
    "Flows": "flows",
    "Heatmaps": "heatmaps",
    "Trajectories": "trajectories",
    "Profile": "profile",
    "Charts": "summaries",
    "What if": "what_if",
    "Compare": "compare",
    "Validate": "validation",
    "Analyse": "analyses",
    "Download": "downloads",
}

chosen = state.current()
if not (chosen.city or chosen.area or chosen.file):
    st.switch_page(PAGES / "world.py")
city = None if chosen.area or chosen.file else choose(chosen.city)[0]
title = city.label if city else boundary_of("", chosen.area).name if chosen.area else uploads.path_of(chosen.file).stem
st.set_page_config(page_title=f"{title} · WorldMove")

top = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="top")
notices = st.container()
with top:
    st.title(plain(title), anchor=False, width="stretch")
    city_id = str(city.id) if city else ""
    request = Opening(chosen.file) if chosen.file else settings.request_for(city_id, chosen.area, notices)
shown = opened.open_run(request, (city, chosen.area, chosen.file))
key = shown.key
link = downloads.address(key, "zip")
top.link_button("Download zip", link, type="primary", icon=":material/download:", disabled=not shown.is_current)
header.show(key, not chosen.file)

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
    view = VIEWS[controls.tabs("View", list(VIEWS), "view")]
    bar = st.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center", gap="xsmall", key="bar"
    )
import_module(f"worldmove_core.portal.views.{view}").show(key, bar)
