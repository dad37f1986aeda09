"""Wait on a page for a background job, with progress and a button to cancel."""

import secrets
from typing import Any

import streamlit as st

from worldmove_core.errors import InputError
from worldmove_core.portal.jobs import rate_limits
from worldmove_core.portal.jobs.queue import QUEUE, Work
from worldmove_core.portal.widgets.text import plain
from worldmove_core.run import cache

_UNNOTICED_SECONDS = 0.25


def admit() -> None:
    """Count new work against the visitor's rate of runs, which the API shares."""
    rate_limits.RUNS.spend(st.context.ip_address or "127.0.0.1")


def result_of(order: Work) -> Any:
    """The order's result. The page stops here if the visitor has cancelled it."""
    visitor = st.session_state.setdefault("visitor", secrets.token_hex(8))
    if st.session_state.get("cancelled") == hash(order):
        st.info("Cancelled.")
        st.button("Start again", type="primary", on_click=st.session_state.pop, args=["cancelled"])
        st.stop()
    job, slot = QUEUE.submit(order, admit), st.empty()
    job.watch(visitor)
    # A visitor who has changed their mind leaves no job behind to fill the queue.
    if (earlier := st.session_state.get("job")) and earlier is not job:
        earlier.leave(visitor)
    st.session_state.job = job

    def cancel() -> None:
        st.session_state.cancelled = hash(order)
        job.leave(visitor)

    if not job.ended.wait(_UNNOTICED_SECONDS):
        with slot.container():
            bar = st.progress(0.0)
            st.button("Cancel", on_click=cancel)
        while not job.ended.wait(0.1):
            job.watch(visitor)
            bar.progress(job.share, plain(job.stage))
        slot.empty()
    if job.error:
        raise InputError(job.error)
    return job.result


def private_result_of(name: str) -> Any:
    """The result of the order under a name in the session, which is then forgotten there and in the queue."""
    order = st.session_state[name]
    try:
        return result_of(order)
    finally:
        if (job := st.session_state.get("job")) and job.ended.is_set() and not job.cancelled:
            QUEUE.forget(st.session_state.pop(name))


def run_key(order: Work) -> str:
    """The key of an order's run. A visitor keeps the run that they were given, even if a service failed for it."""
    known = st.session_state.setdefault("runs", {})
    if order in known and cache.touch(known[order]):
        st.empty()  # keeps what follows in the same place on the page, so that the map is not made anew
    else:
        known[order] = result_of(order)
    return known[order]
