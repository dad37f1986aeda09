from dataclasses import replace

import numpy as np


def test_the_bundled_model_is_private_and_an_overfitted_one_is_not(data):

    from worldmove_core.analysis.privacy import attack
    from worldmove_core.environment import BUNDLED_MODEL
    from worldmove_core.model.bundle import load
    from worldmove_core.model.training import surveys
    from worldmove_core.model.training.examples import examples_in, index_of
    from worldmove_core.model.training.fitting import TrainingConfig, fit_denoisers
    from worldmove_core.model.training.rates import ASSUMED_WEEKEND

    def examples(reserve, people=None):
        rng = np.random.default_rng(0)
        survey = surveys.with_weekdays(
            surveys.read_survey(data / "diaries" / "melbourne", rng, reserve), ASSUMED_WEEKEND, rng
        )
        rows = rng.permutation(len(survey.days)) < (people or np.inf)
        return examples_in(
            replace(survey, chains=survey.chains.take(rows)), survey.boundary, index_of(survey, survey.boundary)
        )

    networks = load(BUNDLED_MODEL, "").networks
    others = examples(True)
    few = examples(False, 120)
    assert max(attack(networks, examples(False), others).values()) <= 0.55
    assert min(attack(fit_denoisers(networks, few, TrainingConfig(steps=700, batch=128)), few, others).values()) > 0.7
