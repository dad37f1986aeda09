import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import worldmove_core as wm
from worldmove_core.model.bundle import load
from worldmove_core.model.networks.conditioning import CHANNELS, CONDITIONS
from worldmove_core.model.participation import OWN

FIRST = Path(__file__).parents[1] / "stored" / "format-1" / "model.safetensors"


def test_an_old_network_keeps_every_weight_and_ignores_the_new_conditions():
    networks = load(FIRST, "").networks
    weight = networks.weights["student.enter.weight"]
    assert np.array_equal(weight[:, weight.any(axis=0)], load_file(FIRST)["student.enter.weight"])
    noisy, conditions = (np.random.default_rng(0).standard_normal((5, n), np.float32) for n in (118, CONDITIONS))
    before = networks.velocity("student")(noisy, 1, conditions)
    conditions[:, CHANNELS["age"].start :] = 9
    assert np.array_equal(networks.velocity("student")(noisy, 1, conditions), before)


def test_an_old_fine_tuned_model_keeps_its_level_and_gains_ages_and_modes(tmp_path):
    with safe_open(FIRST, "np") as file:
        header = json.loads(file.metadata()["worldmove"])
    level = {"stay_home": 0.5, "commute": 0.25, "study": 0.1, "trips": 2.6}
    header |= {"levels": {OWN: level}, "commute_tilt": np.linspace(2, 0.5, 9).tolist()}
    header["card"]["surveys"] = ["fine-tuned on 500 people of Suva"]
    save_file(load_file(FIRST), tmp_path / "old.safetensors", {"worldmove": json.dumps(header)})
    run = wm.generate("Suva", people=3000, days=1, model=tmp_path / "old.safetensors")
    assert {name: run.info["level"][name] for name in level} == pytest.approx(level, abs=1e-3)
    assert (run.stays.groupby("person").size() == 1).mean() == pytest.approx(0.5, abs=0.03)
    assert (run.people.age.nunique(), run.stays["mode"].nunique() > 3) == (11, True)
    assert "fine-tuned" in run.inputs["od"].source


def test_an_old_model_can_be_fine_tuned(tmp_path):
    traces = wm.export(wm.generate("Suva", people=120, stay_home=0.7), "stays.csv", tmp_path / "stays.csv")
    tuned = wm.finetune(traces, tmp_path / "new.safetensors", model=FIRST)
    assert tuned.scores.after["Mean KS"] < tuned.scores.before["Mean KS"]
    assert len(wm.generate("Suva", people=9, model=tmp_path / "new.safetensors").people) == 9
