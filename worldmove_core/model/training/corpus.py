"""Train a model on a folder of travel surveys."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.errors import InputError
from worldmove_core.model.bundle import Model, load
from worldmove_core.model.networks.trained import Networks
from worldmove_core.model.training import examples, frequencies, mode_shares, modes, rates, repetition, surveys
from worldmove_core.model.training.fitting import TrainingConfig, fit_networks
from worldmove_core.model.training.imputation import with_people
from worldmove_core.places.boundary import Boundary
from worldmove_core.progress import Progress, silent


@dataclass(frozen=True)
class Corpus:
    """Training data, ready for the networks, and the `Tables` that are fitted without them."""

    names: list[str]
    examples: examples.Examples
    tables: dict[str, Any]
    borrowed: list[str]  # the tables for which there was no data, which are the bundled model's

    def model(self, networks: Networks, config: TrainingConfig) -> Model:
        """The model made of these tables and of networks that were fitted to the examples."""
        card = {"surveys": self.names, "recipe": asdict(config), "borrowed": self.borrowed}
        return Model(card=card, **self.tables, networks=networks)


def _respondents(read: list[surveys.Survey]) -> list[surveys.Respondents]:
    return [surveys.Respondents(s.name, s.boundary.country_code, s.days, s.is_complete, s.whole_week) for s in read]


def read_corpus(data: Path, without: Collection[str] = (), seed: int = 0, progress: Progress = silent) -> Corpus:
    """Read `data`. A city named in `without` gives nothing: neither its diaries nor its row of any table."""
    folders = {folder.name: folder for folder in sorted((data / "diaries").glob("*")) if folder.is_dir()}
    if unknown := sorted(set(without) - set(folders)):
        raise InputError(f"{data / 'diaries'} has no survey named {', '.join(unknown)}.")
    if not (names := [name for name in folders if name not in without]):
        raise InputError(f"There is no survey to train on in {data / 'diaries'}.")
    # Each survey has its own generator, so that leaving one out changes little in the others.
    rngs = {name: np.random.default_rng([seed, *name.encode()]) for name in names}
    behaviour = data / "behaviour"
    read = []
    for done, name in enumerate(names):
        progress("Reading surveys", done / len(names))
        read.append(surveys.read_survey(folders[name], rngs[name]))
    national = surveys.read_nhts(behaviour / "us_nhts2022", np.random.default_rng(seed))
    weekend = rates.weekend_of(_respondents(read) + national)
    donors = pd.concat([survey.days for survey in read])
    read = [
        surveys.with_weekdays(s.with_days(with_people(s.days, donors, rngs[s.name])), weekend, rngs[s.name])
        for s in read
    ]

    parts: list[examples.Examples] = []
    trips: list[modes.SurveyedTrips] = []
    for done, survey in enumerate(read):
        progress("Profiling surveys", done / len(read))
        index = examples.index_of(survey, survey.boundary)
        parts += examples.examples_of(survey, index, rngs[survey.name])
        trips += filter(None, [modes.trips_of(survey, index)])

    progress("Fitting the tables", 0)
    respondents = _respondents(read) + national
    week = behaviour / "seattle_week"
    complete = [survey for survey in respondents if survey.is_complete]
    left_out = [Boundary.of_file(folders[name] / "boundary.geojson").projection for name in without]
    cities = mode_shares.read_cities(behaviour, trips)
    tables: dict[str, Any] = {
        "ages": complete and rates.age_profile(complete),
        "effects": complete and rates.effects_of(complete),
        "repetition": week.is_dir() and repetition.fit_repetition(repetition.read_week(week)),
        "modes": modes.fit_modes(trips),
        "share_weights": cities is not None and mode_shares.fit_shares(cities, trips, left_out),
        "weekend": weekend.round(4).tolist(),
        "frequencies": frequencies.counted(
            pd.concat([s.days.assign(person=s.name + s.days.person.astype("str")) for s in read], ignore_index=True)
        ),
    }
    borrowed = [name for name, table in tables.items() if not table]
    tables |= {name: getattr(load(BUNDLED_MODEL, ""), name) for name in borrowed}
    summaries = rates.read_summaries(behaviour / "ithim_cities" / "summary.csv")
    summaries = summaries[~summaries.city.isin(without)]
    tables["rates"] = rates.regional_rates(respondents, summaries, tables["ages"], tables["effects"])
    return Corpus(names, examples.joined(parts, examples.cells_with_pois(data / "commuting")), tables, borrowed)


def train(data: Path, config: TrainingConfig, without: Collection[str] = (), progress: Progress = silent) -> Model:
    """A model trained from scratch."""
    corpus = read_corpus(data, without, config.seed, progress)
    return corpus.model(fit_networks(corpus.examples, config, progress), config)
