import numpy as np
import pandas as pd
import pytest

import worldmove_core as wm
from worldmove_core.analysis import laws, metrics
from worldmove_core.analysis.days import generated_days
from worldmove_core.model.diaries import Diaries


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
