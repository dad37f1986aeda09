"""A model as one safetensors file: the networks' weights, and its tables as JSON in the header."""

import json
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from worldmove_core.errors import InputError
from worldmove_core.model import commutes
from worldmove_core.model.habits import Habits
from worldmove_core.model.levels import OWN, WORLD, Level, region_of
from worldmove_core.model.training import Networks
from worldmove_core.places.countries import countries
from worldmove_core.profile.build import Profile
from worldmove_core.sources.provenance import Provenance
from worldmove_core.storage import staged_file

FORMAT = 2  # format 1 lacks the levels' attendance
_MOST_WEIGHTS = 50_000_000  # a header could otherwise ask for any amount of memory


@dataclass(frozen=True)
class Model:
    """Everything that turns a profile into trajectories."""

    networks: Networks
    habits: Habits
    levels: dict[str, Level]
    card: dict[str, Any]  # `surveys` that it learnt from, and the `recipe`
    commute_tilt: list[float] | None = None  # of a fine-tuned model; see `commutes`
    noise_prior: float = 0.0  # see `prior`

    def adapted(self, profile: Profile) -> Profile:
        """A profile with this model's commute lengths, unless its flows were supplied."""
        if self.commute_tilt is None or profile.inputs["od"].status == "supplied":
            return profile
        label = Provenance("estimated", "Commuting model, with the lengths of a fine-tuned model")
        return profile.with_flows(commutes.tilted(profile.cells, profile.od, np.array(self.commute_tilt)), label)

    def level_in(self, area: Profile) -> tuple[str, Level]:
        """The name of the surveys whose level an area takes, and that level, with the area's own workers."""
        code = area.boundary.country_code
        region = next(name for name in (OWN, code, region_of(code), WORLD) if name in self.levels)
        level = self.levels[region]
        if region != OWN:
            level = level.adjusted(None, area.employed * level.attendance)
        return countries()[region].name if region == code else region, level

    def save(self, path: Path) -> None:
        """Write a new file."""
        levels = {region: asdict(level) for region, level in self.levels.items()}
        header = {"format": FORMAT, "habits": asdict(self.habits), "levels": levels, "card": self.card}
        header |= {"commute_tilt": self.commute_tilt, "noise_prior": self.noise_prior}
        weights = {key: w.half() if w.ndim == 2 else w for key, w in self.networks.state_dict().items()}
        with staged_file(path) as staging:
            staging.write_bytes(save(weights, {"worldmove": json.dumps(header)}))


@lru_cache(maxsize=4)
def load(path: Path, checksum: str) -> Model:
    """Read a model. The `checksum` only keeps a changed file from being served out of memory."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["worldmove"])
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
        if header["format"] > FORMAT:
            raise InputError(f"{path.name} was made by a later WorldMove (model format {header['format']}). Upgrade.")
        sizes = [tuple(header["card"]["recipe"][name]) for name in ("teacher", "student")]
        if any(width * width * depth > _MOST_WEIGHTS for width, depth in sizes):
            raise InputError(f"{path.name} describes a network above the limit of {_MOST_WEIGHTS:,} weights.")
        with torch.random.fork_rng(devices=[]):
            networks = Networks(*sizes)
        networks.load_state_dict(weights)
        levels = {region: Level(**level) for region, level in header["levels"].items()}
        return Model(
            networks.eval(),
            Habits(**header["habits"]),
            levels,
            header["card"],
            header["commute_tilt"],
            header["noise_prior"],
        )
    except (SafetensorError, KeyError, TypeError, RuntimeError, json.JSONDecodeError) as error:
        raise InputError(f"{path.name} is not a WorldMove model, or is damaged.") from error
