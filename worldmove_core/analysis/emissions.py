"""A coarse estimate of residents' and visitors' road traffic, and its tailpipe CO2, on an average weekday."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.analysis import flows
from worldmove_core.analysis.findings import Findings, check_range
from worldmove_core.errors import InputError
from worldmove_core.files import numbers
from worldmove_core.files.located import read_table
from worldmove_core.files.text import inert
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.model.day import SLOTS
from worldmove_core.run.folder import Run

# Litres a km are a / v + b + c * v + d * v ** 2 at v km/h (UK Department for Transport, TAG data book, May 2023),
# and each litre burns to so many kg of CO2.
FUELS = {
    "petrol": ((0.4519468, 0.096046026, -0.001094078, 7.246e-6), 2.31),
    "diesel": ((0.481912969, 0.069094402, -0.000664707, 5.238e-6), 2.68),
    "electric": ((0, 0, 0, 0), 0),  # nothing leaves its tailpipe
}
# Assumed: the share of road passenger km, people aboard, and fuel burnt against a car.
FLEET = pd.DataFrame(
    [
        ("petrol car", "petrol", 0.33, 1.4, 1.0),
        ("diesel car", "diesel", 0.12, 1.4, 1.0),
        ("taxi", "petrol", 0.05, 1.0, 1.0),
        ("motorcycle", "petrol", 0.10, 1.1, 0.4),
        ("minibus", "diesel", 0.15, 9.0, 1.8),
        ("bus", "diesel", 0.25, 25.0, 5.0),
    ],
    columns=["vehicle", "fuel", "share", "occupancy", "size"],
)
SHARES_OFF = 0.015  # how far rounding may take their sum from the whole
PEAK_SLOTS = np.r_[12:20, 32:40]  # 06:00 to 10:00 and 16:00 to 20:00
_SLOWEST = 10  # km/h, below which the fuel curves do not hold
_POINTS_A_TRIP = 6


@dataclass(frozen=True)
class Traffic:
    """Assumptions about the roads."""

    walk_km: float = 1.5  # shorter trips use no vehicle
    road_share: float = 0.8  # of the longer ones; the rest go by rail or bicycle
    detour: float = 1.3  # road km for each km in a straight line
    free_speed: float = 40.0  # km/h
    peak_load: float = 1.6  # volume over capacity in the busiest half hour
    peak_cut: float = 0.3  # the what-if: the share of vehicles removed at the peaks

    def __post_init__(self) -> None:
        ranges = {
            "walk_km": (0, 20),
            "road_share": (0, 1),
            "detour": (1, 3),
            "free_speed": (_SLOWEST, 120),
            "peak_load": (0, 3),
        }
        for name, limits in (ranges | {"peak_cut": (0, 1)}).items():
            check_range(name.replace("_", " "), getattr(self, name), *limits)


def speed(load: NDArray, free_speed: float) -> NDArray:
    """The US Bureau of Public Roads' curve of 1964: km/h at a ratio of volume to capacity."""
    return np.maximum(free_speed / (1 + 0.15 * load**4), _SLOWEST)


def kg_a_km(fuel: str, km_an_hour: NDArray) -> NDArray:
    """A car's CO2 at some speeds."""
    (a, b, c, d), kg = FUELS[fuel]
    return kg * (a / km_an_hour + b + c * km_an_hour + d * km_an_hour**2)


def read_fleet(file: File, **reading: Unpack[Reading]) -> pd.DataFrame:
    """A table with the columns of `FLEET`. Its `attrs` say what was read."""
    table = read_table(user_files({"fleet": file}, **reading)["fleet"])
    fleet = pd.DataFrame({name: table.column(name).astype("str").str.lower() for name in ("vehicle", "fuel")})
    for name in ("share", "occupancy", "size"):
        column = table.column(name)
        fleet[name] = numbers.numbers(table, column.astype("str").str.removesuffix("%") if name == "share" else column)
        table.refuse(column, ~(fleet[name] >= 0), "is not a number of 0 or more")
    fleet.attrs["account"] = f"The fleet is from {table.name}. {table.account}"
    return fleet


