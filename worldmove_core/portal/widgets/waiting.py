"""Wait on a page for a background job, with progress and a button to cancel."""

import hashlib
import secrets
from collections.abc import Callable

import streamlit as st

from worldmove_core.errors import InputError
from worldmove_core.portal import state
from worldmove_core.portal.jobs import rate_limits
from worldmove_core.portal.jobs.queue import QUEUE, Job, Work
from worldmove_core.portal.widgets.text import plain
from worldmove_core.run import cache

_UNNOTICED_SECONDS = 0.25
_BRIEF_SECONDS = 1.5  # for which a page waits before it goes on with the run that it has
_HIDDEN_TAB_SECONDS = 90  # a browser wakes a tab that is out of sight only once a minute


def admit() -> None:
    """Count new work against the visitor's rate of runs, which the API shares."""
    rate_limits.RUNS.spend(st.context.ip_address or "127.0.0.1")


def _visitor() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(8))


def _cancel(job: Job, on_cancel: Callable[[], None]) -> None:
    job.leave(_visitor())
    on_cancel()


def wait_for(job: Job, on_cancel: Callable[[], None]) -> None:
    """Hold the page until a job ends."""
    job.watch(_visitor())
    if not job.ended.wait(_UNNOTICED_SECONDS):
        with (slot := st.empty()).container():
            bar = st.progress(0.0)
            st.button("Cancel", f"cancel-{job.id}", on_click=_cancel, args=[job, on_cancel])
        while not job.ended.wait(0.1):
            job.watch(_visitor())
            bar.progress(job.share, plain(job.stage))
        slot.empty()


@st.fragment(run_every=0.5)
def _in_background(job: Job, on_cancel: Callable[[], None]) -> None:
    job.watch(_visitor(), _HIDDEN_TAB_SECONDS)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(job.share, f"{plain(job.stage)}. Until then, this is the run before your change.")
        if is_cancelled := st.button("Cancel", f"stop-{job.id}"):
            _cancel(job, on_cancel)
    if is_cancelled or job.ended.is_set():
        st.rerun()


def forget(role: str) -> None:
    """Leave any job for a role's run, and forget its last one."""
    st.session_state.setdefault("last_runs", {}).pop(role, None)
    if job := st.session_state.setdefault("jobs_of", {}).pop(role, None):
        job[1].leave(_visitor())


def _key_of(request: Work, role: str, has_earlier: bool) -> str | None:
    """The key of a request's run; or None, with the reason on the page."""
    session = st.session_state
    digest = hashlib.sha256(repr(request).encode()).hexdigest()[:12]
    known = session.setdefault("runs", {})
    failed = session.setdefault("failures", {})
    jobs = session.setdefault("jobs_of", {})
    if role in jobs and jobs[role][0] != request:
        jobs.pop(role)[1].leave(_visitor())  # a visitor who has changed their mind leaves no job behind
    if request in known and cache.touch(known[request]):
        return known[request]
    if state.current().cancelled == digest:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info("Cancelled." + " This is the run before your change." * has_earlier)
            st.button("Start again", f"again-{role}", type="primary", on_click=state.keep, kwargs={"cancelled": ""})
        return None
    if request not in failed:
        if role not in jobs or jobs[role][1].cancelled:
            jobs[role] = request, QUEUE.submit(request, admit)
        (job := jobs[role][1]).watch(_visitor())
        if has_earlier and not job.ended.wait(_BRIEF_SECONDS):
            _in_background(job, lambda: state.keep(cancelled=digest))
            return None
        wait_for(job, lambda: state.keep(cancelled=digest))
        del jobs[role]
        if not job.error:
            known[request] = job.result
            return job.result
        failed[request] = job.error
    with st.container(horizontal=True, vertical_alignment="center"):
        st.error(plain(failed[request]) + " This is the run before your change." * has_earlier)
        st.button("Try again", f"retry-{role}", on_click=failed.clear)
    return None


def run_key(request: Work, place: object, role: str = "base", otherwise: str = "") -> tuple[str, bool]:
    """The key of a request's run, and True; or, until there is one, False with that of the place's last run.

    A page may hold runs in several roles. With no last run, nor one to show `otherwise`, the page waits.
    """
    last_runs = st.session_state.setdefault("last_runs", {})
    last_place, last = last_runs.get(role, (None, ""))
    last = last if last_place == place and cache.touch(last) else otherwise
    with st.container():  # always there, so that the map below keeps its place and is not made anew
        key = _key_of(request, role, bool(last))
    if not (key or last):
        st.stop()
    last_runs[role] = place, key or last
    return key or last, key is not None


def result_of(job_id: str, on_end: Callable[[], None]) -> str:
    """The result of a job that is known by its id. `on_end` is called however it ends."""
    if job := QUEUE.find(job_id):
        wait_for(job, on_end)
    on_end()
    if job is None or job.error:
        raise InputError((job and job.error) or "That job is no longer on the server. Start it again.")
    return job.result
