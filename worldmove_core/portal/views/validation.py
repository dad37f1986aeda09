"""The view of the paper's checks."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st
from scipy import sparse
from scipy.spatial import KDTree
from streamlit.delta_generator import DeltaGenerator

from worldmove_core.analysis import metrics, verdict
from worldmove_core.analysis.embeddings import embedding_table
from worldmove_core.analysis.validation import COVERAGE, Validation, validate
from worldmove_core.portal.routes import flow_maps, layers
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
            for side, (values, weights) in ((side, found[name]) for side, found in result.samples.items())
            if weights.sum()
        ]
        if curves:
            with column:
                x = charts.number("value", unit)
                y = charts.share("share", "Share below")
                charts.draw(
                    pd.concat(curves),
                    name.capitalize(),
                    "line",
                    x=x,
                    y=y,
                    color=charts.series("side"),
                    order={"field": "share"},
                )
    columns[-1].markdown("**Exponents of the scaling laws, and predictability**")
    laws = result.laws[list(result.days)].map("{:.2f}".format, na_action="ignore").fillna("")
    for name, side in (("five surveys", "surveys"), ("the paper", "published")):
        low, high = (result.laws[f"{side} {end}"].map("{:.2f}".format, na_action="ignore") for end in ("from", "to"))
        laws[name] = (low + " to " + high).fillna("")
    columns[-1].dataframe(laws)
    columns[-1].caption(
        "The surveys' exponents are fitted as the run's are, so a gap from those is the model's. The paper does not "
        "state its method, and real surveys too fall outside its ranges."
    )
    table = result.motifs.rename_axis(index="motif", columns="side").stack().rename("share").reset_index().dropna()
    x = {"field": "motif", "sort": None, "title": "A walk from home (H) through places A to E"}
    offset = {"field": "side", "sort": None}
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
    km = min(flow_maps.widths(key, "districts"), key=lambda km: abs(np.log(run.cells.area_km2.sum() / km**2 / 40)))
    places = flow_maps.places_of(key, "districts", km)
    tree = KDTree(run.cells[["x_km", "y_km"]].to_numpy())
    matrices = {}
    for side, days in result.days.items():
        row, _, *points = metrics.moves(days)
        ends = tuple(places.regions.of(tree.query(np.column_stack([end.real, end.imag]))[1], row) for end in points)
        volume = 1000 * days.weight[row] / days.weight[row].sum()
        matrices[side] = sparse.csr_array((volume, ends), (len(places.regions),) * 2)
    top = max(map(flow_maps.largest_crossing, matrices.values()))
    for column, (side, matrix) in zip(st.columns(2), matrices.items(), strict=True):
        with column:
            data = flow_maps.described(key, places, matrix, top)
            maps.show(scenes.fixed_flow_map(key, data, f"{side.capitalize()} trips per thousand"), key=f"map-{side}")


def _scores(result: Validation) -> None:
    finding, *doubts = result.verdict
    st.subheader(finding, anchor=False)
    for doubt in doubts:
        st.warning(doubt)
    columns = {"This run": result.scores, "The file's halves": result.halves}
    table = pd.DataFrame(columns | {f"Benchmark: {name.lower()}": some for name, some in verdict.benchmark().items()})
    table = table.reindex(list(result.scores)).map(lambda score: "" if np.isnan(score) else f"{score:.3f}")
    table["Meaning"] = table.index.map(verdict.meaning)
    is_main = table.index.str.match("Mean KS|CPC|Rhythm")
    st.table(table[is_main])
    st.caption("The halves show what chance alone gives. The benchmark's mean KS leaves out daily distance.")
    st.caption(plain(result.account))
    with st.expander("Every measure, and what was dropped"):
        st.table(table[~is_main].iloc[:, [0, 1, -1]])
        st.table(pd.Series(result.report, name="Count").map("{:,}".format))


def _embeddings(key: str) -> None:
    table = _embedded(key)
    zones = layers.zones_of(key, 1)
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


def show(key: str, bar: DeltaGenerator) -> None:
    """Distributions, laws and motifs, alone or against a file; the embeddings; and the benchmark."""
    with bar:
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

    result = private.remembered("validate", (key, traces), against) if traces else _alone(key)
    if not (result.backed or traces):
        st.caption(COVERAGE)
    if traces:
        _scores(result)
        _flow_maps(key, result)
    return _distributions(result)