def _checked(fleet: pd.DataFrame) -> pd.DataFrame:
    """A fleet whose shares sum to exactly 1, and whose names are safe in a spreadsheet."""
    if (
        not set(FLEET) <= set(fleet)
        or not (fleet.fuel.isin(FUELS) & fleet.share.ge(0) & fleet.occupancy.gt(0) & fleet["size"].ge(0)).all()
    ):
        raise InputError(f"Each vehicle needs a fuel ({', '.join(FUELS)}), a share, an occupancy above 0 and a size.")
    if not any(abs(fleet.share.sum() / whole - 1) <= SHARES_OFF for whole in (1, 100)):
        raise InputError(f"The fleet's shares add up to {fleet.share.sum():g}. They must make 1, or 100 per cent.")
    return fleet.assign(share=fleet.share / fleet.share.sum(), vehicle=fleet.vehicle.map(str).map(inert))


def emissions(run: Run, traffic: Traffic | None = None, fleet: pd.DataFrame = FLEET) -> Findings:
    """Vehicle km and CO2 by half hour and vehicle, as usual and with fewer vehicles at the peaks."""
    run.need_people()
    traffic, weekdays, fleet = traffic or Traffic(), flows.days_of(run, weekend=False), _checked(fleet)
    xy, trips = run.cells[["x_km", "y_km"]].to_numpy(), flows.trips(run.stays)
    trips = trips[trips.day.isin(weekdays)]
    km = np.linalg.norm(xy[trips.origin] - xy[trips.destination], axis=1)
    ridden = (
        km * (km >= traffic.walk_km) * traffic.detour * traffic.road_share * run.weights[trips.person] / len(weekdays)
    )
    passenger_km = np.bincount(trips.slot, ridden, SLOTS)

    rows = []
    for scenario, cut in (("as usual", 0.0), ("fewer at peaks", traffic.peak_cut)):
        volume = passenger_km * (1 - cut * np.isin(np.arange(SLOTS), PEAK_SLOTS))
        speeds = speed(traffic.peak_load * volume / max(passenger_km.max(), 1e-9), traffic.free_speed)
        for kind in fleet.to_dict("records"):
            driven = volume * kind["share"] / kind["occupancy"]
            tonnes = driven * kind["size"] * kg_a_km(kind["fuel"], speeds) / 1000
            rows.append(
                pd.DataFrame(
                    {
                        "scenario": scenario,
                        "slot": range(SLOTS),
                        "vehicle": kind["vehicle"],
                        "vehicle_km": driven,
                        "km_an_hour": speeds,
                        "co2_tonnes": tonnes,
                    }
                )
            )
    table = pd.concat(rows, ignore_index=True)
    usual, fewer = (part.groupby("slot").co2_tonnes.sum().to_numpy() for _, part in table.groupby("scenario"))

    # Each pair's CO2 is laid along its straight line.
    pairs = (
        trips.assign(co2=ridden * (usual / np.maximum(passenger_km, 1e-9))[trips.slot])
        .groupby(["origin", "destination"])
        .co2.sum()
        .reset_index()
    )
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
        f"Trips under {traffic.walk_km:g} km use no vehicle, {traffic.road_share:.0%} of the others go by road, "
        "and roads are "
        f"{traffic.detour:g} times the straight line. The fleet's shares, occupancies and sizes are assumed.",
        f"Speed follows the Bureau of Public Roads' curve from {traffic.free_speed:g} km/h, with the busiest half "
        f"hour at {traffic.peak_load:g} times capacity.",
        "Fuel follows the UK Department for Transport's TAG curves for cars, scaled by each vehicle's size; a "
        "litre gives 2.31 kg of CO2 as petrol and 2.68 as diesel. Electric vehicles count as none.",
        f"The what-if removes {traffic.peak_cut:.0%} of vehicles from 06:00 to 10:00 and from 16:00 to 20:00.",
        *fleet.attrs.values(),
    ]
    return Findings(run, summary, {"half_hours": table, "cells": cells, "fleet": fleet}, assumptions)
