"""Open models of formats 1 and 2, which know no ages, usual hours or modes."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldmove_core.model.chains import FULL, NIGHT, NIGHTS, ROLE_OF_PATTERN, SHIFTS
from worldmove_core.model.day import Role
from worldmove_core.model.networks.calibration import GRID
from worldmove_core.model.networks.conditioning import CONDITIONS
from worldmove_core.model.networks.denoiser import CLOCK
from worldmove_core.model.networks.timing import SlotStays
from worldmove_core.model.networks.vectors import PLACES_WIDTH
from worldmove_core.model.participation import NO_EFFECTS, OWN

_ATTENDANCE = 0.8  # which they assumed of students, and format 1 of workers too
_BORROWED = ("ages", "repetition", "modes", "share_weights")


def weights(old: dict[str, NDArray]) -> dict[str, NDArray]:
    """The weights, with zeros for the conditions and corrections that came later."""

    def widened(weight: NDArray) -> NDArray:
        missing = SlotStays.width + PLACES_WIDTH + CONDITIONS + CLOCK - weight.shape[1]
        return np.insert(weight, [-CLOCK] * missing, 0, axis=1)

    kept = {key: widened(weight) if key.endswith("enter.weight") else weight for key, weight in old.items()}
    return kept | {"corrections": np.zeros((SlotStays.class_count, len(GRID)), np.float32)}


def _rates(level: dict[str, float], is_own: bool) -> dict[str, float]:
    attendance = level.get("attendance", _ATTENDANCE)
    attending = level["commute"] + level["study"]
    schooling = _ATTENDANCE
    if level["commute"] / attendance + level["study"] / schooling > 1:
        attendance = schooling = attending
    outing = min(max(1 - level["stay_home"] / max(1 - attending, 1e-9), 0), 1)
    own = {"employed": level["commute"] / attendance, "students": level["study"] / schooling} if is_own else {}
    return {"attendance": attendance, "schooling": schooling, "outing": outing, "trips": level["trips"], **own}


def _frequencies(habits: dict[str, Any]) -> dict[str, Any]:
    is_open = np.char.endswith(habits["itineraries"], "W")
    by_role = np.array(habits["chances"])
    is_night = np.r_[False, *[np.array(SHIFTS) == NIGHT] * 2]
    patterns = np.zeros((2, len(SHIFTS)))
    night_share = by_role[0, Role.WORKER] @ is_open
    patterns[:, FULL] = 1 - night_share, 1
    patterns[0, NIGHT] = night_share
    secondary, anchor = habits["mornings"]
    return {
        "chains": habits["itineraries"],
        "trips": habits["trips"],
        "chances": (by_role[:, ROLE_OF_PATTERN] * (is_night[:, None] == is_open)).tolist(),
        "patterns": patterns.tolist(),
        "returns": [secondary, *[anchor] * (NIGHTS - 1)],
    }


def tables(old: dict[str, Any], bundled: dict[str, Any]) -> dict[str, Any]:
    """A header of today's format. What the old one has no table for comes from the `bundled` model's."""
    return {
        **{name: bundled[name] for name in _BORROWED},
        "card": old["card"],
        "rates": {region: _rates(level, region == OWN) for region, level in old["levels"].items()},
        "effects": asdict(NO_EFFECTS),
        "weekend": old["habits"]["weekend"],
        "frequencies": _frequencies(old["habits"]),
        "commute_factors": old["commute_tilt"],
        "noise_prior": old["noise_prior"],
    }
