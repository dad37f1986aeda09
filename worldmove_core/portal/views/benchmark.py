"""The benchmark's results."""

import json

import pandas as pd
import streamlit as st

from worldmove_core.environment import ASSETS

TITLES = {
    "zero-shot": "Each city left out of training. Lower is better, but for CPC.",
    "baselines": "Means over those cities, with something else in the diffusion model's place, and beside Ditras.",
    "weeks": "How days repeat, against seven-day diaries that were not fitted.",
    "commuting": "Against observed flows, each city left out. CPC and overlap are best at 1, and top jobs at 0.2.",
    "fine-tuned": "Fine-tuned on half of a city's people, or on 500, and scored on the other half.",
    "privacy": "Success of attacks that try to tell who was trained on. Chance is 0.5.",
}


def show() -> None:
    """A table for each benchmark."""
    tables = json.loads((ASSETS / "benchmarks.json").read_text())
    for name, title in TITLES.items():
        st.markdown(f"**{name.capitalize()}.** {title}")
        st.dataframe(pd.DataFrame(tables.get(name, [])), hide_index=True, placeholder="no figure")
