"""Whether a file's numbers are counts, thousands or densities."""

import re
import unicodedata
from typing import NamedTuple

from worldmove_core.errors import InputError
from worldmove_core.files.user_file import UserFile


class Unit(NamedTuple):
    """A number times `factor` is a count or, if `is_density`, a count a km2."""

    name: str
    factor: float
    is_density: bool
    pattern: str


_PER = r"(per|/) ?"
UNITS = (
    Unit("count", 1, False, "(?!)"),
    Unit("thousands", 1e3, False, r"thousand|(?<![\w.,])(x ?)?(1[,. ]?)?000s?\b|[(\[]k[)\]]"),
    Unit("millions", 1e6, False, r"million|[(\[](m|mn|mio)[)\]]"),
    Unit("per_km2", 1, True, _PER + r"(km ?\^?2|sq\.? ?km|square k\w+)|km ?\^?[-\u2212]2"),
    Unit("per_ha", 100, True, _PER + r"(ha|hectare)\b"),
    Unit("per_sq_mi", 1 / 2.589988, True, _PER + r"(mi ?\^?2|sq\.? ?mi\w*|square mi\w+)"),
)
_DENSITY = r"densi|\bpd\b"
_RATIO = r"%|\b(percent\w*|pct|share|rate|ratio)\b|\bper (?!(grid )?(pixel|cell|zone|day|weekday)\b)"


def _spelt(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("_", " ")


def unit_of(file: UserFile, label: str, around: str = "") -> Unit:
    """The unit that the user chose, or that a column's or a band's `label` states.

    The text `around`, a title or a file's name, is too loose to go by, but may cast doubt on a bare label.
    """
    names = ", ".join(unit.name for unit in UNITS)
    if file.units:
        if not (chosen := [unit for unit in UNITS if unit.name == file.units.lower()]):
            raise InputError(f"There is no unit {file.units!r}. The units are {names}.")
        return chosen[0]
    stated = [unit for unit in UNITS if re.search(unit.pattern, _spelt(label))]
    if len(stated) == 1 and (stated[0].is_density or not re.search(f"{_DENSITY}|{_RATIO}", _spelt(label))):
        return stated[0]
    hints = "|".join([_DENSITY, r"\bin (thousands|millions)|\((thousands|millions|'?000s?)\)"])
    for text, pattern in ((label, f"{_DENSITY}|{_RATIO}" + "|." * bool(stated)), (around, hints)):
        if re.search(pattern, _spelt(text)):
            raise InputError(
                f"{file.name} says {text.strip()[:80]!r}, so its numbers may be thousands, densities or shares, and "
                f"not counts. Choose their unit (--units {file.kind}=UNIT) from: {names}."
            )
    return UNITS[0]
