import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import worldmove_core as wm
from worldmove_core.analysis import finetuning, laws, metrics
from worldmove_core.analysis.days import days_of_file, generated_days
from worldmove_core.model.diaries import Diaries
from worldmove_core.model.participation import OWN


def days(*rows):
    xy = np.array(rows, complex)
    return Diaries(
        np.arange(len(xy)), np.zeros(len(xy), int), np.ones(len(xy)), xy[:, 0], xy, np.where(np.isnan(xy), -1, 0)
    )


def test_measures_by_hand():
    values = {
        name: sample[0].tolist() for name, sample in metrics.samples(days([0] * 12 + [3 + 4j] * 24 + [0] * 12)).items()
    }
    assert values == {
        "radius": [2.5],
        "jump length": [5, 5],
        "daily distance": [10],
        "duration": [6, 12, 6],
        "daily locations": [2],
    }
    gappy = metrics.samples(days([0] + [np.nan] * 46 + [2]))
    assert (gappy["radius"][0], gappy["jump length"][0], len(gappy["duration"][0])) == (1, 2, 0)


def test_distances_by_hand():
    assert metrics.ks((np.array([1, 2.0]), np.array([3, 1.0])), (np.array([1, 3.0]), np.ones(2))) == 0.5
    assert metrics.jsd(np.array([1, 0]), np.array([0.5, 0.5])) == pytest.approx(0.3113, abs=1e-4)
    assert metrics.cpc(np.array([4, 0]), np.array([1, 1])) == pytest.approx(1 / 3)
    assert metrics.rmse(np.array([4, 0]), np.array([1, 1])) == pytest.approx(5**0.5)


def test_measures_agree_with_fastmob():
    import fastmob

    town = wm.generate("Reykjavik", people=400, surroundings=False)
    stays = town.stays.query("day == 0")
    slots = stays.loc[stays.index.repeat(stays.end_slot - stays.start_slot)]
    times = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.tile(np.arange(48) * 30, 400), "min")
    fixes = pd.DataFrame(
        {"uid": slots.person.to_numpy(int), "datetime": times, "lat": slots.lat.to_numpy(), "lng": slots.lon.to_numpy()}
    )
    ours = metrics.samples(generated_days(town).take(np.arange(0, 2800, 7)))
    for name, measure in (
        ("radius", fastmob.radius_of_gyration),
        ("daily distance", fastmob.distance_straight_line),
        ("daily locations", fastmob.number_of_locations),
    ):
        assert measure(fixes).sort_values("uid").iloc[:, -1].to_numpy(float) == pytest.approx(
            ours[name][0], rel=0.01, abs=1e-3
        )


def test_laws_and_motifs():
    pareto = 1 + np.random.default_rng(0).pareto(1.2, 20_000)
    assert laws.power_law((pareto, np.ones(len(pareto))), 1, truncated=False) == pytest.approx(2.2, abs=0.05)
    assert [laws.motif_of(walk) for walk in ([7, 7], [1, 2, 1, 2, 1], [5, 1, 2, 5], [1, 2, 3, 2, 1])] == [
        "H",
        "HAH",
        "HABH",
        "HAHBH",
    ]


def test_exploration_and_predictability():
    routine = np.tile([0] * 24 + [1] * 24, (7, 1))
    roaming = np.arange(7).repeat(48).reshape(7, 48)
    random = np.random.default_rng(0).integers(8, size=(7, 48))
    assert (laws.exploration([routine]), laws.exploration([roaming])) == pytest.approx((0, 1), abs=1e-9)
    assert laws.predictability([0 * routine]) == 1
    assert laws.predictability([routine]) > 0.95 > 0.5 > laws.predictability([random])


def test_a_runs_exponents_stand_beside_the_surveys(town):
    found = wm.validate(town).laws
    assert 0.85 < found.generated["predictability"] < 1
    assert 0.2 < found.generated["exploration"] < 0.8
    assert found[["surveys from", "surveys to"]].dropna().shape == (4, 2)


def test_a_run_matches_its_own_export(town, tmp_path, command):
    path = wm.export(town, "trackintel", tmp_path / "out") / "staypoints.csv"
    result = json.loads(command("validate", town.folder, "--against", path, "--json")[1])
    assert result["scores"]["Mean KS"] < 0.03
    assert result["scores"]["CPC at 4 km"] > 0.95
    assert "Zipf rank" in command("validate", town.folder)[1]


