import numpy as np
import pandas as pd
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st

import worldmove_core as wm
from worldmove_core.analysis import metrics, presence, summaries
from worldmove_core.analysis.days import days_of_file, generated_days
from worldmove_core.analysis.zones import Zones
from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load
from worldmove_core.model.day import SLOTS
from worldmove_core.model.networks import encoder
from worldmove_core.model.networks.backends import torch_backend
from worldmove_core.model.networks.conditioning import CONDITIONS
from worldmove_core.model.training.devices import gpu_or_cpu
from worldmove_core.model.training.modules import Trainable
from worldmove_core.profile.cells import features

PLACES = ["Suva", "Tromso", (179.9, -16.9, -179.85, -16.7), (36.80, -1.30, 36.82, -1.28)]


@given(
    st.sampled_from(PLACES),
    st.integers(1, 150),
    st.integers(1, 9),
    st.integers(0, 2**40),
    st.sampled_from(["square", "h3"]),
)
def test_days_tile_and_people_are_conserved(place, people, days, seed, grid):
    run = wm.generate(place, people=people, days=days, seed=seed, grid=grid)
    stays = run.stays
    assert len(run.people) == people
    assert (stays.start_slot == stays.end_slot.shift(fill_value=0) % SLOTS).all()
    assert (stays.end_slot > stays.start_slot).all()
    assert (stays.start_slot == 0).sum() == (stays.end_slot == SLOTS).sum() == people * days
    assert run.people.weight[run.people.inside].sum() == pytest.approx(run.info["population"], abs=1)
    assert presence.present(Zones(run, 2)).sum(axis=1) == pytest.approx(run.weights.sum(), rel=1e-4)
    for activity, anchor in (("home", "home"), ("work", "work"), ("education", "school")):
        there = stays[stays.activity == activity]
        assert (there.cell.to_numpy() == run.people[anchor].to_numpy(float)[there.person]).all()
    mornings = stays[(stays.start_slot == 0) & (stays.day > 0) & stays["mode"].isna()]
    assert (mornings.cell.to_numpy() == stays.cell.to_numpy()[mornings.index - 1]).all()


def test_the_same_seed_gives_the_same_run(town, monkeypatch, tmp_path):
    monkeypatch.setenv("WORLDMOVE_CACHE", str(tmp_path))
    assert wm.generate("Reykjavik", people=400).info["files"] == town.info["files"]
    assert not wm.generate("Reykjavik", people=400, seed=1).stays.equals(town.stays)


def test_the_cores_do_not_bear_on_a_run(city, monkeypatch, tmp_path):
    monkeypatch.setenv("WORLDMOVE_CACHE", str(tmp_path))
    monkeypatch.setattr("worldmove_core.repeatable.MOST_THREADS", 1)
    assert wm.generate("Nairobi", people=6000).info["files"] == city.info["files"]


def test_numpy_and_torch_give_the_same_networks(town):
    networks = load(BUNDLED_MODEL, "").networks
    trainable = Trainable.of(networks)
    rng = np.random.default_rng(0)
    noisy, conditions = (
        rng.standard_normal((9, n), np.float32) for n in (trainable.student.leave.out_features, CONDITIONS)
    )
    in_torch = trainable.student(torch.tensor(noisy), 1.2, torch.tensor(conditions)).detach().numpy()
    assert networks.velocity("student")(noisy, 1.2, conditions) == pytest.approx(in_torch, abs=1e-4)
    inputs = torch.tensor(encoder.scaled(features(town.cells)))
    embedded = encoder.encode(trainable.autoencoder.state_dict(), torch_backend(), inputs).numpy()
    assert networks.embed(features(town.cells)) == pytest.approx(embedded, abs=1e-4)


def test_homes_follow_density_and_people_default_to_a_share():
    run = wm.generate("Reykjavik", days=1)
    assert len(run.people) == pytest.approx(run.info["population"] / 100, abs=1)
    homes = np.bincount(run.people.home, minlength=len(run.cells))
    cells = run.cells[run.cells.inside]
    assert np.abs(homes[cells.cell] - cells.population * run.info["sampling_fraction"]).max() < 1.1


def test_the_level_can_be_set():
    run = wm.generate("Suva", people=4000, days=1, stay_home=0.5, commute=0.4)
    doings = run.stays.groupby("person").activity.agg(set)
    assert (doings == {"home"}).mean() == pytest.approx(0.5, abs=0.03)
    assert doings.map(lambda done: "work" in done).mean() == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize(("city", "rest"), [("Suva", [5, 6]), ("Aqaba", [4, 5])])
