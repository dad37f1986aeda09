"""A visitor's choices. They live in the page's address, so a reload or a link restores them.

A control with a plain value binds itself to the address. What no control holds is here, by id, by place or as the
token of an upload. The maps keep their camera, clock and chosen district there themselves. Traces are never here.
"""

from dataclasses import dataclass, fields

import streamlit as st

_OF_THE_VISITOR = ("visitor", "runs", "jobs_of", "traces", "previews", "remembered")
CHANGES = ("wfh", "schools", "closed", "new_homes", "new_jobs")  # the fields of an address that make a scenario


@dataclass(frozen=True)
class Address:
    """An empty value is no choice."""

    city: str = ""  # an id, or a name in a link that was typed
    area: str = ""  # a drawing or a boundary
    file: str = ""  # a city from WorldMove's site
    boundary_file: str = ""  # on the drawing page, until it has been found sound
    edited: str = ""  # the outline or upload of which the drawing is an edit
    population_file: str = ""
    pois_file: str = ""
    jobs: str = ""
    od: str = ""
    zones: str = ""
    model: str = ""
    layer: str = ""
    my_zones: str = ""  # of the flows, the exposure and the downloads alike
    fleet: str = ""
    wfh: str = ""  # per cent of workdays at home
    schools: str = ""  # "closed"
    closed: str = ""  # a zone
    new_homes: str = ""  # lon,lat,count;lon,lat,count
    new_jobs: str = ""
    start: str = ""  # of an outbreak, as lon,lat
    cancelled: str = ""  # a digest of the request
    tuning: str = ""  # the id of a job
    tuned: str = ""  # its outcome

    @property
    def start_at(self) -> tuple[float, float] | None:
        """The start as numbers."""
        try:
            lon, lat = map(float, self.start.split(","))
        except ValueError:
            return None
        return lon, lat


def current() -> Address:
    """The visitor's choices."""
    return Address(**{field.name: st.query_params.get(field.name, "") for field in fields(Address)})


def turn_to(page: str) -> None:
    """Forget the controls of another page, so that one city's settings never stick to the next."""
    if st.session_state.get("page", page) != page:
        for name in set(st.session_state) - set(_OF_THE_VISITOR):
            del st.session_state[name]
    st.session_state.page = page


def keep(**choices: str) -> None:
    """Change some of them."""
    for name, value in choices.items():
        if value == getattr(current(), name):
            continue
        if value:
            st.query_params[name] = value
        else:
            del st.query_params[name]
