import gzip

import worldmove_core as wm
from tests.conftest import ROOT
from worldmove_core.model import bundle

STORED = ROOT / "tests" / "stored"


def test_stored_runs_and_models_of_every_format_open(tmp_path):
    for folder in STORED.glob("*/run"):
        run = wm.Run(folder)
        assert run.stays.person.nunique() == len(run.people) == 20
        assert len(list(wm.export(run, "csv", tmp_path / folder.parent.name).glob("*.csv"))) >= 8
        assert wm.emissions(run).summary["Tonnes of CO2 a weekday"] > 0
        assert (
            '<leg mode="'
            in gzip.decompress(
                (wm.export(run, "matsim", tmp_path / f"plans-{folder.parent.name}") / "plans.xml.gz").read_bytes()
            ).decode()
        )
        for model in STORED.glob("*/model.safetensors"):
            assert len(wm.generate(run, people=5, model=model).people) == 5
    assert len(list(STORED.glob("*/model.safetensors"))) == bundle.FORMAT
