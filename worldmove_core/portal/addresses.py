"""Addresses that pages hand to the browser."""

import os
from typing import Any

import streamlit as st

from worldmove_core.environment import is_offline

OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"


def prefix(base_path: str | None = None) -> str:
    """The path under which the portal's own routes lie."""
    base = st.get_option("server.baseUrlPath") if base_path is None else base_path
    return "/" + f"{base.strip('/')}/api".lstrip("/")


def basemap() -> dict[str, Any]:
    """What a map needs for its background. Street tiles are None offline, or if `WORLDMOVE_TILES` is empty."""
    return {
        "api": prefix(),
        "streets": None if is_offline() else os.environ.get("WORLDMOVE_TILES", OSM_TILES) or None,
        "credit": "© OpenStreetMap contributors · JRC GHSL · GeoNames · Natural Earth",
    }
