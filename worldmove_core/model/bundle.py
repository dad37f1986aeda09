"""A model as one safetensors file: the networks' weights, and its tables as JSON in the header."""

import json
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.errors import InputError
from worldmove_core.model import commutes, migration
from worldmove_core.model.networks.trained import Networks
from worldmove_core.model.participation import OWN, Participation, areas_of, commuting, movable
from worldmove_core.model.population import composition
from worldmove_core.model.tables import SCHEMA, Tables, read_header
from worldmove_core.places.countries import countries
from worldmove_core.profile.build import Profile
from worldmove_core.sources.provenance import Provenance
from worldmove_core.storage import staged_file

FORMAT = 3
_MOST_WEIGHTS = 50_000_000  # a larger network would hold a shared server for hours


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
        weights = {key: w.astype(np.float16) if w.ndim == 2 else w for key, w in self.networks.weights.items()}
        with staged_file(path) as staging:
            staging.write_bytes(save(weights, {"worldmove": header}))


@lru_cache(maxsize=4)
def load(path: Path, checksum: str) -> Model:
    """Read a model. The `checksum` only keeps a changed file from being served out of memory."""
    try:
        header = read_header(path)
        if header["format"] > FORMAT:
            raise InputError(f"{path.name} was made by a later WorldMove (model format {header['format']}). Upgrade.")
        weights = {key: w.astype(np.float32) if w.dtype.kind == "f" else w for key, w in load_file(path).items()}
        if sum(weight.size for weight in weights.values()) > _MOST_WEIGHTS:
            raise InputError(f"{path.name} holds networks above the limit of {_MOST_WEIGHTS:,} weights.")
        if header["format"] < FORMAT:
            header = migration.tables(header, read_header(BUNDLED_MODEL))
            weights = migration.weights(weights)
        (networks := Networks(weights)).check()
        return Model(**vars(SCHEMA.validate_python(header)), networks=networks)
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is not a WorldMove model, or is damaged.") from error
