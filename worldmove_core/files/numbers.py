"""Numbers, counts and positions from a table's columns, however they are spelt."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from worldmove_core.errors import InputError
from worldmove_core.files import roles
from worldmove_core.files.table import Table
from worldmove_core.files.units import unit_of

_BLANK = "(?i)|na|#?n/a|nan|null|none|[.][.]|-|\u2013"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_UNCLEAR = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # thousands, or a fraction


def _floats(text: pd.Series) -> NDArray:
    return pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _decimal_mark(table: Table, text: pd.Series, grouped: bool) -> str:
    marked = text[text.str.contains("[.,]")]
    # "1,234" and "1.234" alone could be either; any other use of a mark settles it.
    unclear = marked.str.fullmatch(_UNCLEAR) & grouped
    comma = marked.str.fullmatch(r"[^,]*,[^.,]*|[^,]*\..*\.[^,]*") & ~unclear
    if comma.any():
        table.refuse(marked, ~comma & ~unclear, "has a decimal point, where other rows have a decimal comma")
        return ","
    if unclear.all() and table.separator != ",":
        table.refuse(marked, unclear, "could be in thousands or a fraction. Save it without a thousands separator")
    return "."


def numbers(table: Table, column: pd.Series, grouped: bool = False) -> NDArray:
    """A column as floats, NaN where it is blank. `grouped` says whether thousands separators are to be expected."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    else:
        values = _parsed(table, column, grouped)
    table.refuse(column, np.isinf(values), "is not a number")
    return values


def _parsed(table: Table, column: pd.Series, grouped: bool) -> NDArray:
    text = column.astype("str").fillna("")
    if table.separator == "," or not grouped:
        with suppress(pa.ArrowInvalid):
            return _floats(text)
    text = text.str.normalize("NFKC").str.replace("[\\s'\u2019\u00b0]", "", regex=True).str.replace("\u2212", "-")
    text = text.mask(text.str.fullmatch(_BLANK), "")
    decimal = _decimal_mark(table, text, grouped)
    text = text.str.replace("." if decimal == "," else ",", "").str.replace(",", ".")
    table.refuse(column, ~text.str.fullmatch(f"{_NUMBER}|"), "is not a number")
    return _floats(text)


def _is_numeric(table: Table, header: str) -> bool:
    with suppress(InputError):
        column = table.values(header).head(10_000)
        return column.dtype.kind not in "bM" and not np.isnan(numbers(table, column, grouped=True)).all()
    return False


def value_column(table: Table, role: str, never: str = "(?!)") -> str | None:
    """Take a role's column or, failing that, the file's only column of values whose name does not fit `never`."""
    if (header := table.find(role)) or table.is_chosen(role):
        return header
    spare = [h for h in table.headers if h not in table.taken.values() and not roles.fits(roles.NOT_A_VALUE, h)]
    found = [header for header in spare if _is_numeric(table, header)]
    if len(found) > 1 or any(roles.fits(never, header) for header in found):
        table.ask(role, f"has no column named {role}. Its columns of numbers are", found)
    return table.take(role, found[0]) if found else None


def counts(table: Table, role: str, area_km2: NDArray | None = None) -> NDArray:
    """A role's counts, NaN where the file has none. A density becomes a count only over its rows' `area_km2`."""
    others = [names[1] for kind in ("population", "jobs") if kind != role for names in [roles.ROLES[kind][kind]]]
    header = value_column(table, role, "|".join([roles.NOT_A_COUNT, *others]))
    column = table.values(header) if header else table.column(role)
    values = numbers(table, column, grouped=True)
    unit = unit_of(table.file, str(column.name), table.title)
    table.refuse(column, values < 0, "is not a count")
    if unit.name != "count":
        table.notes.append(f"Its unit is {unit.name}.")
    if not unit.is_density:
        return values * unit.factor
    areas = np.zeros(len(table)) if area_km2 is None else area_km2
    table.refuse(column, (areas == 0) & (values > 0), "is a density, and its row has no area to multiply it by")
    return values * unit.factor * areas


def lonlat(table: Table, lon: str = "lon", lat: str = "lat") -> NDArray:
    """Two roles as positions in degrees, (n, 2), NaN where blank."""
    points = np.empty((len(table), 2))
    for axis, (role, limit, what) in enumerate(((lon, 360, "longitude"), (lat, 90, "latitude"))):
        points[:, axis] = numbers(table, column := table.column(role))
        table.refuse(column, np.abs(points[:, axis]) > limit, f"is not a {what} in degrees")
    return points
