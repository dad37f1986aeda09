"""The choice of an analysis, and the views of exposure, emissions and prediction."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.analysis.emissions import Traffic, emissions
from worldmove_core.analysis.exposure import exposure
from worldmove_core.analysis.findings import Findings
from worldmove_core.analysis.prediction import TOP, prediction
from worldmove_core.analysis.zones import size_for
from worldmove_core.portal import uploads
from worldmove_core.portal.addresses import is_hosted
from worldmove_core.portal.routes import flow_maps, layers
from worldmove_core.portal.views import epidemic
from worldmove_core.portal.widgets import charts, controls, fleets, maps, private, reports, scenes
from worldmove_core.portal.widgets.controls import LINKED, SHAPES
from worldmove_core.run.folder import Run
from worldmove_core.sources import overpass


def _frame(findings: Findings, name: str) -> list[Any]:
    """The figures, assumptions and download around two columns, which are for the map and the chart."""
    with st.container(horizontal=True, wrap=False, key="row-of-figures"):
        for label, value in findings.summary.items():
            st.metric(label, "n/a" if np.isnan(value) else f"{float(f'{value:.3g}'):,.10g}")
    columns = st.columns([3, 2])
    reports.footer(findings, name)
    return columns


def _by_zone(key: str, km: int, rows: NDArray, values: pd.Series) -> NDArray:
    return values.groupby(rows).mean().reindex(range(len(layers.zones_of(key, km)))).to_numpy()[None]


def _exposure(key: str, run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        token = controls.upload(
            "A GeoTIFF, polygons, or an .osm.pbf for green space", "layer", ["tif", "tiff", "pbf", *SHAPES], "exposure"
        )
        allowed = not (is_hosted(st.context.headers) and overpass.is_public())
        live = not token and allowed and st.toggle("Green space from OpenStreetMap", key="green", **LINKED)
        if not (token or live):
            return
        shown = controls.choose(
            "Map",
            {"Along the week": "along_week", "At home": "at_home", "Week minus home": "gap"},
            "shown",
            in_bar=False,
        )
        zones = controls.my_zones()
    with st.spinner("Reading the layer…"):
        layer = uploads.file_of(token, "exposure") if token else "osm"
        findings = exposure(run, layer, zones=uploads.file_of(zones, "zones") if zones else None)
    left, right = _frame(findings, "exposure")
    people = findings.tables["people"].eval("gap = along_week - at_home")
    km = size_for(run, run.info["people"] / 15)
    own = flow_maps.places_of(key, zones, 0).regions if zones else None
    with left:
        if own:
            values = findings.tables["homes"].eval("gap = along_week - at_home").set_index("zone")[shown]
            scene = scenes.painted(key, 0, values.reindex(own.ids).to_numpy()[None], "Exposure, by home", own)
        else:
            by_zone = _by_zone(key, km, layers.zones_of(key, km).of_cell[people.home], people[shown])
            scene = scenes.painted(key, km, by_zone, "Exposure, by home")
        maps.show(scene | {"short": True})
    with right:
        table = findings.tables["quantiles"].rename(columns=lambda name: name.replace("_", " ")).melt("quantile")
        x = charts.share("quantile", "Residents, from least to most exposed")
        y = charts.number("value", "Exposure")
        charts.draw(table, "Exposure across residents", "line", 300, x=x, y=y, color=charts.series("variable"))
    if zones:
        st.dataframe(findings.tables["homes"], hide_index=True)


def _emissions(key: str, run: Run) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom", key="row-of-inputs"):
        labels = {
            "bus_share": ("Share of transit by road", 0.05),
            "detour": ("Detour", 0.1),
            "free_speed": ("Free speed, km/h", 5.0),
        }
        traffic = Traffic(
            **controls.numbers(
                Traffic(), labels | {"peak_load": ("Peak load", 0.1), "peak_cut": ("Share cut at peaks", 0.1)}
            )
        )
        with st.popover("Fleet"):
            fleet = fleets.edit()
    findings = emissions(run, traffic, fleet)
    left, right = _frame(findings, "emissions")
    zones = layers.zones_of(key, size_for(run, 900))
    table = findings.tables["half_hours"].eval("hour = slot / 2")
    with left:
        tonnes = zones.total(findings.tables["cells"].co2_tonnes) / zones.area_km2
        maps.show(scenes.painted(key, zones.km, tonnes[None], "Tonnes of CO₂ a km² (estimated)") | {"short": True})
    with right:
        y = charts.number("co2_tonnes", "Tonnes of CO₂", aggregate="sum")
        charts.draw(
            table[table.scenario == "as usual"],
            "Each half hour, by vehicle",
            "area",
            150,
            x=charts.HOUR,
            y=y,
            color=charts.series("vehicle"),
        )
        charts.draw(
            table, "With fewer vehicles at the peaks", "line", 110, x=charts.HOUR, y=y, color=charts.series("scenario")
        )


def _prediction(key: str, run: Run) -> None:
    if not (traces := private.ask("Real traces of this area")):
        return
    weight = st.number_input("Weight of a synthetic trip", 0.0, 10.0, 0.1, 0.05, key="weight", width=200, **LINKED)
    km = size_for(run, 400)

    def work() -> Findings:
        with traces.opened() as file:
            return prediction(run, file, weight, km)

    findings = private.remembered("predict", (key, traces, weight), work)
    left, right = _frame(findings, "prediction")
    gains = findings.tables["zones"]
    with left:
        scene = scenes.painted(
            key, km, _by_zone(key, km, gains.zone.to_numpy(), 100 * gains.gain), f"Top-{TOP} gain, points"
        )
        maps.show(scene | {"breaks": [-15, -8, -2, 2, 8, 15], "colours": scenes.DIVERGING, "short": True})
    with right:
        for column, title in (("top_1", "First guess right"), (f"top_{TOP}", f"Right within {TOP} guesses")):
            x = charts.share("real_share", "Real people trained on")
            y = charts.share(column, "Accuracy") | {"scale": {"zero": False}}
            charts.draw(
                findings.tables["accuracy"],
                title,
                {"type": "line", "point": True},
                130,
                x=x,
                y=y,
                color=charts.series("training"),
            )


def show(key: str, bar: DeltaGenerator) -> None:
    """One of the four analyses."""
    views = {
        "Epidemic": lambda key, _: epidemic.show(key),
        "Exposure": _exposure,
        "Emissions": _emissions,
        "Prediction": _prediction,
    }
    with bar:
        view = views[controls.tabs("Analysis", list(views), "analysis")]
    view(key, layers.open_run(key))
