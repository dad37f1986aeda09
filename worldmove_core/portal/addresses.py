"""Addresses that pages hand to the browser."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import streamlit as st

from worldmove_core.environment import is_offline

LOOPBACK = ("127.0.0.1", "localhost", "::1")
OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
OSM_CREDIT = ("© OpenStreetMap contributors", "https://www.openstreetmap.org/copyright")


def prefix(base_path: str | None = None) -> str:
    """The path under which the portal's own routes lie."""
    base = st.get_option("server.baseUrlPath") if base_path is None else base_path
    return "/" + f"{base.strip('/')}/api".lstrip("/")


def is_hosted(headers: Mapping[str, str]) -> bool:
    """Whether a request may come from someone other than the server's owner."""
    proxied = any(name in headers for name in ("X-Forwarded-For", "X-Real-Ip", "Forwarded"))
    return proxied or bool(st.get_option("server.baseUrlPath")) or st.get_option("server.address") not in LOOPBACK


def basemap() -> dict[str, Any]:
    """What a map needs for its background. Street tiles are None offline, or if `WORLDMOVE_TILES` is empty.

    A credit is a text and its link, which may be empty. The bundled coasts are OpenStreetMap's too.
    """
    streets = None if is_offline() else os.environ.get("WORLDMOVE_TILES", OSM_TILES) or None
    credits_ = [OSM_CREDIT, ("Kontur · JRC GHSL · NOAA · GeoNames · Natural Earth", "")]
    if streets not in (None, OSM_TILES):
        credits_.insert(0, (os.environ.get("WORLDMOVE_TILES_CREDIT") or f"Tiles © {urlsplit(streets).hostname!s}", ""))
    return {"api": prefix(), "streets": streets, "credits": credits_}
