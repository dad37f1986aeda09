"""The view of where people are through the week."""

import math

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.model.day import SLOTS
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import controls, maps, scenes

MEASURES = {
    "People present": ("present", "People a km²"),
    "Arrivals": ("arrivals", "Arrivals a km², each half hour"),
    "Departures": ("departures", "Departures a km², each half hour"),
    "Day minus night": ("day-minus-night", "People a km², less those at 03:30"),
}


def show(key: str, bar: DeltaGenerator) -> None:
    """A measure by zone, with a clock, in one pane or two."""
    run = layers.open_run(key)
    finest = math.sqrt(2 * run.info["cells"] * run.info["days"] * SLOTS / layers.MAX_FRAME_VALUES)
    with bar:
        measure, unit = controls.choose("Measure", MEASURES, "measure", 170)
        # Enough people a zone that the colours show the city and not the sample.
        km = controls.zone_width(
            run, run.info["people"] / (15 if measure == "present" else 60), "heat_km", math.ceil(finest)
        )
        two = st.toggle("Side by side", key="two", **controls.LINKED)
        only = controls.selection(run)
    unit += f", {only}" * bool(only)
    first = 24 if measure in ("present", "day-minus-night") else 16
    note = f"Synthetic people, scaled up, on one scale for all times. Time in {run.info['time_zone']}."
    maps.show(scenes.heat(key, km, measure, unit, [first, 44] if two else [first], only) | {"note": note})
