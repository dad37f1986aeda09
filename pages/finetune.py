"""Fit the model to a visitor's own traces."""

import pandas as pd
import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.places.search import MAX_QUERY, choose
from worldmove_core.portal import uploads
from worldmove_core.portal.widgets import private, waiting
from worldmove_core.portal.widgets.text import plain

st.title("Fine-tune on your own data")
st.markdown(
    "Upload GPS points, stays, check-ins or a trip diary of 50 people or more. It needs a person, a position and "
    "a time in each row, under the names that scikit-mobility or trackintel use, or under your own. A gap in a trace "
    "counts as unknown. A fifth of the people are held out, to score the model before and after."
)
if traces := private.ask("Traces"):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("City", max_chars=MAX_QUERY, placeholder="That of the records", width=280).strip()
        whole_week = st.toggle("Days with no date cover all seven")
        order = private.Tuning(traces, str(choose(name)[0].id) if name else "", whole_week)
        if st.button("Fine-tune", type="primary"):
            st.session_state.tuning = order
if "tuning" in st.session_state:
    st.session_state.tuned = waiting.private_result_of("tuning")

if "tuned" in st.session_state:
    link, place, account, report, scores = st.session_state.tuned
    st.subheader(plain(place))
    st.markdown(plain(account))
    with st.container(horizontal=True):
        if st.button(f"Generate {plain(place)} with this model", type="primary"):
            st.switch_page(PAGES / "city.py", query_params=link)
        st.download_button(
            "Download the model", uploads.path_of(link["model"]).read_bytes, "fine-tuned.safetensors", on_click="ignore"
        )
    left, right = st.columns(2)
    left.dataframe(scores.round(3).rename_axis("On the people held out"), height="content")
    right.dataframe(pd.Series(report, name="Count").rename_axis("The file"))
