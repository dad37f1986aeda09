import json

import pandas as pd

import worldmove_core as wm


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


def test_only_a_surveyed_country_counts_as_backed():
    assert [wm.validate(wm.generate(city, people=50)).backed for city in ("Suva", "Hobart")] == [False, True]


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
