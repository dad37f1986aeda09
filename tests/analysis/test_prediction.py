import worldmove_core as wm


def test_synthetic_people_help_to_predict_their_own_kind(tmp_path):
    real = wm.export(wm.generate("Nairobi", people=150, seed=1), "stays.csv", tmp_path / "real.csv")
    assert wm.prediction(wm.generate("Nairobi", people=5000), real).summary["Top-5 gain in points, 25% real"] > 2
