"""The view of charts."""

import streamlit as st

from worldmove_core.analysis import flows, summaries
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import charts


def show(key: str) -> None:
    """Daily rhythm, trip lengths and commute lengths."""
    run = layers.open_run(key)
    for column, name, weekend in zip(st.columns(2), ("weekday", "weekend day"), (False, True), strict=True):
        if days := flows.days_of(run, weekend):
            table = summaries.rhythm(run, days).drop(columns="home").stack().rename("share").reset_index()
            y = charts.share("share", "Share of residents") | {"scale": {"domain": [0, 0.8]}}
            with column:
                charts.draw(
                    table.assign(hour=table.slot / 2 + 0.25),
                    f"Away from home on a {name}",
                    "area",
                    220,
                    x=charts.HOUR,
                    y=y,
                    color=charts.ACTIVITY,
                )
    left, right = st.columns(2)
    with left:
        charts.bands(summaries.trip_lengths(run), "Trip lengths", "trips")
    with right:
        charts.bands(summaries.commute_lengths(run), "Commute lengths", "commuters")
