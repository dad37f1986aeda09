"""A coarse estimate of residents' and visitors' road traffic, and its tailpipe CO2, on an average weekday."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.analysis.findings import Findings, check_range
from worldmove_core.analysis.fleet import FLEET, ROAD_MODES, checked, kg_a_km
from worldmove_core.model.day import IN_CELL_KM, SLOTS
from worldmove_core.profile.cells import km_between
from worldmove_core.run import flows
from worldmove_core.run.baseline import Baseline
from worldmove_core.run.folder import Run

# Without modes: trips under so many km use no vehicle, this share of the rest go by road, and these by each road mode.
WALK_KM = 1.5
ROAD_SHARE = 0.8
ROAD_SPLIT = (0.5, 0.1, 0.4)
PEAK_SLOTS = np.r_[12:20, 32:40]  # 06:00 to 10:00 and 16:00 to 20:00
_SLOWEST = 10  # km/h, below which the fuel curves do not hold
_POINTS_A_TRIP = 6


@dataclass(frozen=True)
class Traffic:
    """Assumptions about the roads. Giving either of the first two sets the run's modes aside."""

    walk_km: float | None = None  # shorter trips use no vehicle
    road_share: float | None = None  # of the longer ones; the rest go by rail or bicycle
    detour: float = 1.3  # road km for each km in a straight line
    free_speed: float = 40.0  # km/h
    peak_load: float = 1.6  # volume over capacity in the busiest half hour
    peak_cut: float = 0.3  # the what-if: the share of vehicles removed at the peaks
    bus_share: float = 0.7  # of transit; the rest goes by rail

    def __post_init__(self) -> None:
        ranges = {
            "walk_km": (0, 20),
            "road_share": (0, 1),
            "detour": (1, 3),
            "free_speed": (_SLOWEST, 120),
            "peak_load": (0, 3),
        }
        for name, limits in (ranges | {"peak_cut": (0, 1), "bus_share": (0, 1)}).items():
            if (value := getattr(self, name)) is not None:
                check_range(name.replace("_", " "), value, *limits)


def speed(load: NDArray, free_speed: float) -> NDArray:
    """The US Bureau of Public Roads' curve of 1964: km/h at a ratio of volume to capacity."""
    return np.maximum(free_speed / (1 + 0.15 * load**4), _SLOWEST)


def _road_shares(trips: pd.DataFrame, km: NDArray, traffic: Traffic) -> tuple[NDArray, str]:
    """The part of each trip that goes by each of `ROAD_MODES`, (trips, 3), and a sentence on how that is known."""
    if "mode" in trips and traffic.walk_km is None and traffic.road_share is None:
        mode = trips["mode"]
        shares = [mode == "car", mode == "motorcycle", (mode == "transit") * traffic.bus_share + (mode == "other")]
        return np.column_stack(
            shares
        ), f"Trips go by the run's own modes, with {traffic.bus_share:.0%} of transit by road."
    walk_km = WALK_KM if traffic.walk_km is None else traffic.walk_km
    road_share = ROAD_SHARE if traffic.road_share is None else traffic.road_share
    rule = f"Trips under {walk_km:g} km use no vehicle, and {road_share:.0%} of the others go by road."
    return np.outer((km >= walk_km) * road_share, ROAD_SPLIT), rule


class Roads:
    """A run's trips on weekdays, and the vehicles that carry them on an average one."""

    def __init__(self, run: Run, traffic: Traffic | None = None, fleet: pd.DataFrame = FLEET) -> None:
        run.need_people()
        weekdays = run.days_of(weekend=False)
        trips = flows.trips(run.stays)
        self.traffic = traffic = traffic or Traffic()
        self.fleet = fleet = checked(fleet)
        self.trips = trips = trips[trips.day.isin(weekdays)]
        km = km_between(run.cells, trips)
        by_road, self.rule = _road_shares(trips, km, traffic)
        self._ridden = (
            by_road * (np.maximum(km, IN_CELL_KM) * traffic.detour * run.weights[trips.person] / len(weekdays))[:, None]
        )
        # Each vehicle's km for a passenger km of each road mode, (3, vehicles).
        serves = np.array(ROAD_MODES)[:, None] == fleet["mode"].to_numpy() if "mode" in fleet else np.ones((3, 1))
        self._driving = serves * (fleet.share / fleet.occupancy).to_numpy()
        self.vehicle_km = (
            np.column_stack([np.bincount(trips.slot, part, SLOTS) for part in self._ridden.T]) @ self._driving
        )
        self.peak_load = traffic.peak_load
        if run.info.get("scenario") and (usual := Baseline.of(run).peak_km):  # its roads are those of its base
            self.peak_load *= (Baseline.measured(run).peak_km or 0) / usual

    def speeds(self, driven: NDArray) -> NDArray:
        """Km an hour in each slot, under some vehicle km, (slots, vehicles)."""
        load = self.peak_load * driven.sum(axis=1) / max(self.vehicle_km.sum(axis=1).max(), 1e-9)
        return speed(load, self.traffic.free_speed)

    def tonnes_a_km(self, driven: NDArray) -> NDArray:
        """Of CO2 at those speeds, (slots, vehicles)."""
        speeds = self.speeds(driven)
        return (
            np.column_stack([kg_a_km(fuel, speeds) for fuel in self.fleet.fuel]) * self.fleet["size"].to_numpy() / 1000
        )

    def tonnes(self) -> NDArray:
        """What each trip adds to an average weekday's CO2."""
        return (self._ridden * (self.tonnes_a_km(self.vehicle_km) @ self._driving.T)[self.trips.slot]).sum(axis=1)


