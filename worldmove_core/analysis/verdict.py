"""What a run's scores against real traces mean, in words."""

import json
from functools import cache

import numpy as np
import pandas as pd

from worldmove_core.analysis import metrics
from worldmove_core.environment import ASSETS
from worldmove_core.model.diaries import Diaries
from worldmove_core.run.folder import Run

LEAST_PEOPLE = 100
NOISY_KS = 0.08  # between a file's halves, beyond which it cannot tell a good run from a fair one
LOOSE_KS = 0.2
POOR_RHYTHM = 0.25
MEANINGS = {
    "Mean KS": "The mean of the five KS measures. 0 is a perfect match, and 1 none.",
    "KS of": "The largest gap between the two shares of days below any {}. Lower is better.",
    "JSD of": "How far the two histograms of {} differ, from 0 to 1. Lower is better.",
    "CPC": "The share of trips between blocks that both have in common. Higher is better.",
    "RMSE": "The typical error in a flow between blocks, in trips per thousand. Lower is better.",
    "Rhythm error": "The largest gap, at any time of day, in the share of people away from home. Lower is better.",
}
# The middles of the surveys that the bundled model learnt from.
_SURVEYS = {
    "Santiago": (-70.65, -33.45),
    "São Paulo": (-46.63, -23.55),
    "Melbourne": (144.96, -37.81),
    "Nantes": (-1.55, 47.22),
    "Buenos Aires": (-58.44, -34.61),
}
_SURVEY_KM = 50


def meaning(measure: str) -> str:
    """A sentence on one of the scores."""
    start = next(filter(measure.startswith, MEANINGS))
    return MEANINGS[start].format(measure.removeprefix(start).strip())


@cache
def _tables() -> dict[str, list[dict]]:
    return json.loads((ASSETS / "benchmarks.json").read_text())


def surveyed_exponents() -> dict[str, tuple[float, float]]:
    """The range of each exponent over the five real surveys, fitted as a run's are."""
    real = pd.DataFrame(_tables()["laws"]).query("side == 'real'").select_dtypes("number")
    return {str(law): (values.min(), values.max()) for law, values in real.items()}


def benchmark() -> dict[str, dict[str, float]]:
    """Mean scores in cities that the model never saw, and in those after fine-tuning."""
    columns = {"New city": ("zero-shot", "mean KS"), "Fine-tuned": ("fine-tuned", "KS from half")}
    return {
        name: {"Mean KS": row[ks], f"CPC at {metrics.BLOCK_KM} km": row["CPC"], "Rhythm error": row["rhythm error"]}
        for name, (table, ks) in columns.items()
        for row in _tables()[table][-1:]
    }


def between_halves(real: Diaries) -> dict[str, float]:
    """The scores of a random half of the people against the rest, which chance alone brings about."""
    people = np.random.default_rng(0).permutation(np.unique(real.person))
    first = np.isin(real.person, people[: len(people) // 2])
    return metrics.compare(real.take(first), real.take(~first)) if len(people) > 1 else {}


def _trained_here(run: Run) -> str:
    learnt = (run.info["model"] or {}).get("surveys", [])
    if any("fine-tuned" in source for source in learnt):
        return "The model was fine-tuned. If that was on these same people, the scores flatter it."
    km = np.hypot(*run.projection.to_km(np.array(list(_SURVEYS.values()))).T)
    if learnt and km.min() < _SURVEY_KM:
        city = list(_SURVEYS)[km.argmin()]
        return f"The bundled model was trained on the survey of {city}, so it does better here than in a new city."
    return ""


def verdict(run: Run, scores: dict[str, float], halves: dict[str, float], people: int) -> list[str]:
    """The finding, and then any reasons to doubt it."""
    ks = scores["Mean KS"]
    chance = halves.get("Mean KS", 1)
    new, tuned = (column["Mean KS"] for column in benchmark().values())
    is_small = people < LEAST_PEOPLE or chance > NOISY_KS
    if ks > LOOSE_KS or scores["Rhythm error"] > POOR_RHYTHM:
        finding = "A poor match: the run's days are not like these."
    elif ks <= (new + tuned) / 2:
        finding = "A close match, " + (
            "as close as the file's halves." if ks <= chance else "better than in most new cities."
        )
    elif ks <= 1.3 * new:
        finding = "A fair match, as is usual in a city that the model has not seen. Fine-tuning would bring it closer."
    else:
        finding = "A loose match, worse than in the benchmark's cities. Fine-tune on these traces."
    small = f"The sample of {people:,} is too small to say much: chance alone gives a mean KS of about {chance:.2f}."
    return list(filter(None, [finding, small * is_small, _trained_here(run)]))
