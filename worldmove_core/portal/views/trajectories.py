"""The view of people on the move."""

import streamlit as st

from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import charts, controls, maps, scenes

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def show(key: str) -> None:
    """The animation, and one person's days."""
    run = layers.open_run(key)
    shown = min(run.info["people"], layers.ANIMATED_PEOPLE)
    with st.container(horizontal=True):
        person = st.number_input(
            "Follow one person",
            0,
            shown - 1,
            None,
            placeholder="Click a dot, or type a number",
            key="person",
            width=290,
            **controls.LINKED,
        )
    maps.show(scenes.people(key, person), lambda picked: st.session_state.update(person=picked))
    st.caption(
        f"{shown:,} of {run.info['people']:,} synthetic people. Time zone: {run.info['time_zone']}. The data "
        "holds cells "
        "and half hours; the points within cells and the straight paths are for the eye."
    )
    if person is not None:
        stays = run.stays[run.stays.person == person]
        days = [f"{day + 1} {WEEKDAYS[day % 7]}" for day in stays.day]
        table = stays[["activity", "cell"]].assign(day=days, hour=stays.start_slot / 2, until=stays.end_slot / 2)
        rows, mark = {"field": "day", "sort": None, "title": None}, {"type": "bar", "stroke": "white"}
        height = 24 * run.info["days"]
        charts.draw(
            table,
            f"The days of person {person}",
            mark,
            height,
            x=charts.HOUR,
            x2={"field": "until"},
            y=rows,
            color=charts.ACTIVITY,
            detail={"field": "cell"},
        )
