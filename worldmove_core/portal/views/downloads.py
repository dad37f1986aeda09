"""The view of downloads. Each file is built when its link is followed."""

from functools import lru_cache

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.analysis.regions import regions_of
from worldmove_core.exports.formats import FORMATS, TOOLS
from worldmove_core.exports.tables import TABLES
from worldmove_core.portal.addresses import prefix
from worldmove_core.portal.jobs.exporting import zones_of
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import controls
from worldmove_core.portal.widgets.text import plain

ZONINGS = {"The run's cells": "", **{f"H3 resolution {level}": f"h3:{level}" for level in (7, 6, 5)}, "My zones": None}


def address(key: str, name: str, zones: str = "") -> str:
    """Where a format is served."""
    return f"{prefix()}/runs/{key}/download/{name}" + (f"?zones={zones}" if zones else "")


@lru_cache(maxsize=32)
def _account(key: str, zones: str) -> str:
    return regions_of(layers.open_run(key), zones_of(zones)).account


def show(key: str, bar: DeltaGenerator) -> None:
    """Tables, and the formats of other tools."""
    with bar:
        st.markdown("Places are", width="content")
        zones = controls.choose("Places are", ZONINGS, "by")
        zones = controls.my_zones() if zones is None else zones
    if zones:
        st.caption(
            f"{plain(_account(key, zones))} The zip above, and the formats marked so, always hold the run's cells."
        )
    left, right = st.columns(2, gap="large")
    left.subheader("Tables")
    for table, about in TABLES.items():
        with left.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"**{table}**  \n:gray[{about.summary}]", width="stretch")
            for kind, label in (("csv", "CSV"), ("parquet", "Parquet"), ("gpkg", "GPKG")):
                st.link_button(label, address(key, f"{table}.{kind}", zones))
    right.subheader("For other tools")
    for name in TOOLS:
        with right.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"**{name}**  \n:gray[{FORMATS[name].summary}]", width="stretch")
            is_unzoned = zones and not FORMATS[name].takes_zones
            st.link_button("Zip, by cells" if is_unzoned else "Zip", address(key, name, "" if is_unzoned else zones))
