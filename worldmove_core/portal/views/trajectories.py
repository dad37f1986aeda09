"""The view of people on the move."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.model.population import AGES
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import charts, controls, maps, scenes
from worldmove_core.run.folder import Run

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def _described(run: Run, person: int) -> str:
    if "age" not in run.people:
        return ""
    age, sex, status = run.people.loc[person, ["age", "sex", "status"]].tolist()
    years = next((f"{age} to {older - 1}" for older in AGES if older > age), f"{age} or over")
    status = status.replace("other", "neither employed nor a student")
    return f": {'female' if sex == 'f' else 'male'}, {years}, {status}"


def show(key: str, bar: DeltaGenerator) -> None:
    """The animation, and one person's days."""
    run = layers.open_run(key)
    shown = min(run.info["people"], layers.ANIMATED_PEOPLE)
    with bar:
        person = st.number_input(
            "Follow one person",
            0,
            shown - 1,
            None,
            placeholder="Follow: click a dot, or type a number",
            key="person",
            width=330,
            **controls.IN_BAR,
        )
    note = (
        f"{shown:,} of the run's {run.info['people']:,}. Time in {run.info['time_zone']}. Points within cells and "
        "straight paths are for the eye."
    )
    below = 0 if person is None else min(24 * run.info["days"], 168) + 105  # pixels, for the chart
    scene = scenes.people(key, person) | {"note": note, "below": below}
    maps.show(scene, lambda picked: st.session_state.update(person=picked))
    if person is not None:
        stays = run.stays[run.stays.person == person]
        days = [f"{day + 1} {WEEKDAYS[day % 7]}" for day in stays.day]
        table = stays.filter(["activity", "cell", "mode", "travel_min"]).assign(
            day=days, hour=stays.start_slot / 2, until=stays.end_slot / 2
        )
        rows = {"field": "day", "sort": None, "title": None}
        mark = {"type": "bar", "stroke": "white"}
        height = 24 * run.info["days"]
        charts.draw(
            table,
            f"The days of person {person}{_described(run, person)}",
            mark,
            height,
            x=charts.HOUR,
            x2={"field": "until"},
            y=rows,
            color=charts.activities(),
            detail=[{"field": name} for name in ("cell", "mode", "travel_min") if name in table],
        )
