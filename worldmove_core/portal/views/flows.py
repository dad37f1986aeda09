"""The view of flows between zones."""

import streamlit as st

from worldmove_core.analysis import flows
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import controls, maps, scenes
from worldmove_core.portal.widgets.text import plain, rough

WINDOWS = {"Home to work": None, "Morning peak": (6.0, 10.0), "Evening peak": (16.0, 20.0), "Any window": ()}


def show(key: str) -> None:
    """Arrows between zones, for commuters or for the trips of a window of time."""
    run = layers.open_run(key)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hours = controls.pick("Flows", WINDOWS, "flows", 160)
        if hours == ():
            hours = st.slider("Hours", 0.0, 24.0, (0.0, 24.0), 0.5, "%.1f", key="hours", width=220, **controls.LINKED)
        kinds = {
            name: days
            for name, weekend in (("Weekday", False), ("Weekend", True))
            if (days := flows.days_of(run, weekend))
        }
        days = controls.pick("On a", kinds, "on", 130) if hours else []
        km = controls.zone_width(run, 45, "km")
        top = st.selectbox("Largest", (50, 150, 500, 2000), 1, key="top", width=100, **controls.LINKED)
        zones, clicked = layers.zones_of(key, km), st.query_params.get("zone", "").partition("-")
        zone = (
            int(clicked[2])
            if clicked[0] == str(km) and clicked[2].isdecimal() and int(clicked[2]) < len(zones)
            else None
        )
        if zone is not None:
            st.button("Show all zones", on_click=controls.forget, args=["zone"])

    def choose(picked: int | None) -> None:
        controls.forget("zone")
        if picked not in (None, zone):
            st.query_params.zone = f"{km}-{picked}"

    table = flows.in_window(zones, days, int(hours[0] * 2), int(hours[1] * 2)) if hours else flows.commuting(zones)
    shown, covered = scenes.shown_flows(table, top, zone)
    things = "trips" if hours else "commuters"
    status = "synthetic" if hours else run.inputs["od"].standing
    maps.show(scenes.flow_map(key, zones, table, shown, zone, f"{things.capitalize()} ({status})"), choose)
    if run.od.empty and not hours:
        st.caption("Nobody in this run has a workplace.")
        return
    within = table.volume[table.origin == table.destination].sum() / max(table.volume.sum(), 1e-9)
    where = "between zones" if zone is None else f"to and from {plain(zones.names[zone])}"
    st.caption(
        f"These {len(shown):,} flows carry {covered:.0%} of the {things} {where}. Of all {rough(table.volume.sum())} "
        f"{things}, {within:.0%} stay within one zone. Click a circle for its inflows and outflows."
    )