def emissions(run: Run, traffic: Traffic | None = None, fleet: pd.DataFrame = FLEET) -> Findings:
    """Vehicle km and CO2 by half hour and vehicle, as usual and with fewer vehicles at the peaks."""
    roads = Roads(run, traffic, fleet)
    traffic, fleet = roads.traffic, roads.fleet
    rows = []
    for scenario, cut in (("as usual", 0.0), ("fewer at peaks", traffic.peak_cut)):
        driven = roads.vehicle_km * (1 - cut * np.isin(np.arange(SLOTS), PEAK_SLOTS))[:, None]
        columns = {
            "scenario": scenario,
            "slot": np.tile(np.arange(SLOTS), len(fleet)),
            "vehicle": fleet.vehicle.to_numpy().repeat(SLOTS),
            "vehicle_km": driven.T.ravel(),
            "km_an_hour": np.tile(roads.speeds(driven), len(fleet)),
            "co2_tonnes": (driven * roads.tonnes_a_km(driven)).T.ravel(),
        }
        rows.append(pd.DataFrame(columns))
    table = pd.concat(rows, ignore_index=True)
    usual, fewer = (part.groupby("slot").co2_tonnes.sum().to_numpy() for part in rows)

    # Each pair's CO2 is laid along its straight line.
    pairs = roads.trips.assign(co2=roads.tonnes()).groupby(["origin", "destination"]).co2.sum().reset_index()
    xy = run.cells[["x_km", "y_km"]].to_numpy()
    along = ((np.arange(_POINTS_A_TRIP) + 0.5) / _POINTS_A_TRIP)[:, None, None]
    crossed = KDTree(xy).query(xy[pairs.origin] * (1 - along) + xy[pairs.destination] * along)[1]
    cells = run.cells[["cell", "lon", "lat"]].assign(
        co2_tonnes=np.bincount(crossed.ravel(), np.tile(pairs.co2, _POINTS_A_TRIP), len(xy)) / _POINTS_A_TRIP
    )
    summary = {
        "Vehicle km a weekday": float(table.vehicle_km[table.scenario == "as usual"].sum()),
        "Tonnes of CO2 a weekday": float(usual.sum()),
        "Per cent less CO2 at the peaks": float(100 - 100 * fewer[PEAK_SLOTS].sum() / usual[PEAK_SLOTS].sum())
        if usual[PEAK_SLOTS].any()
        else 0.0,
        "Per cent less CO2 over the day": float(100 - 100 * fewer.sum() / usual.sum()) if usual.any() else 0.0,
    }
    assumptions = [
        "A coarse estimate: there is no street network and no freight, and the whole area has one speed in each "
        "half hour.",
        f"{roads.rule} Roads are "
        f"{traffic.detour:g} times the straight line. The fleet's shares, occupancies and sizes are assumed.",
        f"Speed follows the Bureau of Public Roads' curve from {traffic.free_speed:g} km/h, with the busiest half "
        f"hour at {roads.peak_load:.3g} times capacity."
        + " Capacity is that of the base."
        * bool(run.info.get("scenario")),
        "Fuel follows the UK Department for Transport's TAG curves for cars, scaled by each vehicle's size; a "
        "litre gives 2.31 kg of CO2 as petrol and 2.68 as diesel. Electric vehicles count as none.",
        f"The what-if removes {traffic.peak_cut:.0%} of vehicles from 06:00 to 10:00 and from 16:00 to 20:00.",
        *fleet.attrs.values(),
    ]
    return Findings(run, summary, {"half_hours": table, "cells": cells, "fleet": fleet}, assumptions)
