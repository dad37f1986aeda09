"""All of a model but its networks. The tables are JSON in the header of its file."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from safetensors import safe_open

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.chains import ChainFrequencies
from worldmove_core.model.mode_shares import ShareWeights
from worldmove_core.model.modes import ModeModel
from worldmove_core.model.participation import Effects, Rates
from worldmove_core.model.population import AgeProfile
from worldmove_core.model.repetition import Repetition


@dataclass(frozen=True)
class Tables:
    """A model's rates, frequencies and logits."""

    card: dict[str, Any]  # `surveys` that it learnt from, and the `recipe` by which it was trained
    ages: AgeProfile
    rates: dict[str, Rates]  # by any of `areas_of`, or `OWN`
    effects: Effects
    # Saturday and Sunday of a five-day week, against a weekday: going out, to work, to study.
    weekend: list[list[float]]
    frequencies: ChainFrequencies
    repetition: Repetition
    modes: ModeModel
    share_weights: ShareWeights
    commute_factors: list[float] | None = None  # of a fine-tuned model; see `commutes`
    noise_prior: float = 0.0  # see `prior`


SCHEMA = TypeAdapter(Tables)


def read_header(path: Path) -> dict[str, Any]:
    """A model's tables as they are stored, with its `format`."""
    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["worldmove"])


@cache
def bundled() -> Tables:
    """Those of the bundled model."""
    return SCHEMA.validate_python(read_header(BUNDLED_MODEL))
