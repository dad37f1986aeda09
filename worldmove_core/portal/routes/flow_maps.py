"""The data of a flow map at one zoom: places with their residents and jobs, and the flows between them."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.analysis import districts, zones
from worldmove_core.analysis.regions import Regions, each_in_one, regions_of
from worldmove_core.analysis.selection import EVERYONE, Selection
from worldmove_core.errors import InputError
from worldmove_core.exports.tables import commuting_matrix
from worldmove_core.places.projection import wrap
from worldmove_core.portal import uploads
from worldmove_core.portal.routes import layers
from worldmove_core.run import flows

PEAKS = ((12, 20), (32, 40))  # slots; the two share one scale
MOST_ZONES = 5000
LARGEST, EACH_WAY = 3000, 12  # flows that are sent: of all, and to and from each place
_VERTICES = 150_000  # about, of all the outlines


class Places(NamedTuple):
    """The circles of a map."""

    regions: Regions
    lonlat: NDArray
    commuters: sparse.csr_array


class Window(NamedTuple):
    """Trips that arrive from one slot to another, on an average weekday or weekend day."""

    first: int
    end: int
    weekend: bool


def widths(key: str, zoning: str) -> list[int]:
    """The km at which a zoning can be drawn: "districts", "grid", or the token of a user's zones, which have one."""
    run = layers.open_run(key)
    offered = {"districts": districts.WIDTHS_KM, "grid": zones.sizes(run)}.get(zoning, [0])
    return [km for km in offered if not km or run.cells.area_km2.sum() / km**2 < MOST_ZONES / 1.5]


@lru_cache(maxsize=8)
def _atlas(key: str) -> districts.Atlas:
    return districts.Atlas(layers.open_run(key))


@lru_cache(maxsize=24)
def places_of(key: str, zoning: str, km: int) -> Places:
    """A zoning at one of its `widths`."""
    if km not in widths(key, zoning):
        raise InputError(f"These zones cannot be {km} km wide.")
    run = layers.open_run(key)
    if km:
        some = _atlas(key).districts(km) if zoning == "districts" else layers.zones_of(key, km)
        regions = Regions(np.array(some.names), some.shapes, each_in_one(some.of_cell), "zone")
        lonlat = some.lonlat
    else:
        if len(regions := regions_of(run, uploads.file_of(zoning, "zones"))) > MOST_ZONES:
            raise InputError(f"A map shows at most {MOST_ZONES:,} zones, and these are {len(regions):,}.")
        lonlat = np.column_stack([wrap(regions.lonlat[:, 0], run.projection.lon), regions.lonlat[:, 1]])
    return Places(regions, lonlat, commuting_matrix(run, regions))


@lru_cache(maxsize=8)
def analysed_places(key: str, token: str) -> Regions:
    """The districts into which an analysis divides a run, or the user's zones of a token."""
    run = layers.open_run(key)
    return districts.zoning(run, uploads.file_of(token, "zones") if token else None, run.info["people"])


def outlines(regions: Regions) -> dict[str, list[Any]]:
    """Each place's name and middle, and the outer rings of all with the place that owns each."""
    shapes = regions.shapes
    if (vertices := shapely.get_num_coordinates(shapes).sum()) > _VERTICES:
        shapes = shapely.simplify(shapes, shapely.length(shapes).sum() / vertices * 2)
    parts, owner = shapely.get_parts(shapes, return_index=True)
    is_area = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    rings = layers.rings(shapely.polygons(shapely.get_exterior_ring(parts[is_area])))
    return {
        "names": [name.removeprefix("'") for name in regions.labels.tolist()],
        "rings": rings,
        "owners": owner[is_area].tolist(),
        "middles": regions.lonlat.tolist(),
    }


def _trips(key: str, regions: Regions, window: Window, only: Selection) -> sparse.csr_array:
    run = layers.open_run(key)
    moves = only.trips(run, flows.trips(run.stays))
    days = run.days_of(window.weekend)
    moves = moves[moves.day.isin(days) & moves.slot.between(window.first, window.end - 1)]
    ends = regions.of(moves.origin, moves.person), regions.of(moves.destination, moves.person)
    return sparse.csr_array((run.weights[moves.person] / max(len(days), 1), ends), (len(regions),) * 2)


def _commuters(key: str, regions: Regions, only: Selection) -> sparse.csr_array:
    """The workers of an age, each counted by the share of their trips to work that are by the mode."""
    run = layers.open_run(key)
    weight = run.weights * only.people(run) * run.people.work.notna()
    if only.mode:
        to_work = flows.trips(run.stays).query("purpose == 'work'")
        weight *= (to_work["mode"] == only.mode).groupby(to_work.person).mean().reindex(weight.index, fill_value=0)
    workers = run.people[weight > 0]
    ends = tuple(regions.of(workers[end].to_numpy(int), workers.person) for end in ("home", "work"))
    return sparse.csr_array((weight[weight > 0], ends), (len(regions),) * 2)


def largest_crossing(matrix: sparse.csr_array) -> float:
    """The largest flow from one place to another."""
    pairs = matrix.tocoo()
    return float(pairs.data[pairs.row != pairs.col].max(initial=1e-9))


def described(key: str, places: Places, matrix: sparse.csr_array, top: float | None = None) -> dict[str, Any]:
    """JSON values. `top` is the flow that is drawn widest."""
    run = layers.open_run(key)
    regions = places.regions
    pairs = matrix.tocoo()
    table = pd.DataFrame({"origin": pairs.row, "destination": pairs.col, "volume": pairs.data.round(2)})
    table = table[(pairs.row != pairs.col) & (table.volume > 0)].sort_values("volume", ascending=False, kind="stable")
    rank = np.minimum(*(table.groupby(end).cumcount() for end in ("origin", "destination")))
    columns = {
        "lon": places.lonlat[:, 0],
        "lat": places.lonlat[:, 1],
        "residents": regions.total(run.cells.population),
        "workers": places.commuters.sum(axis=1),
        "jobs": places.commuters.sum(axis=0),
        "leaving": matrix.sum(axis=1),
        "arriving": matrix.sum(axis=0),
        "within": matrix.diagonal(),
    }
    return {
        **outlines(regions),
        "columns": {
            name: values.round(5 if name in ("lon", "lat") else 1).tolist() for name, values in columns.items()
        },
        "flows": table[(np.arange(len(table)) < LARGEST) | (rank < EACH_WAY)].to_numpy().tolist(),
        "top": top or largest_crossing(matrix),
    }


@lru_cache(maxsize=32)
def flows_json(key: str, zoning: str, km: int, window: Window | None, only: Selection = EVERYONE) -> bytes:
    """Commuters, or the trips of a window."""
    places = places_of(key, zoning, km)
    top = None
    if window:
        matrix = _trips(key, places.regions, window, only)
    else:
        matrix = _commuters(key, places.regions, only) if only else places.commuters
    if window and window[:2] in PEAKS:
        top = max(largest_crossing(_trips(key, places.regions, Window(*peak, window.weekend), only)) for peak in PEAKS)
    return json.dumps(described(key, places, matrix, top), separators=(",", ":")).encode()
