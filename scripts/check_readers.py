"""Load the scikit-mobility, kepler.gl and flowmap.blue exports with those tools' own code.

python scripts/check_readers.py

It needs Node.js 26 and `micromamba`, and installs about 1.5 GB under build/, which is why the tests do not run it.
scikit-mobility wants an older Python. flowmap.blue is in no registry, so the library behind it reads that export.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from packages import BUILD

import worldmove_core as wm
from worldmove_core.run import flows

READERS = Path(__file__).parent / "readers"
NPM = ["@kepler.gl/processors@3.2.6", "@kepler.gl/layers@3.2.6", "@flowmap.gl/data@9.4.0", "d3-dsv@3", "esbuild@0.28"]
PYPI = ["scikit-mobility==1.3.1", "numpy<2", "shapely<2", "fiona<1.10"]


def read_by_skmob(folder: Path) -> dict[str, float]:
    if not (python := BUILD / "skmob" / "bin" / "python").exists():
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", BUILD / "skmob", "-c", "conda-forge", "python=3.9", "pip"], check=True
        )
    subprocess.run([python, "-m", "pip", "install", "-q", "--prefer-binary", *PYPI], check=True)
    return json.loads(subprocess.check_output([python, "-I", READERS / "with_skmob.py", folder]))


def read_by_viewers(kepler: Path, flowmap: Path) -> dict[str, float]:
    if not ((folder := BUILD / "viewers") / "node_modules").exists():
        install = ["npm", "install", "--silent", "--legacy-peer-deps", "--ignore-scripts", "--prefix", folder]
        subprocess.run([*install, *NPM], check=True)
    script = shutil.copy(READERS / "with_viewers.js", folder)
    bundle = [folder / "node_modules" / ".bin" / "esbuild", script, "--bundle", "--platform=node", "--log-level=error"]
    subprocess.run([*bundle, "--external:parquet-wasm", f"--outfile={folder / 'bundle.cjs'}"], check=True)
    return json.loads(subprocess.check_output(["node", folder / "bundle.cjs", kepler, flowmap]))


def main() -> None:
    run = wm.generate("Reykjavik", people=400)
    with tempfile.TemporaryDirectory() as scratch:
        skmob, kepler, flowmap = (wm.export(run, name, Path(scratch, name)) for name in ("skmob", "kepler", "flowmap"))
        read = read_by_skmob(skmob) | read_by_viewers(kepler, flowmap)
    expected = {
        "skmob people": 400,
        "skmob rows": len(run.stays),
        "skmob radii": 400,
        "skmob commuters": run.od.commuters.sum(),
        "kepler is trips": 1,
        "kepler trips": 400,
        "kepler days": 7,
        "flowmap trips": run.weights[flows.trips(run.stays).person].sum(),
        "flowmap is hourly": 1,
    }
    print(json.dumps(read, indent=1))
    assert read == pytest.approx(expected, rel=1e-3), expected


if __name__ == "__main__":
    main()
