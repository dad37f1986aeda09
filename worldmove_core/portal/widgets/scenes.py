"""Describe each map for the browser: what to draw, in which colours, and its legend."""

from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.analysis.regions import Regions
from worldmove_core.analysis.selection import EVERYONE, Selection
from worldmove_core.model.day import ACTIVITIES, SLOTS
from worldmove_core.places.catalogue import City
from worldmove_core.places.projection import wrap
from worldmove_core.portal.addresses import prefix
from worldmove_core.portal.routes import flow_maps, layers
from worldmove_core.run.folder import Run

type Scene = dict[str, Any]
# ColorBrewer's YlGnBu and PuOr, and Okabe and Ito's set: all hold up under colour blindness.
SEQUENTIAL = ["#ffffd9", "#edf8b1", "#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#225ea8", "#0c2c84"]
DIVERGING = ["#542788", "#8073ac", "#b2abd2", "#f7f7f7", "#fdb863", "#e08214", "#b35806"]
ACTIVITY_COLOURS = dict(
    zip(ACTIVITIES, ["#8b97a3", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00"], strict=True)
)
_RATES = [1, 5, 20, 100, 500, 2000, 8000]  # of infection, per 100,000


@lru_cache(maxsize=8)
def frame(key: str) -> Scene:
    """What every map of a run has: its place, outline, title and first view."""
    run = layers.open_run(key)
    boundary = run.boundary
    outline = layers.rings(np.array([boundary.shape.simplify(0.0003)]))
    # The map opens on where nearly all the residents live, since an outline's far arms would shrink the city.
    lonlat = run.projection.to_degrees(run.cells[["x_km", "y_km"]].to_numpy())
    weights = run.cells.population * run.cells.inside
    low, high = np.quantile(lonlat, [0.04, 0.96], axis=0, weights=weights, method="inverted_cdf")
    margin = 0.08 * (high - low) + 0.025
    bounds = [*(low - margin), *(high + margin)]
    return {"place": f"{boundary.projection}", "bounds": bounds, "outline": outline, "title": run.name}


def _query(only: Selection, **more: str) -> str:
    return "?" + urlencode({name: value for name, value in (vars(only) | more).items() if value})


def _round(values: NDArray, figures: int = 2) -> list[float]:
    """Values to so many significant figures."""
    places = figures - 1 - np.floor(np.log10(np.abs(values), where=np.abs(values) > 0, out=np.zeros(len(values))))
    up, down = 10 ** places.clip(0, 22), 10 ** (-places).clip(0)  # whole powers, which floats hold exactly
    return (np.round(values * up / down) * down / up).tolist()


def _scale(values: NDArray, measure: str) -> Scene:
    """One set of classes for every moment, so that colours can be compared through the week."""
    if measure == "popularity":
        return {"breaks": [20, 40, 60, 75, 85, 92, 97], "colours": SEQUENTIAL}
    sizes = np.abs(values[values != 0])
    top = np.quantile(sizes, 0.99) if len(sizes) else 1
    if measure == "day-minus-night":
        return {"breaks": _round(top * np.array([-0.6, -0.25, -0.08, 0.08, 0.25, 0.6])), "colours": DIVERGING}
    return {"breaks": _round(top * np.array([0.03, 0.08, 0.16, 0.28, 0.45, 0.68, 1])), "colours": SEQUENTIAL}


def heat(key: str, km: int, measure: str, unit: str, clocks: list[int], only: Selection = EVERYONE) -> Scene:
    """Zones coloured by a measure. `clocks` has the first moment of each pane, and is empty for a still map."""
    values = layers.frames(key, km, measure, only)
    address = f"{prefix()}/runs/{key}/layers/{km}"
    scene = {"kind": "heat", "zones": f"{address}/zones", "values": f"{address}/{measure}{_query(only)}", "unit": unit}
    return {**frame(key), **scene, **_scale(values, measure), "moments": len(values), "clocks": clocks}


def painted(key: str, km: int, values: NDArray, unit: str, own: Regions | None = None) -> Scene:
    """Zones `km` wide, or a user's `own`, coloured by values that are sent along, (moments, zones). NaN is blank."""
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.02, 0.98])
    breaks = sorted(set(_round(np.linspace(low, high, 9)[1:-1], 3)))
    colours = [SEQUENTIAL[i] for i in np.linspace(0, len(SEQUENTIAL) - 1, len(breaks) + 1).round().astype(int)]
    listed = np.where(np.isnan(values.ravel()), np.array(None), _round(values.ravel(), 3)).tolist()
    zones = flow_maps.outlines(own) if own else f"{prefix()}/runs/{key}/layers/{km}/zones"
    scene = {"kind": "heat", "zones": zones, "values": listed, "unit": unit}
    return {**frame(key), **scene, "breaks": breaks, "colours": colours, "moments": len(values)}


