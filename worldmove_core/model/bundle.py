"""A model as one safetensors file: the networks' weights, and its tables as JSON in the header."""

import json
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.errors import InputError
from worldmove_core.model import commutes, migration
from worldmove_core.model.networks.modules import Networks
from worldmove_core.model.networks.timing import TIMINGS
from worldmove_core.model.networks.vectors import PLACES_WIDTH
from worldmove_core.model.participation import OWN, Participation, areas_of, commuting, movable
from worldmove_core.model.population import composition
from worldmove_core.model.tables import SCHEMA, Tables, read_header
from worldmove_core.places.countries import countries
from worldmove_core.profile.build import Profile
from worldmove_core.sources.provenance import Provenance
from worldmove_core.storage import staged_file

FORMAT = 3
_MOST_WEIGHTS = 50_000_000  # a header could otherwise ask for any amount of memory


@dataclass(frozen=True, kw_only=True)
class Model(Tables):
    """Everything that turns a profile into trajectories."""

    networks: Networks

    def adapted(self, profile: Profile) -> Profile:
        """A profile with this model's commute lengths, unless its flows were supplied."""
        if self.commute_factors is None or profile.inputs["od"].status == "supplied":
            return profile
        label = Provenance("estimated", "Commuting model, with the lengths of a fine-tuned model")
        return profile.with_flows(commutes.reweighted(profile.cells, profile.od, np.array(self.commute_factors)), label)

    def region_for(self, country_code: str) -> str:
        """The key of the rates that a country takes."""
        return next(name for name in (OWN, *areas_of(country_code)) if name in self.rates)

    def participation(
        self, area: Profile, stay_home: float | None = None, commute: float | None = None
    ) -> Participation:
        """An area's people and rates, under any shares of them that a user has set."""
        country = countries()[area.boundary.country_code]
        rates = self.rates[self.region_for(area.boundary.country_code)]
        if commute is not None:
            rates = commuting(rates, commute, composition(country, self.ages, country.employed))
        employed = area.employed if rates.employed is None else rates.employed
        usual = Participation(composition(country, self.ages, employed, rates.students), rates, self.effects)
        if stay_home is None:
            return usual
        return usual.with_stay_home(stay_home, movable(None, commute))

    def save(self, path: Path) -> None:
        """Write a new file."""
        tables = Tables(**{field.name: getattr(self, field.name) for field in fields(Tables)})
        header = json.dumps({"format": FORMAT, **SCHEMA.dump_python(tables)}, separators=(",", ":"))
        weights = {key: w.half() if w.ndim == 2 else w for key, w in self.networks.state_dict().items()}
        with staged_file(path) as staging:
            staging.write_bytes(save(weights, {"worldmove": header}))


@lru_cache(maxsize=4)
def load(path: Path, checksum: str) -> Model:
    """Read a model. The `checksum` only keeps a changed file from being served out of memory."""
    try:
        header = read_header(path)
        if header["format"] > FORMAT:
            raise InputError(f"{path.name} was made by a later WorldMove (model format {header['format']}). Upgrade.")
        sizes = [tuple(header["card"]["recipe"][name]) for name in ("teacher", "student")]
        if any(width * width * depth > _MOST_WEIGHTS for width, depth in sizes):
            raise InputError(f"{path.name} describes a network above the limit of {_MOST_WEIGHTS:,} weights.")
        with safe_open(path, "pt") as file:
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
        if header["format"] < FORMAT:
            header = migration.tables(header, read_header(BUNDLED_MODEL))
            weights = migration.weights(weights)
        with torch.random.fork_rng(devices=[]):
            networks = Networks(sizes[0], sizes[1], TIMINGS[len(weights["student.leave.bias"]) - PLACES_WIDTH])
        networks.load_state_dict(weights)
        return Model(**vars(SCHEMA.validate_python(header)), networks=networks.eval())
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, RuntimeError, ValueError) as error:
        raise InputError(f"{path.name} is not a WorldMove model, or is damaged.") from error
