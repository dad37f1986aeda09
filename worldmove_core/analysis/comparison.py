"""Compare two runs: their travel and daily rhythms and, for one area, where flows and presence have changed."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from worldmove_core.analysis import summaries
from worldmove_core.analysis.districts import zoning
from worldmove_core.analysis.emissions import Roads
from worldmove_core.analysis.findings import Findings
from worldmove_core.analysis.presence import NIGHT_SLOT
from worldmove_core.analysis.regions import Regions
from worldmove_core.analysis.sampling_error import FALSE_DISCOVERIES, Tally, differences
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading
from worldmove_core.model.day import IN_CELL_KM, MODES, SLOT_MINUTES
from worldmove_core.profile.cells import km_between
from worldmove_core.run.folder import Run

PERIODS = {"day": (18, 34), "night": (NIGHT_SLOT, NIGHT_SLOT + 1)}  # slots over which presence is averaged
EACH, ALL = "each resident", "everyone"
_PURPOSES = {"Trips to work": "work", "Trips to school": "education"}


@dataclass(frozen=True)
class Comparison(Findings):
    """Findings on a second run against a first, which is `run`."""

    second: Run
    regions: Regions | None  # None for two areas

    def described(self) -> dict[str, Any]:
        """JSON values, which label both runs' inputs."""
        second = {"place": self.second.name, "inputs": self.second.info["inputs"]}
        return super().described() | {"second": second, "totals": self.tables["totals"].to_dict("records")}


class _Weekdays:
    """What each person of a run does on an average weekday."""

    def __init__(self, run: Run) -> None:
        self._roads = Roads(run)
        days = run.days_of(weekend=False)
        self.run = run
        self.days = len(days)
        self.stays = run.stays.loc[run.stays.day.isin(days), ["person", "start_slot", "end_slot", "cell", "activity"]]
        self.trips = self._roads.trips

    def tally(self, values: NDArray | sparse.csr_array, each_resident: bool = False) -> Tally:
        people = self.run.people
        weight = self.run.weights
        if each_resident:
            weight = weight * people.inside.to_numpy() / weight[people.inside].sum()
        unit = people.get("copy_of", people.person).fillna(people.person).to_numpy(int)
        return Tally(sparse.csr_array(values) / self.days, weight, unit)

    def measures(self, by_mode: bool, with_co2: bool) -> pd.DataFrame:
        """One row a person."""
        trips, stays = self.trips, self.stays
        km = np.maximum(km_between(self.run.cells, trips), IN_CELL_KM)
        columns = {
            "Trips": np.ones(len(trips)),
            **{n: trips.purpose == kind for n, kind in _PURPOSES.items()},
            "Km": km,
        }
        columns |= {f"Km by {mode}": km * (trips["mode"] == mode) for mode in MODES if by_mode}
        if with_co2:
            columns["Kg of CO2"] = 1000 * self.days * self._roads.tonnes() / self.run.weights[trips.person]
        people = len(self.run.people)
        at_home = (stays.end_slot - stays.start_slot) * (stays.activity == "home") * SLOT_MINUTES / 60
        table = {name: np.bincount(trips.person, values, people) for name, values in columns.items()}
        return pd.DataFrame(table | {"Hours at home": np.bincount(stays.person, at_home, people)})

    def presence(self, regions: Regions, first: int, end: int) -> Tally:
        stays = self.stays[(self.stays.start_slot < end) & (self.stays.end_slot > first)]
        share = (stays.end_slot.clip(upper=end) - stays.start_slot.clip(lower=first)) / (end - first)
        at = stays.person, regions.of(stays.cell, stays.person)
        return self.tally(sparse.csr_array((share, at), (len(self.run.people), len(regions))))

    def pairs(self, regions: Regions) -> NDArray:
        """Each trip's pair of places, as one number."""
        origin, destination = (regions.of(self.trips[end], self.trips.person) for end in ("origin", "destination"))
        return origin.astype(int) * len(regions) + destination


def _totals(sides: list[_Weekdays], bases: list[str]) -> pd.DataFrame:
    with_modes = ["mode" in side.trips for side in sides]
    measures = [side.measures(all(with_modes), len(set(with_modes)) == 1) for side in sides]
    tables = []
    for basis in bases:
        table = differences(*(side.tally(m.to_numpy(), basis == EACH) for side, m in zip(sides, measures, strict=True)))
        tables.append(pd.DataFrame({"measure": measures[0].columns, "basis": basis}).join(table))
    return pd.concat(tables, ignore_index=True)


def _places(regions: Regions, rows: NDArray, column: str = "zone") -> dict[str, Any]:
    name = "name" if column == "zone" else f"{column}_name"
    return {column: regions.ids[rows], name: regions.labels[rows]}


