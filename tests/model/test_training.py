"""Training on an invented survey, whose people keep odd hours."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely

import worldmove_core as wm
from worldmove_core.model.population import AGES
from worldmove_core.model.training import repetition
from worldmove_core.model.training.activity_chains import chains_of
from worldmove_core.model.training.corpus import train
from worldmove_core.model.training.fitting import TrainingConfig
from worldmove_core.model.training.surveys import diaries_of
from worldmove_core.places.boundary import Boundary
from worldmove_core.run import flows

BOX = (36.78, -1.32, 36.88, -1.22)
COLUMNS = ["person", "start_min", "end_min", "lon", "lat", "activity"]


def invented(folder, raster):
    """Workers work from 04:00 to 11:00. The young shop at 20:00 and the old at 09:00, for two hours."""
    rng = np.random.default_rng(0)
    stays = []
    people = []
    for person in range(900):
        age, status, activity, start, end = [
            (rng.choice(AGES[3:]), "employed", "work", 4, 11),
            (25, "other", "shop", 20, 22),
            (65, "other", "shop", 9, 11),
        ][person % 3]
        home, place = rng.uniform(BOX[:2], BOX[2:], (2, 2))
        stays += [
            (person, 0, 60 * start, *home, "home"),
            (person, 60 * start, 60 * end, *place, activity),
            (person, 60 * end, 1440, *home, "home"),
        ]
        people.append((person, age, "fm"[person % 2], status))
    folder.mkdir(parents=True)
    pd.DataFrame(stays, columns=COLUMNS).assign(day=0, weekday=-1, weight=1.0).to_parquet(folder / "stays.parquet")
    pd.DataFrame(people, columns=["person", "age", "sex", "status"]).to_parquet(folder / "people.parquet")
    (folder / "boundary.geojson").write_text(json.dumps(shapely.box(*BOX).__geo_interface__))
    raster(np.full((12, 12), 900), BOX).rename(folder / "population.tif")


def test_a_model_learns_its_surveys_hours_and_whose_they_are(tmp_path, raster):
    invented(tmp_path / "diaries" / "nowhere", raster)
    model = train(tmp_path, TrainingConfig(teacher=(64, 2), student=(64, 2), steps=900, batch=128, rate=1e-2))
    assert model.card["borrowed"] == ["repetition", "modes", "share_weights"]
    model.save(tmp_path / "model.safetensors")
    run = wm.generate(BOX, people=3000, days=2, model=tmp_path / "model.safetensors")
    trips = flows.trips(run.stays).merge(run.people)
    assert trips.query("purpose == 'work'").slot.between(7, 9).mean() > 0.9
    shopping = trips.query("purpose == 'shop' and status == 'other'").groupby("age").slot.median()
    assert shopping[[25, 65]].tolist() == pytest.approx([40, 18], abs=2)


def test_a_day_is_read_as_its_chain():
    visits = [
        ("work", 0, 1),
        ("home", 360, 0),
        ("shop", 600, 2),
        ("other", 605, 3),
        ("home", 700, 0),
        ("work", 1320, 1),
    ]
    ends = [start for _, start, _ in visits[1:]] + [1440]
    rows = [
        (0, start, end, 36.8 + place / 100, -1.3, doing)
        for (doing, start, place), end in zip(visits, ends, strict=True)
    ]
    boundary = Boundary.of_box(*BOX)
    diaries = diaries_of(pd.DataFrame(rows, columns=COLUMNS).assign(day=0, weekday=2, weight=1.0), boundary)
    found = chains_of(diaries, boundary.projection).days.iloc[0]
    assert found[["chain", "start", "end", "morning", "is_sound"]].tolist() == ["HAHW", 44, 48, 12, True]


def test_the_seattle_halves_share_no_household(data):
    fitted, held = (repetition.read_week(data / "behaviour" / "seattle_week", half) for half in (False, True))
    assert not set(fitted.household) & set(held.household)
    assert repetition.fit_repetition(held).work == pytest.approx(repetition.fit_repetition(fitted).work, abs=0.15)
