"""The portal: `streamlit run app.py`, or `worldmove serve`."""

import streamlit as st

from worldmove_core.portal import server

app = st.App(server.navigate, routes=server.routes(), lifespan=server.lifespan, on_script_error=server.apologise)
