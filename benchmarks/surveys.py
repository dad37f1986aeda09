"""What the benchmarks share: the surveys, the yardstick, and models that are trained once and kept under build/."""

import json
import os
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("WORLDMOVE_SHARED", ROOT.parent / "shared"))
DATA, KEPT = SHARED / "data", ROOT / "build" / "benchmarks"
CITIES = ("santiago", "sao_paulo", "melbourne", "nantes", "buenos_aires")
PEOPLE = 20_000
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "small": {"teacher": (128, 2), "student": (96, 2)},
    "large": {"teacher": (384, 4), "student": (256, 3)},
    "no-embedding": {"embedding": False},
}

_scratch = tempfile.TemporaryDirectory()
os.environ.update(WORLDMOVE_OFFLINE="1", WORLDMOVE_CACHE=_scratch.name)
sys.path.append(str(SHARED / "tools"))


def model_without(city: str, variant: str = "default") -> Path:
    """A model that got nothing from a city."""
    from worldmove_core.model.bundle import load
    from worldmove_core.model.train import train
    from worldmove_core.model.training import Recipe

    if not (path := KEPT / f"{variant}-without-{city}.safetensors").exists():
        if variant == "noise-prior":
            replace(load(model_without(city), ""), noise_prior=0.5).save(path)
        else:
            train(DATA, Recipe(**VARIANTS[variant]), [city]).save(path)
    return path


def inputs_of(city: str) -> dict[str, Any]:
    return {
        "place": DATA / "diaries" / city / "boundary.geojson",
        "population": DATA / "diaries" / city / "population.tif",
    }


@cache
def truth(folder: Path) -> dict[str, Any]:
    import score

    return score.read_truth(folder)


def scores(run: Path, survey: Path) -> dict[str, float]:
    """The yardstick's figures for a folder that holds stays.parquet."""
    import score

    result = score.compare(score.read_run(run, truth(survey)["study"]), truth(survey))
    return {"mean KS": result["mean_ks"], "CPC": result["cpc_4km"], "rhythm error": result["rhythm_error"]}


def record(name: str, rows: list[dict[str, Any]]) -> None:
    """Print a table, and keep it in assets/benchmarks.json for the portal."""
    import pandas as pd
    from filelock import FileLock

    print(name, pd.DataFrame(rows).to_string(index=False), sep="\n", flush=True)
    path = ROOT / "assets" / "benchmarks.json"
    with FileLock(KEPT / "lock"):
        tables = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(tables | {name: rows}, indent=1) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        model_without(name, sys.argv[1])
