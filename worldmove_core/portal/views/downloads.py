"""The view of downloads. Each file is built when its link is followed."""

from functools import lru_cache

import streamlit as st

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


def show(key: str) -> None:
    """Tables, and the formats of other tools."""
    zones = controls.pick("Places are", ZONINGS, "by")
    if zones is None:
        zones = controls.upload("Zones", "export_zones", controls.SHAPES, "zones")
        st.caption(plain(_account(key, zones)) if zones else "Until then, places are the run's cells.")
    left, right = st.columns(2, gap="large")
    left.subheader("Tables")
    for table, about in TABLES.items():
        with left.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"**{table}**  \n:gray[{about.summary}]", width="stretch")
            for kind, label in (("csv", "CSV"), ("parquet", "Parquet"), ("gpkg", "GPKG")):
                st.link_button(label, address(key, f"{table}.{kind}", zones))
    right.subheader("For other tools")
    for name in TOOLS:
        with right.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"**{name}**  \n:gray[{FORMATS[name].summary}]", width="stretch")
            st.link_button("Zip", address(key, name, zones if FORMATS[name].takes_zones else ""))