def test_weekends_fall_on_the_countrys_own_days(city, rest):
    run = wm.generate(city, people=1500)
    assert (
        sorted(run.stays[run.stays.activity == "work"].groupby("day").size().nsmallest(2).index)
        == rest
        == run.days_of(True)
    )


def test_people_return_to_known_places():
    stays = wm.generate("Nairobi", people=2000).stays.dropna(subset="mode")
    secondary = stays.query("activity in ['shop', 'leisure', 'other']")
    is_often_out = secondary.groupby("person").day.transform("size") >= 5
    assert secondary.duplicated(["person", "cell"])[is_often_out].mean() > 0.24


def test_a_drawn_box_is_no_island(data):
    survey = data / "diaries" / "santiago"
    run = wm.generate((-70.677, -33.465, -70.623, -33.42), population=survey / "population.tif", people=10_000, days=5)
    inside = presence.present(zones := Zones(run, 1))[:, np.unique(zones.of_cell[run.cells.inside])].sum(axis=1)
    assert inside[24] > 1.3 * inside[7]
    real = days_of_file(run, survey / "stays.parquet")[0]
    scores = metrics.compare(*metrics.seen_like(generated_days(run), real.take(real.weekday < 5), False))
    assert scores["KS of jump length"] <= 0.15  # 0.12 to 0.14, by the seed; an island has over 0.3
    assert wm.make_profile(run.boundary.shape, surroundings=False).cells.inside.all()


def test_pois_draw_visits_and_leave_the_rhythm(data):
    runs = [wm.generate("Las Palmas", people=5000, pois=pois) for pois in (None, data / "pois" / "las_palmas.parquet")]
    shops = runs[1].cells.set_index(["lon", "lat"]).filter(regex="poi_(shop|retail|commodity)").sum(axis=1)
    visits = [run.stays.query("activity == 'shop'").value_counts(["lon", "lat"], normalize=True) for run in runs]
    before, after = (
        np.minimum(shares.reindex(shops.index, fill_value=0), shops / shops.sum()).sum() for shares in visits
    )
    assert after > before + 0.03
    assert (summaries.rhythm(runs[0], [0, 1, 2]) - summaries.rhythm(runs[1], [0, 1, 2])).abs().to_numpy().max() < 0.03


def test_the_noise_prior_changes_only_places(town, tmp_path):
    from dataclasses import replace

    replace(load(BUNDLED_MODEL, ""), noise_prior=0.5).save(tmp_path / "prior.safetensors")
    shaped = wm.generate("Reykjavik", people=400, model=tmp_path / "prior.safetensors")
    assert not shaped.stays.equals(town.stays)
    assert len(shaped.stays) == pytest.approx(len(town.stays), rel=0.05)


def test_an_embedding_stays_put_when_pois_arrive(data):
    cells = wm.make_profile("Las Palmas", pois=data / "pois" / "las_palmas.parquet").cells
    known, withheld = (
        load(BUNDLED_MODEL, "").networks.embed(features(table)) for table in (cells, cells.filter(regex="^(?!poi_)"))
    )
    assert known.shape == (len(cells), 8)
    assert np.abs(known - withheld).mean() < 0.3 * known.std()


def test_training_leaves_a_city_out(data, tmp_path, command):
    for city in ("nantes", "buenos_aires"):
        (tmp_path / "diaries" / city).mkdir(parents=True)
        for file in (data / "diaries" / city).iterdir():
            (tmp_path / "diaries" / city / file.name).write_bytes(file.read_bytes())
    assert (
        command(
            "train",
            tmp_path,
            "--out",
            model := tmp_path / "m.safetensors",
            "--without",
            "buenos_aires",
            "--steps",
            5,
            "--batch",
            16,
        )[0]
        == 0
    )
    assert wm.generate("Suva", people=20, model=model).info["model"]["surveys"] == ["nantes"]
    assert "AR" not in load(model, "").rates


def test_a_pickle_is_not_a_model(tmp_path):
    torch.save(pd.Series([shapely.Point()]), tmp_path / "model.pt")
    with pytest.raises(wm.InputError, match="not a WorldMove model"):
        wm.generate("Suva", model=tmp_path / "model.pt")


def test_a_gpu_that_is_too_old_is_passed_over(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert gpu_or_cpu() == "cpu"
