"""Fit the model to a visitor's own traces."""

import pandas as pd
import streamlit as st

from worldmove_core.environment import PAGES
from worldmove_core.places.search import MAX_QUERY, choose
from worldmove_core.portal import state, uploads
from worldmove_core.portal.jobs.queue import QUEUE
from worldmove_core.portal.jobs.tuning import Tuning, outcome_of
from worldmove_core.portal.widgets import private, waiting
from worldmove_core.portal.widgets.text import plain

st.title("Fine-tune on your own data")
st.markdown(
    "Upload GPS points, stays, check-ins or a trip diary of 50 people or more. It needs a person, a position and "
    "a time in each row, under the names that scikit-mobility or trackintel use, or under your own. A gap in a trace "
    "counts as unknown. A fifth of the people are held out, to score the model before and after."
)
if traces := private.ask("Traces", lambda: state.keep(tuned="", tuning="")):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("City", max_chars=MAX_QUERY, placeholder="That of the records", width=280).strip()
        whole_week = st.toggle("Days with no date cover all seven")
        request = Tuning(traces, choose(name)[0].id if name else None, whole_week)
        if st.button("Fine-tune", type="primary"):
            state.keep(tuning=QUEUE.submit(request, waiting.admit).id, tuned="")
if job := state.current().tuning:
    state.keep(tuned=waiting.result_of(job, lambda: state.keep(tuning="")))

if token := state.current().tuned:
    outcome = outcome_of(token)
    link = outcome.link
    place = outcome.place
    st.subheader(plain(place))
    st.markdown(plain(outcome.account))
    with st.container(horizontal=True):
        if st.button(f"Generate {plain(place)} with this model", type="primary"):
            st.switch_page(PAGES / "city.py", query_params=link)
        st.download_button(
            "Download the model",
            uploads.path_of(link.get("model", "")).read_bytes,
            "fine-tuned.safetensors",
            on_click="ignore",
        )
    left, right = st.columns(2)
    left.dataframe(pd.DataFrame(outcome.scores).round(3).rename_axis("On the people held out"), height="content")
    right.dataframe(pd.Series(outcome.report, name="Count").rename_axis("The file"))
