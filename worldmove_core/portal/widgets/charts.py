"""Vega-Lite charts."""

from typing import Any

import pandas as pd
import streamlit as st

from worldmove_core.portal.widgets.scenes import ACTIVITY_COLOURS

BLUE, ORANGE = "#0b6aa2", "#e69f00"
SERIES = [BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8b97a3", "#f0e442"]
HOUR = {
    "field": "hour",
    "type": "quantitative",
    "title": "Hour, local time",
    "scale": {"domain": [0, 24]},
    "axis": {"values": list(range(0, 25, 3))},
}


def draw(table: pd.DataFrame, title: str, mark: Any, height: int = 200, **encoding: Any) -> None:
    """One mark over a table. `height` is that of the plot alone."""
    mark = {"type": mark} if isinstance(mark, str) else mark
    spec = {"title": title, "height": height, "mark": {**mark, "tooltip": True}, "encoding": encoding}
    st.vega_lite_chart(table, spec | {"autosize": {"type": "fit-x", "contains": "padding"}})


def banded(table: pd.DataFrame, title: str, x: str, y: str, colour: str) -> None:
    """A line for each series, over a band from the columns `y` with _low to `y` with _high."""
    shared = {"x": number(x, x.capitalize()), "color": series(colour)}
    band = {"y": number(f"{y}_low", None), "y2": {"field": f"{y}_high"}}
    layers = [
        {"mark": {"type": "area", "opacity": 0.2}, "encoding": band},
        {"mark": {"type": "line", "tooltip": True}, "encoding": {"y": number(y, None, axis={"format": "~s"})}},
    ]
    spec = {"title": title, "height": 190, "encoding": shared, "layer": layers}
    st.vega_lite_chart(table, spec | {"autosize": {"type": "fit-x", "contains": "padding"}})


def number(field: str, title: str | None, **more: Any) -> dict[str, Any]:
    """A numeric channel."""
    return {"field": field, "type": "quantitative", "title": title, **more}


def share(field: str, title: str) -> dict[str, Any]:
    """A numeric channel in per cent. Its labels keep any decimals, so that none repeats."""
    return number(field, title, axis={"format": ".3~%", "tickCount": 5}, format=".1%")


def series(field: str) -> dict[str, Any]:
    """A colour for each value, in the order of the table."""
    return {
        "field": field,
        "title": None,
        "sort": None,
        "scale": {"range": SERIES},
        "legend": {"orient": "bottom", "columns": 3},
    }


def activities(*without: str) -> dict[str, Any]:
    """The colour of each activity."""
    colours = {name: colour for name, colour in ACTIVITY_COLOURS.items() if name not in without}
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {"field": "activity", "title": None, "scale": scale, "legend": {"orient": "right"}}


def bands(shares: pd.Series, title: str, of: str) -> None:
    """Shares by band of length."""
    x = {"field": "km", "sort": None, "title": "Straight line, km", "axis": {"labelAngle": -35}}
    shares = shares[shares[::-1].cumsum()[::-1] > 0]
    draw(shares.reset_index(), title, {"type": "bar", "color": BLUE}, 140, x=x, y=share("share", f"Share of {of}"))
