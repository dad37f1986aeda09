"""The line above a city's map: its figures, and one note on where they come from."""

from functools import lru_cache

import numpy as np
import streamlit as st

from worldmove_core.environment import is_offline
from worldmove_core.portal import state
from worldmove_core.portal.addresses import is_hosted
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets.text import INPUT_NAMES, badge, counted, plain, rough
from worldmove_core.profile.cells import mean_commute
from worldmove_core.run.folder import Run
from worldmove_core.sources import overpass


@lru_cache(maxsize=32)
def _figures(key: str) -> str:
    run = layers.open_run(key)
    inside = run.cells.inside.to_numpy()
    figures = [f"**{rough(run.info['population'])}** residents", f"**{rough(run.cells.jobs[inside].sum())}** jobs"]
    if not np.isnan(km := mean_commute(run.cells, run.od)):
        figures.append(f"mean commute **{km:.1f}\u00a0km**")
    return " · ".join(figures)


def _note(run: Run) -> None:
    info = run.info
    statuses = {label.status for label in run.inputs.values()}
    summary = " and ".join(status for status in ("measured", "supplied", "estimated") if status in statuses)
    with st.popover(f"Data: {summary}", type="tertiary", icon=":material/info:"):
        outsiders = info["people"] - info["residents"]
        st.markdown(
            f"{counted(info['people'], 'synthetic person', 'synthetic people')}"
            + f", of whom {outsiders:,} from outside the boundary," * bool(outsiders)
            + f" for {counted(info['days'], 'day')}, in {counted(info['cells'], 'cell')}. Nobody here is real. "
            "Commutes are straight lines between cells."
        )
        for name, label in run.inputs.items():
            st.markdown(f"{badge(name, label)} :small[{plain(f'{label.source}. {label.note}')}]")


def _offers(run: Run) -> None:
    """One click for each measured input that a service has, and the run lacks."""
    offers = {"population": ("Use WorldPop", "WorldPop, 1 km"), "pois": ("Add OpenStreetMap's POIs", "OpenStreetMap")}
    if is_hosted(st.context.headers) and overpass.is_public():
        del offers["pois"]
    for name, (label, option) in offers.items():
        if run.inputs[name].status in ("estimated", "absent") and st.session_state.get(name) != option:
            change = {name: option}
            st.button(label, type="tertiary", icon=":material/add:", on_click=st.session_state.update, args=[change])


def show(key: str, has_inputs: bool) -> None:
    """The line, and below it what was read from any file, and any real warning."""
    run = layers.open_run(key)
    with st.container(horizontal=True, vertical_alignment="center", key="figures"):
        st.markdown(_figures(key), width="content")
        _note(run)
        if has_inputs and not is_offline():
            _offers(run)
    with st.container(gap=None):
        if any(getattr(state.current(), name) for name in state.CHANGES):
            with st.container(horizontal=True, vertical_alignment="center", key="scenario-note"):
                made = run.inputs.get("scenario")
                st.markdown(f":blue-badge[Scenario] {plain(made.source) if made else 'Not made.'}", width="content")
                undone = dict.fromkeys(state.CHANGES, "")
                st.button(
                    "Back to the base", type="tertiary", icon=":material/undo:", on_click=state.keep, kwargs=undone
                )
        for name, label in run.inputs.items():
            if (name, label.status) == ("population", "estimated") and label.note:
                st.warning(plain(label.note), icon=":material/warning:")
            elif (label.sha256 or name == "population") and (
                label.status == "supplied" or label.standing != label.status
            ):
                st.caption(f"**{INPUT_NAMES[name]}: {label.standing}.** {plain(f'{label.source}. {label.note}')}")
