"""The run that a city's page shows: the one that was asked for, under any scenario in the address."""

from typing import NamedTuple

import streamlit as st

from worldmove_core.portal import state
from worldmove_core.portal.jobs.queue import Work
from worldmove_core.portal.jobs.scenario_requests import ScenarioRequest
from worldmove_core.portal.widgets import waiting


class Opened(NamedTuple):
    """Keys of the cache, which are the same if there is no scenario."""

    request: Work
    base: str
    key: str
    is_current: bool  # and not the run from before a change


def scenario_of(base: str) -> ScenarioRequest:
    """The changes in the address."""
    return ScenarioRequest(base, *(getattr(state.current(), name) for name in state.CHANGES))


def open_run(request: Work, place: object) -> Opened:
    """Wait for a request's run and its scenario, as far as there is nothing to show meanwhile."""
    base, is_current = waiting.run_key(request, place)
    key = base
    with st.container():
        if any(getattr(state.current(), name) for name in state.CHANGES):
            key, is_made = waiting.run_key(scenario_of(base), base, "scenario", otherwise=base)
            is_current &= is_made
        else:
            waiting.forget("scenario")
    st.session_state.opened = Opened(request, base, key, is_current)
    return st.session_state.opened


def current() -> Opened:
    """What `open_run` has given on this page."""
    return st.session_state.opened
