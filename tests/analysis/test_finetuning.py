from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import worldmove_core as wm
from worldmove_core.analysis import finetuning
from worldmove_core.analysis.days import days_of_file
from worldmove_core.model.participation import OWN


@pytest.fixture(scope="module")
def homebodies(tmp_path_factory):
    """A fit to people of whom 60% stay home, and the folder of its model and of the cache that it was given."""
    folder = tmp_path_factory.mktemp("homebodies")
    traces = wm.export(wm.generate("Suva", people=300, stay_home=0.6, commute=0.3), "stays.csv", folder / "stays.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDMOVE_CACHE", str(folder / "cache"))
        return wm.finetune(traces, folder / "m.safetensors"), folder


def test_fine_tuning_learns_a_level(homebodies):
    tuned, folder = homebodies
    assert tuned.scores.after["Mean KS"] < 0.7 * tuned.scores.before["Mean KS"]
    level = wm.generate("Suva", people=10, model=folder / "m.safetensors").info["level"]
    assert level["stay_home"] == pytest.approx(0.6, abs=0.06)


def test_fine_tuning_leaves_nothing_in_the_cache(homebodies):
    assert not (homebodies[1] / "cache").exists()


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
