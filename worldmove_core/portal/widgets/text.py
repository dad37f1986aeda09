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
    "level": "Mobility level",
    "trajectories": "Trajectories",
}
_BADGES = {"measured": "green", "supplied": "blue", "estimated": "orange", "absent": "gray"}


def plain(text: str) -> str:
    """Text that Streamlit's Markdown shows as it is, whatever a file or a place was called."""
    # The zero-width spaces keep bare addresses from becoming links.
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", re.sub(r"(?i)(www|@|:(?=//))", "\\1\u200b", text))


def badges(inputs: dict[str, Provenance]) -> str:
    """Markdown that labels each input."""
    return " ".join(
        f":{_BADGES[source.status]}-badge[{INPUT_NAMES[name]}: {source.standing}]" for name, source in inputs.items()
    )


def doubts(inputs: dict[str, Provenance]) -> str:
    """A line of Markdown that warns of an estimated population that is known to be off; or nothing."""
    people = inputs["population"]
    return (
        f"  \n:orange[:material/warning:] {plain(people.note)}" if people.status == "estimated" and people.note else ""
    )


def accounts(inputs: dict[str, Provenance]) -> str:
    """Markdown that says what was taken from each file and service; or nothing."""
    noted = {name: label for name, label in inputs.items() if label.sha256 and label.note}
    return "  \n".join(
        f"**{INPUT_NAMES[name]}:** {plain(f'{label.source}. {label.note}')}" for name, label in noted.items()
    )


def rough(value: float) -> str:
    """A number to three significant figures, as befits an estimate."""
    value = float(f"{value:.3g}")
    return f"{value / 1e6:g} million" if value >= 1e6 else f"{value:,.0f}"
