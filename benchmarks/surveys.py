"""What the benchmarks share: the surveys, the yardstick, and models that are trained once and kept under build/."""

import hashlib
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
DATA = SHARED / "data"
KEPT = ROOT / "build" / "benchmarks"
CITIES = ("santiago", "sao_paulo", "melbourne", "nantes", "buenos_aires")
PEOPLE = 20_000
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no-embedding": {"embedding": False},
}

_scratch = tempfile.TemporaryDirectory()
os.environ.update(WORLDMOVE_OFFLINE="1", WORLDMOVE_CACHE=_scratch.name)
sys.path.append(str(SHARED / "tools"))


@cache
def _code() -> str:
    """A digest of all that a trained model depends on, but the data."""
    package = ROOT / "worldmove_core"
    files = [*(package / "model").rglob("*.py"), *(package / "profile").glob("*.py")]
    files += [
        ROOT / "assets" / name for name in ("world/customs.csv", "world/countries.json", "models/commuting.safetensors")
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:12]


def model_without(city: str, variant: str = "default") -> Path:
    """A model that got nothing from a city."""
    from worldmove_core.model.bundle import load
    from worldmove_core.model.training.corpus import train
    from worldmove_core.model.training.fitting import TrainingConfig

    if not (path := KEPT / _code() / f"{variant}-without-{city}.safetensors").exists():
        if variant == "noise-prior":
            replace(load(model_without(city), ""), noise_prior=0.5).save(path)
        else:
            model = train(DATA, TrainingConfig(**VARIANTS[variant]), [city])
            assert not model.card["borrowed"], "The bundled model's tables have seen every city."
            model.save(path)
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


def place_scores(run: Path, survey: Path) -> dict[str, float]:
    """The figures of score.py for a folder that holds stays.parquet."""
    import score

    result = score.compare(score.read_run(run, truth(survey)["study"]), truth(survey))
    return {"mean KS": result["mean_ks"], "CPC": result["cpc_4km"], "rhythm error": result["rhythm_error"]}


def scores(run: Path, survey: Path) -> dict[str, float]:
    """Those, and the figures of score_days.py."""
    import score_days

    names = {"time_use_error": "time use", "classifier_auc": "AUC", "group_error": "age and sex", "mode_error": "modes"}
    return place_scores(run, survey) | {names[k]: v for k, v in score_days.compare(run, survey).items() if k in names}


def title(city: str) -> str:
    return city.replace("_", " ").title().replace("Sao", "São")


def with_mean(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    import pandas as pd

    return [*rows, {"city": "Mean", **pd.DataFrame(rows).mean(numeric_only=True).round(3).to_dict()}]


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
