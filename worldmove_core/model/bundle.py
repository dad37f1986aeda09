"""A model as one safetensors file: the networks' weights, and its tables as JSON in the header."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from worldmove_core.errors import InputError
from worldmove_core.model.habits import Habits
from worldmove_core.model.levels import WORLD, Level, region_of
from worldmove_core.model.training import Networks

FORMAT = 1
_MOST_WEIGHTS = 50_000_000  # a header could otherwise ask for any amount of memory


@dataclass(frozen=True)
class Model:
    """Everything that turns a profile into trajectories."""

    networks: Networks
    habits: Habits
    levels: dict[str, Level]
    card: dict[str, Any]  # `surveys` that it learnt from, and the `recipe`

    def level_in(self, country_code: str) -> tuple[str, Level]:
        """The region whose level a country takes, and that level."""
        region = region_of(country_code) if region_of(country_code) in self.levels else WORLD
        return region, self.levels[region]

    def save(self, path: Path) -> None:
        """Write the file, whole or not at all."""
        levels = {region: asdict(level) for region, level in self.levels.items()}
        header = {"format": FORMAT, "habits": asdict(self.habits), "levels": levels, "card": self.card}
        weights = {key: w.half() if w.ndim == 2 else w for key, w in self.networks.state_dict().items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as staging:
            Path(staging, path.name).write_bytes(save(weights, {"worldmove": json.dumps(header)}))
            os.replace(Path(staging, path.name), path)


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
        return Model(networks.eval(), Habits(**header["habits"]), levels, header["card"])
    except (SafetensorError, KeyError, TypeError, RuntimeError, json.JSONDecodeError) as error:
        raise InputError(f"{path.name} is not a WorldMove model, or is damaged.") from error
