"""The view of the paper's checks."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st
from scipy.spatial import KDTree

from worldmove_core.analysis import flows, metrics
from worldmove_core.analysis.embeddings import embedding_table
from worldmove_core.analysis.validation import COVERAGE, Validation, validate
from worldmove_core.analysis.zones import size_for
from worldmove_core.portal.routes import layers
from worldmove_core.portal.views import benchmark
from worldmove_core.portal.widgets import charts, controls, maps, private, scenes
from worldmove_core.portal.widgets.text import plain


@lru_cache(maxsize=2)
def _alone(key: str) -> Validation:
    return validate(layers.open_run(key))


@lru_cache(maxsize=8)
def _embedded(key: str) -> pd.DataFrame:
    return embedding_table(layers.open_run(key))


def _distributions(result: Validation) -> None:
    samples = {side: metrics.samples(days) for side, days in result.days.items()}
    columns = st.columns(3) + st.columns(3)
    for column, (name, unit) in zip(columns, metrics.UNITS.items(), strict=False):
        ranks = np.linspace(0, 0.98, 99)
        curves = [
            pd.DataFrame(
                {
                    "value": np.quantile(values, ranks, weights=weights, method="inverted_cdf"),
                    "share": ranks,
                    "side": side,
                }
            )
            for side, (values, weights) in ((side, found[name]) for side, found in samples.items())
            if weights.sum()
        ]
        if curves:
            with column:
                x, y = charts.number("value", unit), charts.share("share", "Share below")
                charts.draw(
                    pd.concat(curves),
                    name.capitalize(),
                    "line",
                    x=x,
                    y=y,
                    color=charts.series("side"),
                    order={"field": "share"},
                )
    columns[-1].markdown("**Exponents of the scaling laws**")
    columns[-1].dataframe(result.laws.round(2))
    table = result.motifs.rename_axis(index="motif", columns="side").stack().rename("share").reset_index().dropna()
    x, offset = (
        {"field": "motif", "sort": None, "title": "A walk from home (H) through places A to E"},
        {"field": "side", "sort": None},
    )
    charts.draw(
        table,
        "Daily motifs",
        "bar",
        220,
        x=x,
        xOffset=offset,
        y=charts.share("share", "Share of days"),
        color=charts.series("side"),
    )


def _flow_maps(key: str, result: Validation) -> None:
    run = layers.open_run(key)
    zones, tree, tables = layers.zones_of(key, size_for(run, 50)), KDTree(run.cells[["x_km", "y_km"]].to_numpy()), {}
    for side, days in result.days.items():
        row, _, *ends = metrics.moves(days)
        origin, destination = (tree.query(np.column_stack([end.real, end.imag]))[1] for end in ends)
        pairs = pd.DataFrame({"origin": origin, "destination": destination})
        tables[side] = flows.between(zones, pairs, 1000 * days.weight[row] / days.weight[row].sum())
    shown = {side: scenes.shown_flows(table, 150, None)[0] for side, table in tables.items()}
    top = max(np.max(table.volume.to_numpy(), initial=1e-9) for table in shown.values())
    for column, side in zip(st.columns(2), tables, strict=True):
        with column:
            scene = scenes.flow_map(
                key, zones, tables[side], shown[side], None, f"{side.capitalize()} trips per thousand"
            )
            maps.show(scene | {"top": top, "short": True}, key=f"map-{side}")


def _embeddings(key: str) -> None:
    table, zones = _embedded(key), layers.zones_of(key, 1)
    left, right = st.columns([2, 3])
    clusters = sorted(table.cluster.unique().tolist())
    colour = {
        "field": "cluster",
        "type": "nominal",
        "scale": {"domain": clusters, "range": charts.SERIES},
        "legend": None,
    }
    spec = {
        "title": "t-SNE of the embeddings",
        "height": 440,
        "mark": {"type": "circle", "size": 40},
        "params": [{"name": "brush", "select": "interval"}],
        "encoding": {
            "x": charts.number("x", None, axis=None),
            "y": charts.number("y", None, axis=None),
            "color": colour,
        },
    }
    brush = left.vega_lite_chart(table.dropna(), spec, on_select="rerun", key="tsne").selection.get("brush")
    marked = table[table.x.between(*sorted(brush["x"])) & table.y.between(*sorted(brush["y"]))].cell if brush else []
    scene = scenes.painted(
        key, 1, table.cluster.groupby(zones.of_cell).first().to_numpy(float)[None], "k-means cluster"
    )
    classes = {
        "breaks": clusters[1:],
        "colours": charts.SERIES[: len(clusters)],
        "classes": [str(name) for name in clusters],
    }
    with right:
        maps.show(scene | classes | {"marked": zones.of_cell[marked].tolist(), "short": True})
    st.caption(
        "Drag over points to find them on the map. Clusters are numbered from the most popular cells to the least."
    )


def show(key: str) -> None:
    """Distributions, laws and motifs, alone or against a file; the embeddings; and the benchmark."""
    part = controls.tabs("Check", ("This run", "Embeddings", "Benchmark"), "check")
    if part == "Embeddings":
        return _embeddings(key)
    if part == "Benchmark":
        st.warning(COVERAGE)
        return benchmark.show()
    traces = private.ask("Compare with real traces of this area")

    def against() -> Validation:
        assert traces is not None
        with traces.opened() as file:
            return validate(layers.open_run(key), file)

    result = private.remembered(("validate", key, traces), against) if traces else _alone(key)
    if not result.backed:
        st.warning(COVERAGE)
    if traces:
        st.caption(plain(result.account))
        left, right = st.columns(2)
        left.dataframe(pd.Series(result.scores, name="Score").round(3), height=280)
        right.dataframe(pd.Series(result.report, name="The file"))
        _flow_maps(key, result)
    return _distributions(result)
