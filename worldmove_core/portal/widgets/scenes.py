"""Describe each map for the browser: what to draw, in which colours, and its legend."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.analysis.zones import Zones
from worldmove_core.model.day import ACTIVITIES, SLOTS
from worldmove_core.places.catalogue import City
from worldmove_core.portal.addresses import prefix
from worldmove_core.portal.routes import layers

Scene = dict[str, Any]
# ColorBrewer's YlGnBu and PuOr, and Okabe and Ito's set: all hold up under colour blindness.
SEQUENTIAL = ["#ffffd9", "#edf8b1", "#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#225ea8", "#0c2c84"]
DIVERGING = ["#542788", "#8073ac", "#b2abd2", "#f7f7f7", "#fdb863", "#e08214", "#b35806"]
ACTIVITY_COLOURS = dict(
    zip(ACTIVITIES, ["#8b97a3", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00"], strict=True)
)
CLICKED_FLOWS = 40  # each way


@lru_cache(maxsize=8)
def _frame(key: str) -> Scene:
    run = layers.open_run(key)
    boundary = run.boundary
    outline = layers.rings(np.array([boundary.shape.simplify(0.0003)]))
    bounds = boundary.shape.bounds
    if not run.cells.inside.all():
        bounds = boundary.shape.buffer(min(np.sqrt(boundary.shape.area), 0.1)).bounds
    return {"place": f"{boundary.frame}", "bounds": bounds, "outline": outline}


def _round(values: NDArray, figures: int = 2) -> list[float]:
    return [float(f"{value:.{figures}g}") for value in values]


def _scale(values: NDArray, measure: str) -> Scene:
    """One set of classes for every moment, so that colours can be compared through the week."""
    if measure == "popularity":
        return {"breaks": [20, 40, 60, 75, 85, 92, 97], "colours": SEQUENTIAL}
    top = np.quantile(np.abs(values[values != 0]), 0.99) if values.any() else 1
    if measure == "day-minus-night":
        return {"breaks": _round(top * np.array([-0.6, -0.25, -0.08, 0.08, 0.25, 0.6])), "colours": DIVERGING}
    return {"breaks": _round(top * np.array([0.03, 0.08, 0.16, 0.28, 0.45, 0.68, 1])), "colours": SEQUENTIAL}


def heat(key: str, km: int, measure: str, unit: str, clocks: list[int]) -> Scene:
    """Zones coloured by a measure. `clocks` has the first moment of each pane, and is empty for a still map."""
    values, address = layers.frames(key, km, measure), f"{prefix()}/runs/{key}/layers/{km}"
    scene = {"kind": "heat", "zones": f"{address}/zones", "values": f"{address}/{measure}", "unit": unit}
    return {**_frame(key), **scene, **_scale(values, measure), "moments": len(values), "clocks": clocks}


def painted(key: str, km: int, values: NDArray, unit: str) -> Scene:
    """Zones coloured by values that are sent along, (moments, zones), in which NaN is left blank."""
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.02, 0.98])
    breaks = sorted(set(_round(np.linspace(low, high, 9)[1:-1], 3)))
    colours = [SEQUENTIAL[i] for i in np.linspace(0, len(SEQUENTIAL) - 1, len(breaks) + 1).round().astype(int)]
    listed = [None if np.isnan(value) else value for value in _round(values.ravel(), 3)]
    scene = {"kind": "heat", "zones": f"{prefix()}/runs/{key}/layers/{km}/zones", "values": listed, "unit": unit}
    return {**_frame(key), **scene, "breaks": breaks, "colours": colours, "moments": len(values)}


def world(countries: list[str] | None, least: int, found: City | None, shown: pd.DataFrame) -> Scene:
    """The cities of some countries above a size. The camera goes to a city that was found, or to the countries."""
    scene = {"kind": "world", "place": "world", "bounds": (-150, -46, 178, 66), "unit": "People (estimated)"}
    focus = None
    if found:
        focus = [found.lon - 4, found.lat - 3, found.lon + 4, found.lat + 3]
    elif countries and len(shown):
        focus = [shown.lon.min() - 1, shown.lat.min() - 1, shown.lon.max() + 1, shown.lat.max() + 1]
    return {**scene, "countries": countries, "least": least, "found": found and found.id, "focus": focus}


def people(key: str, person: int | None) -> Scene:
    """People moving, and one of them picked out."""
    run = layers.open_run(key)
    return {
        **_frame(key),
        "kind": "people",
        "stays": f"{prefix()}/runs/{key}/layers/1/stays",
        "origin": [run.frame.lon, run.frame.lat],
        "moments": run.info["days"] * SLOTS,
        "activities": [(name.capitalize(), colour) for name, colour in ACTIVITY_COLOURS.items()],
        "unit": "At, or going to",
        "person": person,
        "clocks": [14],
    }


def shown_flows(flows: pd.DataFrame, top: int, zone: int | None) -> tuple[pd.DataFrame, float]:
    """The largest flows between zones, or to and from one zone, and the share of all such flows that they cover."""
    crossing = flows[flows.origin != flows.destination]
    if zone is None:
        shown = crossing.head(top)
    else:
        crossing = crossing[(crossing.origin == zone) | (crossing.destination == zone)]
        shown = crossing.groupby(crossing.origin == zone).head(CLICKED_FLOWS)
    return shown, shown.volume.sum() / crossing.volume.sum() if len(crossing) else 0.0


def flow_map(key: str, zones: Zones, flows: pd.DataFrame, shown: pd.DataFrame, zone: int | None, unit: str) -> Scene:
    """Arrows between zones, and a circle in each."""
    inner = flows.volume.where(flows.origin == flows.destination, 0)
    inflow, outflow = (np.bincount(flows[end], flows.volume - inner, len(zones)) for end in ("destination", "origin"))
    numbers = np.column_stack([zones.lonlat.round(5), inflow, outflow, np.bincount(flows.origin, inner, len(zones))])
    busiest = np.argsort(-numbers[:, 2:].sum(axis=1))[:1500]
    listed = np.unique(np.r_[busiest[numbers[busiest, 2:].any(axis=1)], shown.origin, shown.destination])
    return {
        **_frame(key),
        "kind": "flows",
        "zones": [[int(i), zones.names[i], *numbers[i].tolist()] for i in listed],
        "flows": shown.iloc[::-1].to_numpy().tolist(),
        "zone": zone,
        "zoneOutline": [] if zone is None else layers.rings(zones.shapes[[zone]]),
        "unit": unit,
    }
