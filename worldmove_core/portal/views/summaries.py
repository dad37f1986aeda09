"""The view of charts."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.analysis import summaries
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import charts


def show(key: str, bar: DeltaGenerator) -> None:
    """Daily rhythm, the lengths of trips and commutes, modes and ages."""
    run = layers.open_run(key)
    kinds = {
        name: days for name, weekend in (("weekday", False), ("weekend day", True)) if (days := run.days_of(weekend))
    }
    rhythms = {name: summaries.rhythm(run, days).drop(columns="home") for name, days in kinds.items()}
    top = max(0.05, *(rhythm.sum(axis=1).max() for rhythm in rhythms.values()))
    y = charts.share("share", "Share of residents") | {"scale": {"domain": [0, top], "nice": True}}
    colour = charts.activities("home")
    for column, (name, rhythm) in zip(st.columns(2), rhythms.items(), strict=False):
        table = rhythm.stack().rename("share").reset_index().eval("hour = slot / 2 + 0.25")
        with column:
            charts.draw(table, f"Away from home on a {name}", "area", 160, x=charts.HOUR, y=y, color=colour)
    left, right = st.columns(2)
    with left:
        charts.bands(summaries.trip_lengths(run), "Trip lengths", "trips")
    with right:
        charts.bands(summaries.commute_lengths(run), "Commute lengths", "commuters")
    if "age" not in run.people:
        return
    left, right = st.columns(2)
    with left:
        x = {"field": "mode", "sort": None, "title": None, "axis": {"labelAngle": 0}}
        y = charts.share("share", "Share of trips")
        title = f"Modes ({run.inputs['modes'].standing})"
        charts.draw(
            summaries.mode_shares(run).reset_index(), title, {"type": "bar", "color": charts.BLUE}, 140, x=x, y=y
        )
    with right:
        x = {"field": "age", "title": "From age", "axis": {"labelAngle": 0}}
        y = charts.share("share", "Share of residents")
        colour = charts.series("status")
        charts.draw(summaries.ages(run).reset_index(), "Ages (estimated)", "bar", 140, x=x, y=y, color=colour)
