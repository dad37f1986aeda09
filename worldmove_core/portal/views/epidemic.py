"""The view of an epidemic."""

from functools import lru_cache

import streamlit as st

from worldmove_core.analysis.epidemic import epidemic
from worldmove_core.analysis.findings import Findings
from worldmove_core.analysis.seir import Disease
from worldmove_core.portal import state
from worldmove_core.portal.routes import flow_maps, layers
from worldmove_core.portal.widgets import charts, controls, maps, opened, reports, scenes
from worldmove_core.portal.widgets.text import rough

_INPUTS = {
    "r0": ("R0", 0.1),
    "latent_days": ("Days latent", 1.0),
    "infectious_days": ("Days infectious", 1.0),
    "first_cases": ("First cases", 10.0),
    "home_share": ("Share of spread at home", 0.1),
    "trips_cut": ("Share of trips cut", 0.1),
}


@lru_cache(maxsize=8)
def _outbreak(key: str, base: str, zones: str, start: tuple[float, float] | None, disease: Disease) -> Findings:
    other = None if base == key else layers.open_run(base)
    return epidemic(layers.open_run(key), start, disease, zones=flow_maps.analysed_places(base, zones), base=other)


def _figures(findings: Findings, names: dict[str, str]) -> None:
    ages = findings.tables["ages"]
    table = (100 * ages.infected / ages.people).map("{:.1f}%".format).where(ages.people > 0, "n/a")
    table = table.set_axis(ages.set_index(["age", "scenario"]).index).unstack(sort=False)
    table = table.rename(index=lambda age: f"Infected, aged {age.lower()}").drop("Infected, aged all", errors="ignore")
    for row, form in (
        ("Per cent infected", "{:.1f}%".format),
        ("Infectious at the peak", rough),
        ("Day of the peak", rough),
    ):
        table.loc[row] = [form(findings.summary[f"{row}, {name}"]) for name in table]
    table = table.iloc[[-3, -2, -1, *range(len(table) - 3)]].rename(columns=names).rename_axis(index="", columns=None)
    reports.table("The expected outbreak", table.reset_index())


def show(key: str) -> None:
    """The disease, its spread on the map, and its curves."""
    base = opened.current().base
    names = {"as usual": "As usual"} if base == key else {"as usual": "Scenario", "base": "Base"}
    names["trips cut"] = "Trips cut"
    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom", key="row-of-inputs"):
        inputs = controls.numbers(Disease(), _INPUTS, 145)
        shown = controls.choose("Map", {label: name for name, label in names.items()}, "scenario", 125, in_bar=False)
        zones = controls.my_zones()
    regions = flow_maps.analysed_places(base, zones)
    terms = key, base, zones, state.current().start_at
    # The ensemble takes most of the time, so the map and the figures do not wait for it.
    findings = _outbreak(*terms, Disease(**inputs, ensemble=0))
    places, spread = findings.tables["zones"], findings.tables["spread"]
    infectious = spread.infectious[spread.scenario == shown].to_numpy().reshape(-1, len(regions))
    left, right = st.columns([3, 2])
    with left:
        scene = scenes.outbreak(key, regions, infectious, places.population.to_numpy(), names[shown].lower())
        maps.show(
            scene | {"marked": places.index[places.origin].tolist(), "pickable": True, "below": 36},
            lambda zone: state.keep(start="{:.4f},{:.4f}".format(*regions.lonlat[zone])),
        )
        st.caption("Click a district to start the outbreak there, then press Play.")
    with right:
        _figures(findings, names)
        findings = _outbreak(*terms, Disease(**inputs))
        curves = findings.tables["curves"].filter(regex="^(day|scenario|infectious(_.*)?)$")
        curves = curves.assign(scenario=curves.scenario.map(names))
        charts.banded(curves, "People infectious, with 90% of stochastic outbreaks", "day", "infectious", "scenario")
    reports.footer(findings, "epidemic")
