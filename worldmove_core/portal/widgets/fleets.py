"""The table in which a visitor edits the fleet. The address holds the token of their edits."""

import pandas as pd
import streamlit as st

from worldmove_core.analysis.fleet import FLEET, FUELS, ROAD_MODES, read_fleet
from worldmove_core.portal import state, uploads

_NUMBER = st.column_config.NumberColumn
COLUMNS = {
    "vehicle": st.column_config.TextColumn("Vehicle", default="new", required=True, max_chars=40),
    "mode": st.column_config.SelectboxColumn("Mode", options=ROAD_MODES, default="car", required=True),
    "fuel": st.column_config.SelectboxColumn("Fuel", options=list(FUELS), default="electric", required=True),
    "share": _NUMBER("Share", default=0, min_value=0, required=True),
    "occupancy": _NUMBER("People aboard", default=1.4, min_value=0.1, required=True),
    "size": _NUMBER("Size", default=1, min_value=0, required=True),
}


def edit() -> pd.DataFrame:
    """The fleet as it has been edited."""
    session = st.session_state
    token = state.current().fleet
    # The editor holds changes to the table that it began with, so that table stays for as long as the editor does.
    if not session.get("fleet-editor") or "fleet-start" not in session:
        session["fleet-start"] = read_fleet(uploads.path_of(token)) if token else FLEET
    st.caption(
        "**Share** is of the passenger km by its mode, and each mode's must make 1. **Size** is the fuel that it "
        "burns against a car. An electric vehicle has no tailpipe CO₂. Add a vehicle in the last row."
    )
    fleet = st.data_editor(
        session["fleet-start"],
        width=640,
        hide_index=True,
        column_config=COLUMNS,
        num_rows="dynamic",
        key="fleet-editor",
    )
    fleet = fleet.reset_index(drop=True)
    fleet.attrs.clear()
    if len(fleet) and fleet.notna().all(axis=None):
        state.keep(fleet="" if fleet.equals(FLEET) else uploads.store("fleet.csv", fleet.to_csv(index=False).encode()))
    return fleet
