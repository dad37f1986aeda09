"""The tables that can be exported, each in parts so that memory stays level."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from worldmove_core.analysis.regions import Regions
from worldmove_core.analysis.time_share import time_share
from worldmove_core.exports.calendar import slot_times
from worldmove_core.model.day import SLOTS
from worldmove_core.profile.cells import km_between
from worldmove_core.profile.commuting import whole_commuters
from worldmove_core.run import flows
from worldmove_core.run.folder import Run

type Parts = Iterator[pd.DataFrame]
PERIODS = {"night": 0, "morning_peak": 12, "midday": 20, "evening_peak": 32, "evening": 40}  # and their first slots
_OF_CELLS = ("population", "pois", "jobs", "od")  # inputs
_ROWS_A_PART = 1_000_000
_PARCELS = 2_000_000  # about; commuters are shared among zones in groups, if there are more of them


def _points(regions: Regions, rows: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    return {f"{prefix}lon": regions.lonlat[rows, 0], f"{prefix}lat": regions.lonlat[rows, 1]}


def _pairs(matrix: sparse.sparray, regions: Regions, ends: tuple[str, str], value: str) -> pd.DataFrame:
    pairs = sparse.coo_array(sparse.csr_array(matrix))
    names = regions.named(pairs.row, f"{ends[0]}_name") | regions.named(pairs.col, f"{ends[1]}_name")
    return pd.DataFrame({ends[0]: regions.name(pairs.row), ends[1]: regions.name(pairs.col), value: pairs.data} | names)


def _ends(regions: Regions, moves: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return regions.of(moves.origin, moves.person), regions.of(moves.destination, moves.person)


def stays(run: Run, regions: Regions) -> Parts:
    """Stays with weights and local times."""
    for part in run.parts("stays"):
        if regions.kind == "zone":
            rows = regions.of(part.cell, part.person)
            part = part.assign(cell=regions.name(rows), **_points(regions, rows)).rename(columns={"cell": "zone"})
        times = {name: slot_times(run, part.day, part[f"{name}_slot"]) for name in ("start", "end")}
        yield part.assign(weight=run.weights[part.person], start_time=times["start"], end_time=times["end"])


def trips(run: Run, regions: Regions) -> Parts:
    """Changes of stay."""
    for part in map(flows.trips, run.parts("stays")):
        origin, destination = _ends(regions, part)
        yield part.assign(
            km=km_between(run.cells, part).round(3),
            origin=regions.name(origin),
            destination=regions.name(destination),
            weight=run.weights[part.person],
            time=slot_times(run, part.day, part.slot),
            **_points(regions, origin, "origin_"),
            **_points(regions, destination, "destination_"),
        )


def presence(run: Run, regions: Regions) -> Parts:
    """People in each place and slot, without the zeros."""
    moments = run.info["days"] * SLOTS
    change = sparse.csr_array((moments + 1, len(regions)))
    for part in run.parts("stays"):
        for edge, sign in (("start_slot", 1), ("end_slot", -1)):
            at = part.day.to_numpy(int) * SLOTS + part[edge].to_numpy(), regions.of(part.cell, part.person)
            change += sparse.csr_array((sign * run.weights[part.person], at), change.shape)
    people = np.zeros((1, len(regions)))
    step = max(_ROWS_A_PART // len(regions), 1)
    for first in range(0, moments, step):
        people = people[-1] + change[first : min(first + step, moments)].toarray().cumsum(axis=0)
        moment, row = np.nonzero(people > 1e-6 * run.weights.min())
        day, slot = np.divmod(first + moment, SLOTS)
        table = {regions.kind: regions.name(row), "day": day, "slot": slot, "time": slot_times(run, day, slot)}
        yield pd.DataFrame({**table, "people": people[moment, row].round(4), **_points(regions, row)})


def period_matrices(run: Run, regions: Regions) -> dict[tuple[str, str], sparse.csr_array]:
    """Trips between places in each period of an average weekday and weekend day."""
    kinds = {name: days for name, weekend in (("weekday", False), ("weekend", True)) if (days := run.days_of(weekend))}
    matrices = {(kind, period): sparse.csr_array((len(regions),) * 2) for kind in kinds for period in PERIODS}
    for part in map(flows.trips, run.parts("stays")):
        periods = np.digitize(part.slot, list(PERIODS.values())) - 1
        for kind, period in matrices:
            some = part[part.day.isin(kinds[kind]) & (periods == list(PERIODS).index(period))]
            ends = _ends(regions, some)
            matrices[kind, period] += sparse.csr_array(
                (run.weights[some.person] / len(kinds[kind]), ends), (len(regions),) * 2
            )
    return matrices


def od_by_period(run: Run, regions: Regions) -> Parts:
    """`period_matrices` as a long table."""
    for (kind, period), matrix in period_matrices(run, regions).items():
        yield _pairs(matrix, regions, ("origin", "destination"), "trips").assign(day_type=kind, period=period)


def commuting_matrix(run: Run, regions: Regions) -> sparse.csr_array:
    """Commuters between places. A flow from or to a cell that zones share is cut into parcels, which land in one."""
    od = run.od
    size = (len(regions),) * 2
    regions = regions if regions.held is None else replace(regions, share=regions.held)
    is_shared = np.diff(regions.share.indptr) > 1
    cut = od.commuters.to_numpy() * (is_shared[od.origin] | is_shared[od.destination])
    parcels = np.ceil(cut / max(cut.sum() / _PARCELS, 1)).astype(int).clip(min=1)
    moves = od.iloc[np.arange(len(od)).repeat(parcels)]
    commuters = (od.commuters / parcels).to_numpy().repeat(parcels)
    matrix = sparse.csr_array((commuters, _ends(regions, moves.assign(person=np.arange(len(moves))))), size)
    if od.commuters.dtype.kind == "f":
        return matrix
    whole = whole_commuters((pairs := matrix.tocoo()).row, pairs.col, pairs.data)
    return sparse.csr_array((whole.commuters, (whole.origin, whole.destination)), size)


def od(run: Run, regions: Regions) -> Parts:
    """Home-to-work flows."""
    yield _pairs(commuting_matrix(run, regions), regions, ("origin", "destination"), "commuters").assign(
        od_status=run.inputs["od"].standing
    )


def shares(run: Run, regions: Regions) -> Parts:
    """The time-share matrix as a long table."""
    table = _pairs(time_share(run, regions, run.parts("stays")), regions, ("home", "visited"), "share")
    residents = pd.Series(regions.total(run.cells.population), regions.ids)
    yield table.assign(home_population=residents[np.asarray(table.home)].to_numpy())


def people(run: Run, regions: Regions) -> Parts:
    """Synthetic people."""
    for part in run.parts("people"):
        if regions.kind == "zone":
            for end in ("home", "work", "school"):
                rows = regions.of(part[end].fillna(0).to_numpy(int), part.person)
                part[end] = regions.name(np.where(part[end].isna(), -1, rows))
        yield part


def cells(run: Run, regions: Regions) -> Parts:
    """The places themselves."""
    table = run.cells
    if regions.kind == "zone":
        counts = table.filter(regex="^(population|jobs|area_km2|poi_.*)$")
        rows = np.arange(len(regions))
        sums = pd.DataFrame(regions.total(counts), columns=counts.columns)
        sums["jobs"] = commuting_matrix(run, regions).sum(axis=0).astype(float)
        table = pd.DataFrame({"zone": regions.name(rows), **_points(regions, rows), **sums, **regions.named(rows)})
    yield table.assign(**{f"{name}_status": label.standing for name, label in run.inputs.items() if name in _OF_CELLS})


@dataclass(frozen=True)
class Kind:
    """A table; and the columns that place its rows, one for a point or an area and two for a line."""

    parts: Callable[[Run, Regions], Parts]
    summary: str
    places: tuple[str, ...] = ()


TABLES = {
    "stays": Kind(stays, "Where each person is, and from when to when"),
    "trips": Kind(trips, "Each move, with its purpose, mode and minutes", ("origin", "destination")),
    "presence": Kind(presence, "People in each place, each half hour"),
    "od-by-period": Kind(od_by_period, "Trips between places, by time of day", ("origin", "destination")),
    "time-share": Kind(shares, "Where each place's residents spend their time", ("home", "visited")),
    "od": Kind(od, "Commuters from home to work", ("origin", "destination")),
    "people": Kind(people, "Age, sex, status, home, workplace and weight", ("home",)),
    "cells": Kind(cells, "Population, jobs and POIs of each place"),
}
