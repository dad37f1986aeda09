"""The vehicles that carry road trips, and the CO2 that they give off."""

from typing import Unpack

import pandas as pd
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import numbers
from worldmove_core.files.located import read_table
from worldmove_core.files.text import inert
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.run.settings import SHARES_OFF

# Litres a km are a / v + b + c * v + d * v ** 2 at v km/h (UK Department for Transport, TAG data book, May 2023),
# and each litre burns to so many kg of CO2.
FUELS = {
    "petrol": ((0.4519468, 0.096046026, -0.001094078, 7.246e-6), 2.31),
    "diesel": ((0.481912969, 0.069094402, -0.000664707, 5.238e-6), 2.68),
    "electric": ((0, 0, 0, 0), 0),  # nothing leaves its tailpipe
}
ROAD_MODES = ("car", "motorcycle", "transit")
# Assumed: the share of its mode's passenger km by road, people aboard, and fuel burnt against a car.
FLEET = pd.DataFrame(
    [
        ("petrol car", "car", "petrol", 0.66, 1.4, 1.0),
        ("diesel car", "car", "diesel", 0.24, 1.4, 1.0),
        ("taxi", "car", "petrol", 0.10, 1.0, 1.0),
        ("motorcycle", "motorcycle", "petrol", 1.0, 1.1, 0.4),
        ("minibus", "transit", "diesel", 0.375, 9.0, 1.8),
        ("bus", "transit", "diesel", 0.625, 25.0, 5.0),
    ],
    columns=["vehicle", "mode", "fuel", "share", "occupancy", "size"],
)


def kg_a_km(fuel: str, km_an_hour: NDArray) -> NDArray:
    """A car's CO2 at some speeds."""
    (a, b, c, d), kg = FUELS[fuel]
    return kg * (a / km_an_hour + b + c * km_an_hour + d * km_an_hour**2)


def read_fleet(file: File, **reading: Unpack[Reading]) -> pd.DataFrame:
    """A table with the columns of `FLEET`, of which `mode` is optional. Its `attrs` say what was read."""
    table = read_table(user_files({"fleet": file}, **reading)["fleet"])
    texts = ("vehicle", *["mode"] * bool(table.find("mode")), "fuel")
    fleet = pd.DataFrame({name: table.column(name).astype("str").str.lower() for name in texts})
    for name in ("share", "occupancy", "size"):
        column = table.column(name)
        fleet[name] = numbers.numbers(table, column.astype("str").str.removesuffix("%") if name == "share" else column)
        table.refuse(column, ~(fleet[name] >= 0), "is not a number of 0 or more")
    fleet.attrs["account"] = f"The fleet is from {table.name}. {table.account}"
    return fleet


def checked(fleet: pd.DataFrame) -> pd.DataFrame:
    """A fleet whose shares sum to exactly 1, within any modes, and whose names are safe in a spreadsheet."""
    if (
        not set(FLEET) <= {*fleet, "mode"}
        or not (fleet.fuel.isin(FUELS) & fleet.share.ge(0) & fleet.occupancy.gt(0) & fleet["size"].ge(0)).all()
    ):
        raise InputError(f"Each vehicle needs a fuel ({', '.join(FUELS)}), a share, an occupancy above 0 and a size.")
    if "mode" in fleet and set(fleet["mode"]) != set(ROAD_MODES):
        raise InputError(f"A fleet's modes must be {', '.join(ROAD_MODES)}, with a vehicle for each.")
    groups = fleet.share.groupby(fleet.get("mode", lambda _: "road travel"))
    for name, total in (groups.sum() if len(fleet) else pd.Series({"road travel": 0})).items():
        if not any(abs(total / whole - 1) <= SHARES_OFF for whole in (1, 100)):
            raise InputError(f"The fleet's shares of {name} add up to {total:g}. They must make 1, or 100 per cent.")
    return fleet.assign(share=fleet.share / groups.transform("sum"), vehicle=fleet.vehicle.map(str).map(inert))
