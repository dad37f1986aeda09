"""Two runs side by side: the map of what changed, the tables, the rhythms and the download."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import shapely
import streamlit as st

from worldmove_core.analysis.comparison import Comparison, compare, is_one_area
from worldmove_core.analysis.comparison_text import text_tables
from worldmove_core.analysis.regions import cell_shapes
from worldmove_core.portal.routes import flow_maps, layers
from worldmove_core.portal.widgets import charts, controls, maps, reports, scenes

_ARROWS = {True: 70, False: 25}  # the most that are drawn: of clear changes, and of those that may be chance
_FIGURES = ["first", "difference", "error", "clear"]


@lru_cache(maxsize=8)
def _compared(first: str, second: str, zones: str) -> Comparison:
    one, other = layers.open_run(first), layers.open_run(second)
    wider = second if len(other.cells) > len(one.cells) else first
    return compare(one, other, flow_maps.analysed_places(wider, zones) if is_one_area(one, other) else None)


def _marks(found: Comparison) -> dict[str, Any]:
    """The second run's closed cells and new sites."""
    run = found.second
    changes = (run.info.get("scenario") or {}).get("changes", {})
    closed = shapely.union_all(cell_shapes(run)[run.cells.closed > 0] if "closed" in run.cells else [])
    sites = [
        [site["lon"], site["lat"], f"{label}: {site['count']:,}"]
        for name, label in (("add_homes", "New residents"), ("add_jobs", "New jobs"))
        for site in changes.get(name, [])
    ]
    return {"closed": layers.rings(np.array([shapely.transform(closed, run.projection.to_degrees)])), "sites": sites}


def _scene(key: str, found: Comparison, period: str) -> scenes.Scene:
    assert found.regions is not None
    ids = pd.Index(found.regions.ids)
    districts = found.tables["districts"]
    districts = districts[districts.period == period].set_index("zone").loc[ids]
    flows = found.tables["flows"].query("origin != destination and difference != 0")
    flows = pd.concat(flows[flows.clear == is_clear][:most] for is_clear, most in _ARROWS.items())
    ends = [ids.get_indexer(pd.Index(flows[end])) for end in ("origin", "destination")]
    return (
        scenes.frame(key)
        | _marks(found)
        | {
            "kind": "change",
            "unit": f"Change in people present by {period}",
            "zones": flow_maps.outlines(found.regions),
            "presence": districts[_FIGURES].to_numpy(float).round(1).tolist(),
            "flows": np.column_stack([*ends, flows[_FIGURES].to_numpy(float).round(1)]).tolist(),
            "colours": scenes.DIVERGING,
        }
    )


def _rhythms(found: Comparison, names: tuple[str, str]) -> None:
    table = found.tables["rhythms"].query("activity != 'home' and day_type == 'weekday'").eval("hour = slot / 2 + 0.25")
    top = max(table.groupby(["run", "slot"]).share.sum().max(), 0.05)
    y = charts.share("share", "Share of residents") | {"scale": {"domain": [0, top], "nice": True}}
    for side, name in zip(("first", "second"), names, strict=True):
        title = f"{name}: away from home on a weekday"
        charts.draw(table[table.run == side], title, "area", 170, x=charts.HOUR, y=y, color=charts.activities("home"))


def options() -> tuple[str, str]:
    """Controls for the map: the period of its presence, and the token of any zones."""
    return controls.choose("Presence", {"By day": "day", "By night": "night"}, "period", 110), controls.my_zones()


def show(
    keys: tuple[str, str],
    names: tuple[str, str],
    period: str = "day",
    zones: str = "",
    on_click: Callable[[Any], None] | None = None,
) -> None:
    """The second run against the first. `on_click` gets the longitude and latitude of a click on the map."""
    found = _compared(*keys, zones)
    left, right = st.columns([3, 2])
    with left:
        if found.regions:
            maps.show(_scene(keys[0], found, period) | {"pickable": bool(on_click)}, on_click)
        else:
            _rhythms(found, names)
    with right:
        if on_click and keys[0] == keys[1]:
            st.info(
                "Make a change above, or click the map. The same people then live their week again, and every view "
                "and download shows that scenario."
            )
            return
        for title, table in text_tables(found, names, period).items():
            reports.table(title, table)
    if found.regions:
        with (rhythms := left.expander("Daily rhythms", on_change="rerun")):
            if rhythms.open:
                _rhythms(found, names)
    scenario = found.second.info.get("scenario") or {}
    reports.footer(found, "comparison", scenario.get("assumptions", []))
