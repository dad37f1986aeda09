"""The view of flows between districts."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.portal.routes import flow_maps, layers
from worldmove_core.portal.widgets import controls, maps, scenes

WINDOWS = {
    "Home to work": None,
    "Morning peak": flow_maps.PEAKS[0],
    "Evening peak": flow_maps.PEAKS[1],
    "Any window": (),
}
ZONINGS = {"Districts": "districts", "Grid": "grid", "My zones": None}


def show(key: str, bar: DeltaGenerator) -> None:
    """Arrows between places, for commuters or for the trips of a window of time."""
    run = layers.open_run(key)
    kinds = {name: weekend for name, weekend in (("Weekday", False), ("Weekend", True)) if run.days_of(weekend)}
    with bar:
        slots = controls.choose("Flows", WINDOWS, "flows", 150)
        if slots == ():
            hours = st.slider("Hours", 0.0, 24.0, (0.0, 24.0), 0.5, "%.1f h", key="hours", width=150, **controls.IN_BAR)
            slots = int(2 * hours[0]), int(2 * hours[1])
        window = flow_maps.Window(slots[0], slots[1], controls.choose("On a", kinds, "on", 120)) if slots else None
        zoning = controls.choose("Zones", ZONINGS, "zoning", 125) or controls.my_zones() or "districts"
        only = controls.selection(run, *["purpose"] * (window is None))
    status = "synthetic" if window or only else run.inputs["od"].standing
    unit = f"{'Trips' if window else 'Commuters'}{f', {only}' if only else ''} ({status})"
    maps.show(scenes.flow_map(key, zoning, window, only, unit))