def test_fine_tuning_learns_a_level_and_keeps_no_trace(tmp_path, monkeypatch):
    traces = wm.export(wm.generate("Suva", people=300, stay_home=0.6, commute=0.3), "stays.csv", tmp_path / "stays.csv")
    monkeypatch.setenv("WORLDMOVE_CACHE", str(tmp_path / "cache"))
    tuned = wm.finetune(traces, tmp_path / "m.safetensors")
    assert not (tmp_path / "cache").exists()
    assert tuned.scores.after["Mean KS"] < 0.7 * tuned.scores.before["Mean KS"]
    assert wm.generate("Suva", people=10, model=tmp_path / "m.safetensors").info["level"]["stay_home"] == pytest.approx(
        0.6, abs=0.06
    )


def test_a_fit_that_does_not_help_is_not_handed_over(tmp_path, monkeypatch):
    def harm(model, area, *_):
        return replace(model, rates={OWN: model.participation(area, 0.9, 0.05).rates})

    monkeypatch.setattr(finetuning, "tune", harm)
    run = wm.generate("Suva", people=300)
    tuned = wm.finetune(wm.export(run, "stays.csv", tmp_path / "stays.csv"), tmp_path / "m.safetensors")
    assert (tuned.verdict, tuned.place) == (finetuning.UNCHANGED, "Suva")
    assert wm.generate("Suva", people=300, model=tmp_path / "m.safetensors").stays.equals(run.stays)


def test_nantes_gets_the_gain_that_fine_tuning_reports(data, tmp_path):
    survey = pd.read_parquet(path := data / "diaries" / "nantes" / "stays.parquet")
    survey[survey.person % 4 == 0].to_parquet(tmp_path / "some.parquet")
    tuned = wm.finetune(tmp_path / "some.parquet", tmp_path / "m.safetensors")
    before, after = (
        wm.validate(wm.generate("Nantes", model=model), path).scores["Mean KS"]
        for model in (None, tmp_path / "m.safetensors")
    )
    assert (tuned.place, after <= before) == ("Nantes", True)
    assert after == pytest.approx(tuned.scores.after["Mean KS"], abs=0.025)


def test_only_a_surveyed_country_counts_as_backed():
    assert [wm.validate(wm.generate(city, people=50)).backed for city in ("Suva", "Hobart")] == [False, True]


def test_a_gap_is_not_time_at_home(tmp_path):
    run = wm.generate("Suva", people=300)
    stays = pd.read_parquet(wm.export(run, "stays.parquet", tmp_path / "stays.parquet"))
    rng = np.random.default_rng(0)
    slots = stays.loc[stays.index.repeat(stays.end_slot - stays.start_slot)]
    slots["datetime"] = slots.start_time + pd.to_timedelta(slots.groupby(level=0).cumcount() * 30 + 10, "min")
    slots[rng.random(len(slots)) < 0.1][["person", "lon", "lat", "datetime"]].to_csv(
        path := tmp_path / "pings.csv", index=False
    )
    assert days_of_file(run, path)[0].whole.mean() < 0.01
    level = wm.finetune(path).model.participation(run.profile())
    assert level.stay_home == pytest.approx(run.info["level"]["stay_home"], abs=0.1)


def test_real_check_ins(data):
    tuned = wm.finetune(data / "sparse" / "new_york_checkins" / "stays.parquet")
    assert tuned.report["Days with gaps"] > 5000
    assert tuned.scores.after["Mean KS"] < tuned.scores.before["Mean KS"]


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


def test_the_verdict_tells_a_match_from_noise(town, tmp_path):
    stays = pd.read_csv(wm.export(wm.generate("Reykjavik", people=400, seed=1), "stays.csv", tmp_path / "real.csv"))
    noise = stays.assign(activity=stays.activity.where(stays.start_slot == 0, "other"))
    noise.loc[stays.start_slot > 0, ["lon", "lat"]] = (
        town.cells[["lon", "lat"]].sample((stays.start_slot > 0).sum(), replace=True, random_state=0).to_numpy()
    )
    noise.to_csv(tmp_path / "noise.csv", index=False)
    real, fake = (wm.validate(town, tmp_path / name) for name in ("real.csv", "noise.csv"))
    assert (real.verdict[0][:13], len(real.verdict), fake.verdict[0][:12]) == ("A close match", 1, "A poor match")
    assert 0 < real.halves["Mean KS"] < 0.08


def test_the_verdict_says_when_the_model_learnt_from_that_city(tmp_path):
    run = wm.generate("Nantes", people=150, days=1)
    assert (
        "trained on the survey of Nantes"
        in wm.validate(run, wm.export(run, "stays.csv", tmp_path / "s.csv")).verdict[-1]
    )
