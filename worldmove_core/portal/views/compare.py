"""The view of a run against another city, its own defaults, or another seed."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.places.search import MAX_QUERY, choose
from worldmove_core.portal.jobs.run_requests import RunRequest
from worldmove_core.portal.routes import layers
from worldmove_core.portal.widgets import comparisons, controls, opened, waiting
from worldmove_core.run.settings import Settings


def _others(request: object) -> dict[str, RunRequest]:
    """The other runs of the same area that a request suggests."""
    if not isinstance(request, RunRequest):
        return {}
    settings = request.settings
    size = Settings(settings.people, settings.days, settings.seed)
    defaults = RunRequest(
        request.city, request.area, request.grid, request.boundary, settings=size, hosted=request.hosted
    )
    others = {
        "The defaults": defaults,
        "Another seed": replace(request, settings=replace(settings, seed=settings.seed + 1)),
    }
    return {name: other for name, other in others.items() if other != request}


def show(key: str, bar: DeltaGenerator) -> None:
    """A choice of the other run, and the comparison."""
    others = _others(opened.current().request)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        against = controls.choose(
            "Compare with", {name: name for name in ("Another city", *others)}, "against", in_bar=False
        )
        if against not in others:
            hint = "Name, then Enter"
            name = st.text_input(
                "City", max_chars=MAX_QUERY, placeholder=hint, key="other_city", width=300, **controls.LINKED
            )
    if against in others:
        with bar:
            options = comparisons.options()
        other, _ = waiting.run_key(others[against], others[against], "other")
        comparisons.show((other, key), (against, "This run"), *options)
    elif name.strip():
        city = choose(name)[0]
        other, _ = waiting.run_key(RunRequest(str(city.id)), city, "other")
        own = layers.open_run(key).name + ", this run" * (layers.open_run(key).name == city.name)
        comparisons.show((key, other), (own, city.label))
