from dataclasses import replace

import numpy as np
import pytest

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load


@pytest.fixture(scope="module")
def melbourne(data):
    """Examples of the people whom the bundled model learnt from, of 120 of their days, and of those in reserve."""
    from worldmove_core.model.training import surveys
    from worldmove_core.model.training.examples import examples_in, index_of
    from worldmove_core.model.training.rates import ASSUMED_WEEKEND

    def examples(reserve, *sizes):
        rng = np.random.default_rng(0)
        survey = surveys.read_survey(data / "diaries" / "melbourne", rng, reserve)
        survey = surveys.with_weekdays(survey, ASSUMED_WEEKEND, rng)
        index = index_of(survey, survey.boundary)
        rank = rng.permutation(len(survey.days))
        return [
            examples_in(replace(survey, chains=survey.chains.take(rank < n)), survey.boundary, index) for n in sizes
        ]

    return *examples(False, np.inf, 120), *examples(True, np.inf)


def test_the_bundled_model_is_private(melbourne):
    from worldmove_core.analysis.privacy import attack

    members, _, others = melbourne
    assert max(attack(load(BUNDLED_MODEL, "").networks, members, others).values()) <= 0.55


def test_the_attacks_expose_an_overfitted_model(melbourne):
    from worldmove_core.analysis.privacy import attack
    from worldmove_core.model.training.fitting import TrainingConfig, fit_denoisers

    _, few, others = melbourne
    overfitted = fit_denoisers(load(BUNDLED_MODEL, "").networks, few, TrainingConfig(steps=700, batch=128))
    assert min(attack(overfitted, few, others).values()) > 0.7
