"""The controls that make up a request."""

from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.errors import InputError
from worldmove_core.model.day import MODES
from worldmove_core.portal import uploads
from worldmove_core.portal.addresses import is_hosted
from worldmove_core.portal.jobs import run_requests
from worldmove_core.portal.widgets import controls
from worldmove_core.portal.widgets.controls import LINKED, SHAPES, TABLES
from worldmove_core.profile.inputs import MAX_RESIDENTS
from worldmove_core.run.settings import Settings

POPULATION = {
    "Bundled estimate": "",
    "WorldPop, 1 km": "worldpop",
    "WorldPop, 100 m": "worldpop-100m",
    "GHS-POP": "ghs",
    "My file": None,
}
POIS = {"Default": "", "OpenStreetMap": "osm", "None": "none", "My file": None}
_COUNTS = ("tif", "tiff", *TABLES, *SHAPES)
_choose = partial(controls.choose, width=300, in_bar=False)


def _settings() -> dict[str, Any]:
    left, right = st.columns(2)
    people = left.number_input(
        "People",
        1,
        run_requests.MAX_PEOPLE,
        None,
        1000,
        placeholder=f"{run_requests.DEFAULT_PEOPLE:,}",
        key="people",
        **LINKED,
    )
    days = right.number_input("Days", 1, run_requests.MAX_DAYS, 7, key="days", **LINKED)
    seed = left.number_input("Seed", 0, 2**31, 0, key="seed", **LINKED)
    with right:
        grid = _choose("Grid", {"1 km squares": "square", "H3 hexagons": "h3"}, "grid", width=190)
    shares = [
        column.number_input(
            f"{label} on a weekday, %", 0, 100, None, 5, placeholder="As in the region", key=name, **LINKED
        )
        for column, label, name in ((left, "Stay home", "stay_home"), (right, "Commute", "commute"))
    ]
    known: dict[str, Any] = {"value": None, "placeholder": "Estimated", **LINKED}
    residents = left.number_input("Residents", 1, MAX_RESIDENTS, step=10_000, key="residents", **known)
    km = right.number_input("Mean commute, straight km", 0.1, 200.0, step=0.5, format="%g", key="commute_km", **known)
    trips = left.number_input("Trips a resident on a weekday", 0.1, 20.0, step=0.1, format="%g", key="trips", **known)
    with st.expander("Mode shares, % of trips"), st.container(horizontal=True):
        modes = {
            mode: st.number_input(mode.capitalize(), 0, 100, None, 5, placeholder="Auto", key=mode, width=140, **LINKED)
            for mode in MODES
        }
    model = controls.upload("A fine-tuned model", "model", ["safetensors"])
    if sum(share or 0 for share in shares) > 100:
        raise InputError(f"Under Settings, {shares[0]}% staying home and {shares[1]}% commuting add up to over 100%.")
    stay_home, commute = (None if share is None else share / 100 for share in shares)
    mode_shares = {mode: share / 100 for mode, share in modes.items() if share is not None}
    settings = Settings(people, days, seed, stay_home, commute, mode_shares, km, trips)
    return {"grid": grid, "model": model, "residents": residents, "settings": settings}


def _names_zones(token: str) -> bool:
    file = uploads.file_of(token, "od")
    seen = controls.look(file)
    return file.ending == ".npy" or (bool(seen.headers) and "origin_lon" not in seen.guesses)


def _inputs(of_city: bool) -> dict[str, Any]:
    outline = (
        _choose("Boundary", {"Urban outline": "urban", "Who's On First": "wof"}, "boundary") if of_city else "urban"
    )
    surroundings = st.toggle("Include the surroundings, whose people come in", True, key="surroundings", **LINKED)
    if (population := _choose("Population", POPULATION, "population")) is None:
        population = controls.upload(
            "A GeoTIFF, or zones with a population column", "population_file", _COUNTS, "population"
        )
    if (pois := _choose("Points of interest", POIS, "pois")) is None:
        pois = controls.upload(
            "An .osm.pbf, Overture places, or points with a category", "pois_file", ["pbf", *TABLES, *SHAPES], "pois"
        )
    jobs = controls.upload("Jobs", "jobs", _COUNTS, "jobs", "A GeoTIFF, or zones or points with a jobs column.")
    od = controls.upload(
        "Commuting flows",
        "od",
        [*TABLES, "npy", "zip"],
        "od",
        "Origin, destination and count; or WorldOD's matrix.",
    )
    zones = controls.upload("The zones of these flows", "zones", [*TABLES, *SHAPES], "zones") if od else ""
    return {
        "boundary": outline,
        "surroundings": surroundings,
        "population": population,
        "pois": pois,
        "jobs": jobs,
        "od": od,
        "zones": zones,
    }


def request_for(city: str, area: str, notices: DeltaGenerator) -> run_requests.RunRequest:
    """Two buttons that open the settings and the inputs, and the request that they describe."""
    settings = st.popover("Settings", icon=":material/tune:")
    inputs = st.popover("Inputs", icon=":material/layers:")
    with inputs:
        chosen = _inputs(not area)
    with settings:
        chosen |= _settings()
    if chosen["od"] and not chosen["zones"] and _names_zones(chosen["od"]):
        notices.info("Your flows name zones, and are used once you upload those too, under Inputs.")
        chosen["od"] = ""
    return run_requests.RunRequest(city, area, hosted=is_hosted(st.context.headers), **chosen)
