"""Text for pages."""

import re

from worldmove_core.sources.provenance import Provenance

INPUT_NAMES = {
    "boundary": "Boundary",
    "population": "Population",
    "surroundings": "Surroundings",
    "pois": "Points of interest",
    "jobs": "Jobs",
    "od": "Commuting",
    "mean_commute": "Mean commute",
    "scenario": "Scenario",
    "people": "Ages and statuses",
    "modes": "Modes",
    "level": "Mobility level",
    "trajectories": "Trajectories",
}
_BADGES = {"measured": "green", "supplied": "blue", "estimated": "orange", "absent": "gray"}


def plain(text: str) -> str:
    """Text that Streamlit's Markdown shows as it is, whatever a file or a place was called."""
    # The zero-width spaces keep bare addresses from becoming links.
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", re.sub(r"(?i)(www|@|:(?=//))", "\\1\u200b", text))


def badge(name: str, label: Provenance) -> str:
    """Markdown that labels an input."""
    return f":{_BADGES[label.status]}-badge[{INPUT_NAMES[name]}: {label.standing}]"


def counted(number: int, one: str, many: str = "") -> str:
    """A number with its noun."""
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def rough(value: float) -> str:
    """A number to three significant figures, as befits an estimate."""
    value = float(f"{value:.3g}")
    return f"{value / 1e6:g} million" if value >= 1e6 else f"{value:,.0f}"
