"""Train a model on a folder of travel surveys."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from worldmove_core.errors import InputError
from worldmove_core.model import surveys
from worldmove_core.model.bundle import Model
from worldmove_core.model.habits import Habits, count_habits
from worldmove_core.model.levels import Level, regional_levels
from worldmove_core.model.training import Examples, Networks, Recipe, fit_networks, joined
from worldmove_core.progress import Progress, silent


@dataclass(frozen=True)
class Corpus:
    """Training data, ready for the networks, and the tables that need only counting."""

    names: list[str]
    examples: Examples
    habits: Habits
    levels: dict[str, Level]

    def model(self, networks: Networks, recipe: Recipe) -> Model:
        """The model made of these tables and of networks that were fitted to the examples."""
        return Model(networks, self.habits, self.levels, {"surveys": self.names, "recipe": asdict(recipe)})


def read_corpus(data: Path, without: Collection[str] = (), seed: int = 0, progress: Progress = silent) -> Corpus:
    """Read `data`. A city named in `without` gives nothing: neither its diaries nor its row of any table."""
    folders = {folder.name: folder for folder in sorted((data / "diaries").glob("*")) if folder.is_dir()}
    if unknown := sorted(set(without) - set(folders)):
        raise InputError(f"{data / 'diaries'} has no survey named {', '.join(unknown)}.")
    names = [name for name in folders if name not in without]
    if not names:
        raise InputError(f"There is no survey to train on in {data / 'diaries'}.")
    # Each survey has its own generator, so that leaving one out changes nothing in the others.
    rngs, read, parts = {name: np.random.default_rng([seed, *name.encode()]) for name in names}, [], []
    for done, name in enumerate(names):
        progress("Reading surveys", done / len(names))
        read.append(surveys.read_survey(folders[name], rngs[name]))
    weekend = surveys.weekend_of(read)
    read = [surveys.with_weekdays(survey, weekend, rngs[survey.name]) for survey in read]
    for done, survey in enumerate(read):
        progress("Profiling surveys", done / len(read))
        parts += surveys.examples_of(survey, rngs[survey.name])

    others = surveys.other_levels(data / "behaviour")
    others["city"] = others.city.astype("str").str.lower().str.replace(" ", "_")
    others = others[~others.city.isin(without)]
    own = [
        {"city": survey.name, "country": survey.boundary.country_code, **asdict(surveys.level_of(survey))}
        for survey in read
    ]
    return Corpus(
        names,
        joined(parts, surveys.cells_with_pois(data / "commuting")),
        count_habits(pd.concat([survey.diaries.days for survey in read], ignore_index=True), weekend),
        regional_levels(pd.DataFrame([*own, *others.to_dict("records")])),
    )


def train(data: Path, recipe: Recipe, without: Collection[str] = (), progress: Progress = silent) -> Model:
    """A model trained from scratch."""
    corpus = read_corpus(data, without, recipe.seed, progress)
    return corpus.model(fit_networks(corpus.examples, recipe, progress), recipe)
