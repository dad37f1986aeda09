"""A comparison as short tables of text, for the command line and the portal."""

import math

import pandas as pd

from worldmove_core.analysis.comparison import ALL, EACH, Comparison

LISTED = 5  # districts


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}" if abs(value) >= 5e-4 else "0"


def _change(difference: float, error: float, is_clear: bool) -> str:
    """A difference to the last digit that its error leaves any meaning."""
    if not (size := error or abs(difference)):
        return "none"
    digits = min(1 - math.floor(math.log10(size)), 4)
    form = f",.{max(digits, 0)}f"
    return f"{round(difference, digits):+{form}} ± {round(error, digits):{form}}" + ", unclear" * (not is_clear)


def _worded(rows: pd.DataFrame, subject: str, ends: tuple[str, str]) -> pd.DataFrame:
    change = list(map(_change, rows.difference, rows.error, rows.clear, strict=True))
    columns = rows[subject], rows["first"].map(_figure), rows["second"].map(_figure), change
    return pd.DataFrame(dict(zip((subject.capitalize(), *ends, "Difference ± error"), columns, strict=True)))


def text_tables(found: Comparison, names: tuple[str, str], period: str = "day") -> dict[str, pd.DataFrame]:
    """By their titles: the totals, and the districts that gain and lose most in a period. `names` are the runs'."""
    totals = found.tables["totals"]
    tables = {f"A weekday of {EACH}": _worded(totals[totals.basis == EACH], "measure", names)}
    if found.regions:
        districts = found.tables["districts"]
        clear = districts[districts.clear & (districts.period == period)]
        for verb, rows in (("gain", clear[clear.difference > 0]), ("lose", clear[clear.difference < 0][::-1])):
            if len(rows):
                tables[f"Districts that {verb} most people by {period}"] = _worded(rows[:LISTED], "name", names)
        tables[f"A weekday of {ALL}"] = _worded(totals[totals.basis == ALL], "measure", names)
    return tables