def outbreak(key: str, regions: Regions, infectious: NDArray, population: NDArray, scenario: str) -> Scene:
    """The infectious, (days, zones), as rates. It opens on the day when they differ most between people's zones."""
    rates = 1e5 * infectious / np.where(population >= 1, population, np.nan)
    classes = np.digitize(rates[: infectious.sum(axis=1).argmax() + 1], _RATES)
    deviations = classes - np.average(classes, axis=1, weights=population, keepdims=True)
    scale = {"breaks": _RATES, "colours": SEQUENTIAL, "clocks": [int((deviations**2 @ population).argmax())]}
    return painted(key, 0, rates, f"Infectious per 100,000, {scenario}", regions) | scale | {"daily": True}


def world(shown: pd.DataFrame, is_filtered: bool, found: City | None) -> Scene:
    """Some cities. The camera goes to one that was found, or else to where most of them are."""
    bounds = focus = [-150.0, -46.0, 178.0, 66.0]
    if found:
        focus = [found.lon - 4, found.lat - 3, found.lon + 4, found.lat + 3]
    elif is_filtered and len(shown):
        # Around the largest, since a country may span the antimeridian; and without its far islands.
        lonlat = [wrap(shown.lon, shown.lon.iloc[0]), shown.lat]
        low, high = np.quantile(lonlat, [0.02, 0.98], axis=1, method="nearest")
        focus = [*(low - 1), *(high + 1)] if high[0] - low[0] < 200 else bounds
    scene = {"kind": "world", "place": "world", "bounds": bounds, "unit": "People (estimated)", "title": "WorldMove"}
    return {**scene, "ids": shown.id.tolist() if is_filtered else None, "found": found and found.id, "focus": focus}


def _places_of(run: Run, person: int) -> list[float]:
    cells = run.cells.iloc[run.stays.cell[run.stays.person == person]]
    lonlat = run.projection.to_degrees(cells[["x_km", "y_km"]].to_numpy())
    return [*(lonlat.min(axis=0) - 0.02), *(lonlat.max(axis=0) + 0.02)]


def people(key: str, person: int | None) -> Scene:
    """People moving, and one of them picked out."""
    run = layers.open_run(key)
    return {
        **frame(key),
        "kind": "people",
        "stays": f"{prefix()}/runs/{key}/layers/1/stays",
        "origin": [run.projection.lon, run.projection.lat],
        "moments": run.info["days"] * SLOTS,
        "activities": [(name.capitalize(), colour) for name, colour in ACTIVITY_COLOURS.items()],
        "unit": "At, or going to",
        "person": person,
        "clocks": [14],
        "focus": None if person is None else _places_of(run, person),
    }


def flow_map(key: str, zoning: str, window: flow_maps.Window | None, only: Selection, unit: str) -> Scene:
    """Arrows between places, which the browser fetches for each zoom."""
    widths = flow_maps.widths(key, zoning)
    if not widths[0]:
        flow_maps.places_of(key, zoning, 0)  # so that the page, and not the map, tells what is wrong with a file
    query = _query(only, window=f"{window.first},{window.end},{window.weekend:d}" if window else "")
    levels = [(km, f"{prefix()}/runs/{key}/flows/{zoning}/{km}{query}") for km in widths]
    return {
        **frame(key),
        "kind": "flows",
        "levels": levels,
        "unit": unit,
        "trips": bool(window),
        "filtered": bool(only),
        "panel": True,
    }


def fixed_flow_map(key: str, data: dict[str, Any], unit: str) -> Scene:
    """Arrows of trips that are sent along."""
    return {**frame(key), "kind": "flows", "levels": [(0, data)], "unit": unit, "trips": True, "short": True}