def _districts(sides: list[_Weekdays], zonings: list[Regions]) -> pd.DataFrame:
    regions = zonings[0]
    places = pd.DataFrame(_places(regions, np.arange(len(regions))))
    places[["lon", "lat"]] = regions.lonlat
    tables = [
        places.assign(period=period).join(
            differences(*(s.presence(z, *slots) for s, z in zip(sides, zonings, strict=True)))
        )
        for period, slots in PERIODS.items()
    ]
    return pd.concat([t.sort_values("difference", ascending=False, kind="stable") for t in tables], ignore_index=True)


def _flows(sides: list[_Weekdays], zonings: list[Regions]) -> pd.DataFrame:
    pairs = [side.pairs(regions) for side, regions in zip(sides, zonings, strict=True)]
    used = np.union1d(np.concatenate(pairs), [0])
    tallies = []
    for side, own in zip(sides, pairs, strict=True):
        at = side.trips.person, np.searchsorted(used, own)
        tallies.append(side.tally(sparse.csr_array((np.ones(len(own)), at), (len(side.run.people), len(used)))))
    origin, destination = np.divmod(used, len(zonings[0]))
    ends = pd.DataFrame(_places(zonings[0], origin, "origin") | _places(zonings[0], destination, "destination"))
    table = ends.join(differences(*tallies)).query("first > 0 or second > 0")
    return table.sort_values("difference", key=abs, ascending=False, kind="stable", ignore_index=True)


def _rhythms(runs: dict[str, Run]) -> pd.DataFrame:
    tables = [
        summaries.rhythm(run, days).stack().rename("share").reset_index().assign(run=name, day_type=kind)
        for name, run in runs.items()
        for kind, days in (("weekday", run.days_of(False)), ("weekend", run.days_of(True)))
        if days
    ]
    return pd.concat(tables, ignore_index=True)[["run", "day_type", "slot", "activity", "share"]]


def is_one_area(first: Run, second: Run) -> bool:
    """Whether two runs have the same boundary."""
    return first.projection == second.projection and first.boundary.shape.equals(second.boundary.shape)


def _zonings(first: Run, second: Run, zones: File | Regions | None, **reading: Unpack[Reading]) -> list[Regions]:
    """The same places for each run's cells, which may differ at their edges."""
    if first.info["grid"] != second.info["grid"]:
        raise InputError(
            "One run is on square cells and the other on H3, so their places would differ by the grid alone. Generate "
            "both on the same grid."
        )
    wider = max(first, second, key=lambda run: len(run.cells))
    regions = zoning(wider, zones, min(first.info["people"], second.info["people"]), **reading)
    known, *own = (
        run.cells[["x_km", "y_km", "inside"]].to_numpy(float) * [1, 1, 0.01] for run in (wider, first, second)
    )
    return [replace(regions, share=regions.share[KDTree(known).query(cells)[1]]) for cells in own]


def compare(
    first: Run | File, second: Run | File, zones: File | Regions | None = None, **reading: Unpack[Reading]
) -> Comparison:
    """The second run against the first on an average weekday, with the sampling error of each difference.

    Runs of one area are also compared by district, or by `zones` as in `export`.
    """
    first, second = (run if isinstance(run, Run) else Run(run) for run in (first, second))
    sides = [_Weekdays(first), _Weekdays(second)]
    zonings = _zonings(first, second, zones, **reading) if is_one_area(first, second) else []
    if (zones or reading) and not zonings:
        raise InputError(
            f"{first.name} and {second.name} have different boundaries, so they cannot be compared by zone."
        )
    totals = _totals(sides, [EACH, ALL] if zonings else [EACH])
    tables = {"totals": totals, "rhythms": _rhythms({"first": first, "second": second})}
    assumptions = [
        "Figures are for an average weekday. Km are straight lines between cells, and CO2 is that of the emissions "
        "analysis at its defaults.",
        "An error is one standard error from drawing few synthetic people; it says nothing of whether the model is "
        f"right. Of the differences that count as clear, at most {FALSE_DISCOVERIES:.0%} are expected to be chance.",
    ]
    if ("mode" in first.stays) != ("mode" in second.stays):
        assumptions.append("One run has no modes, so km by mode and CO2 are left out.")
    if zonings:
        tables |= {"districts": _districts(sides, zonings), "flows": _flows(sides, zonings)}
        assumptions.append(
            "Everyone includes the people of the surroundings. Presence by day is the mean from 09:00 to 17:00, and by "
            f"night is at 03:30. {zonings[0].account}".strip()
        )
    elif first.info["place"]["id"] is None or first.name == second.name:
        assumptions.append("The runs have different boundaries, so there is no map.")
    each = totals[totals.basis == EACH]
    summary = {
        f"Change in {name[0].lower()}{name[1:]} a resident": value
        for name, value in zip(each.measure, each.difference, strict=True)
    }
    return Comparison(first, summary, tables, assumptions, second, zonings[0] if zonings else None)
