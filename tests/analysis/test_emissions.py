import numpy as np
import pytest

import worldmove_core as wm
from worldmove_core.analysis.emissions import speed
from worldmove_core.analysis.fleet import kg_a_km


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        (("0.5", "0.5"), None),
        (("50%", "50%"), None),
        (("50", "0.5"), "add up to 50.5"),
        (("1", "n/a"), "row 3: Share 'n/a'"),
    ],
)
def test_a_fleets_shares_make_a_whole(town, tmp_path, command, shares, cause):
    rows = "".join(f"=car{n},Petrol,{share},1,1\n" for n, share in enumerate(shares))
    (tmp_path / "fleet.csv").write_text(f"Vehicle,Fuel,Share,Occupancy,Size\n{rows}")
    status, _, error = command(
        "analyse", "emissions", town.folder, "--fleet", tmp_path / "fleet.csv", "--out", tmp_path / "out"
    )
    assert (status, (cause or "") in error) == (2 if cause else 0, True)
    if not cause:
        assert (tmp_path / "out" / "fleet.csv").read_text().splitlines()[1].startswith("'=car0,petrol,0.5,")


@pytest.mark.parametrize("analysis", ["epidemic", "emissions"])
def test_a_profile_cannot_be_analysed(analysis, command):
    status, _, error = command("analyse", analysis, wm.make_profile("Suva").folder)
    assert (status, "is a profile" in error) == (2, True)


def test_emissions(town):
    assert speed(np.array([1.0]), 46) == pytest.approx(40)
    assert kg_a_km("petrol", np.array(50.0)) == pytest.approx(2.31 * 0.0685, rel=0.01)
    found = wm.emissions(town)
    assert found.tables["half_hours"].vehicle.nunique() == 6
    assert found.tables["cells"].co2_tonnes.sum() == pytest.approx(found.summary["Tonnes of CO2 a weekday"])
    assert found.summary["Per cent less CO2 at the peaks"] > 30
    assert wm.emissions(town, wm.Traffic(peak_load=0)).summary["Per cent less CO2 at the peaks"] == pytest.approx(30)
