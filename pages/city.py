"""One city or area: its settings, its views and its downloads."""

from importlib import import_module

import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.places.search import choose
from worldmove_core.portal import uploads
from worldmove_core.portal.jobs.orders import Opening, boundary_of
from worldmove_core.portal.routes import layers
from worldmove_core.portal.views import downloads, settings
from worldmove_core.portal.widgets import controls, waiting
from worldmove_core.portal.widgets.text import accounts, badges, doubts, plain, rough

VIEWS = {
    "Flows": "flows",
    "Heatmaps": "heatmaps",
    "Trajectories": "trajectories",
    "Profile": "profile",
    "Charts": "summaries",
    "Validate": "validation",
    "Analyse": "analyses",
    "Download": "downloads",
}

name, area, opened = (st.query_params.get(part, "") for part in ("city", "area", "file"))
if not (name or area or opened):
    st.switch_page(PAGES / "world.py")
city = None if area or opened else choose(name)[0]
title = city.label if city else boundary_of("", area).name if area else uploads.path_of(opened).stem
st.set_page_config(page_title=f"{title} · WorldMove")

with (header := st.container(horizontal=True, vertical_alignment="center")):
    st.title(plain(title), anchor=False, width="stretch")
    order = settings.order_for(str(city.id) if city else "", area) if not opened else Opening(opened)
key = waiting.run_key(order)
run = layers.open_run(key)
header.link_button("Download zip", downloads.address(key, "zip"), type="primary", icon=":material/download:")

info = run.info
facts = [
    f"{rough(info['population'])} residents",
    f"{info['cells']:,} cells",
    f"{info['people']:,} synthetic people",
    f"{info['days']} day{'s' * (info['days'] > 1)}",
]
if outsiders := info["people"] - info["residents"]:
    facts[2] += f" ({outsiders:,} live outside)"
st.markdown(f":gray[{' · '.join(facts)}] &nbsp; {badges(run.inputs)}{doubts(run.inputs)}")
if read := accounts(run.inputs):
    st.caption(read)
import_module(f"worldmove_core.portal.views.{VIEWS[controls.tabs('View', list(VIEWS), 'view')]}").show(key)
