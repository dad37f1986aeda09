"""Fidelity under the yardstick, through the product's own path.

python benchmarks/fidelity.py [zero-shot] [variants] [fine-tuned] [noise] [laws] [privacy] [pois] [surroundings]
[prediction]
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from surveys import CITIES, DATA, PEOPLE, VARIANTS, inputs_of, model_without, record, scores, title, with_mean

import worldmove_core as wm
from worldmove_core.analysis import laws as scaling
from worldmove_core.analysis import metrics, summaries
from worldmove_core.analysis.days import days_of_file, generated_days
from worldmove_core.analysis.privacy import attack
from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load
from worldmove_core.model.training import examples
from worldmove_core.model.training import surveys as training
from worldmove_core.model.training.fitting import TrainingConfig, fit_denoisers
from worldmove_core.model.training.rates import ASSUMED_WEEKEND

FEW = 500
CENTRAL_BOX = (-70.677, -33.465, -70.623, -33.42)  # 5 km a side, in Santiago


def _scored(city: str, model: Path, survey: Path | None = None, **level: float) -> dict[str, float]:
    run = wm.generate(**inputs_of(city), people=PEOPLE, model=model, **level)
    return scores(run.folder, survey or DATA / "diaries" / city)


def _read(city: str, reserve: bool = False) -> training.Survey:
    rng = np.random.default_rng(0)
    return training.with_weekdays(training.read_survey(DATA / "diaries" / city, rng, reserve), ASSUMED_WEEKEND, rng)


def zero_shot() -> None:
    rows = []
    for city in CITIES:
        out, work, _ = training.shares_of(_read(city).days.query("weekday < 5"))
        told = _scored(city, model_without(city), stay_home=1 - out, commute=work)["mean KS"]
        rows.append({"city": title(city), **_scored(city, model_without(city)), "KS if told two shares": told})
    record("zero-shot", with_mean(rows))


def variants() -> None:
    rows = []
    for variant in [*VARIANTS, "noise-prior"]:
        results = pd.DataFrame(_scored(city, model_without(city, variant)) for city in CITIES)
        rows.append({"variant": variant, **results.mean().round(3).to_dict()})
    record("variants", rows)


def _halves(city: str, folder: Path) -> dict[str, Path]:
    """Files of half of a city's people and of 500 of that half; `folder` becomes a survey of the other half."""
    stays = pd.read_parquet(DATA / "diaries" / city / "stays.parquet")
    people = np.random.default_rng(0).permutation(stays.person.unique())
    groups = {"stays": people[len(people) // 2 :], "half": people[: len(people) // 2], "few": people[:FEW]}
    shutil.copy(DATA / "diaries" / city / "boundary.geojson", folder)
    for name, group in groups.items():
        stays[stays.person.isin(group)].to_parquet(folder / f"{name}.parquet")
    return {name: folder / f"{name}.parquet" for name in groups}


def fine_tuned() -> None:
    rows = []
    for city in CITIES:
        with tempfile.TemporaryDirectory() as scratch:
            files = _halves(city, folder := Path(scratch))
            row = {"city": title(city), "KS before": _scored(city, model_without(city), folder)["mean KS"]}
            for name, label in (("few", f"KS from {FEW} people"), ("half", "KS from half")):
                began = time.perf_counter()
                model = folder / f"{name}.safetensors"
                wm.finetune(
                    files[name], model, **inputs_of(city), model=model_without(city), whole_week=city == "melbourne"
                )
                seconds = round(time.perf_counter() - began)
                result = _scored(city, model, folder)
                row[label] = result["mean KS"]
            rows.append(
                {
                    **row,
                    "CPC": result["CPC"],
                    **{name: result[name] for name in ("rhythm error", "time use", "AUC")},
                    "seconds": seconds,
                }
            )
    record("fine-tuned", with_mean(rows))


def noise() -> None:
    """How well one half of a survey matches the other, which bounds what any model can be seen to reach."""
    import score

    rows = []
    for city in CITIES:
        with tempfile.TemporaryDirectory() as scratch:
            files = _halves(city, Path(scratch))
            folder = Path(scratch)
            first = score.read_truth(folder)
            files["half"].replace(files["stays"])
            result = score.compare(first, score.read_truth(folder))
        rows.append({"city": title(city), "mean KS": result["mean_ks"], "CPC": result["cpc_4km"]})
    record("noise", with_mean(rows))


def laws() -> None:
    """The paper's exponents in each survey, and in the run of a model that never saw it."""
    rows = []
    for city in CITIES:
        run = wm.generate(**inputs_of(city), people=PEOPLE, model=model_without(city))
        found = wm.validate(run, DATA / "diaries" / city / "stays.parquet").laws
        found = found.loc[[law for law in scaling.PUBLISHED if law != "Zipf rank"] + ["Zipf rank in a day"]].round(2)
        rows += [{"city": title(city), "side": side, **found[side].to_dict()} for side in ("real", "generated")]
    record("laws", rows)


def privacy() -> None:
    def examples_of(survey: training.Survey, people: set | None = None) -> examples.Examples:
        chains = survey.chains if people is None else survey.chains.take(survey.days.person.isin(people).to_numpy())
        index = examples.index_of(survey, survey.boundary)
        return examples.examples_in(replace(survey, chains=chains), survey.boundary, index)

    sides = (examples.joined([examples_of(_read(city, reserve)) for city in CITIES], []) for reserve in (False, True))
    results = {"Bundled": attack(load(BUNDLED_MODEL, "").networks, *sides)}
    tuned = []
    overfitted = []
    for city in CITIES:
        with tempfile.TemporaryDirectory() as scratch:
            files = _halves(city, Path(scratch))
            survey = _read(city)
            tuning = wm.finetune(files["few"], **inputs_of(city), model=model_without(city))
            few, others = (pd.read_parquet(files[name]).person.unique() for name in ("few", "stays"))
        ids = np.unique(pd.read_parquet(DATA / "diaries" / city / "stays.parquet").person)  # a survey numbers them anew
        members, strangers = (examples_of(survey, set(ids.searchsorted(some))) for some in (few[tuning.learnt], others))
        tuned.append(attack(tuning.model.networks, members, strangers))
        overfitted.append(
            attack(
                fit_denoisers(tuning.model.networks, members, TrainingConfig(steps=2000, batch=256)), members, strangers
            )
        )
    results |= {
        f"Fine-tuned on {FEW} people": pd.DataFrame(tuned).mean(),
        "Overfitted on purpose": pd.DataFrame(overfitted).mean(),
    }
    record("privacy", [{"model": name, **pd.Series(result).round(3).to_dict()} for name, result in results.items()])


def pois() -> None:
    palmas = pd.read_parquet(DATA / "pois" / "las_palmas.parquet").query(
        "key == 'shop' or value in ['restaurant', 'cafe', 'bar']"
    )
    checkins = pd.read_parquet(DATA / "sparse" / "new_york_checkins" / "stays.parquet").query(
        "activity in ['shop', 'leisure']"
    )
    rows = []
    for name, place, file, truth in (
        (
            "Las Palmas, against its shops and eating places",
            "Las Palmas",
            DATA / "samples" / "las_palmas_2023.osm.pbf",
            palmas,
        ),
        ("New York, against check-ins", (-74.05, 40.57, -73.72, 40.91), DATA / "pois" / "new_york.parquet", checkins),
    ):
        runs = [wm.generate(place, people=PEOPLE, pois=given, surroundings=False) for given in (None, file)]

        def shares(points: pd.DataFrame, run: wm.Run = runs[0]) -> pd.Series:
            return pd.DataFrame(np.floor(run.projection.to_km(points[["lon", "lat"]].to_numpy(float)))).value_counts(
                normalize=True
            )

        overlaps = [
            np.minimum(
                *shares(run.stays.query("activity in ['shop', 'leisure']")).align(shares(truth), fill_value=0)
            ).sum()
            for run in runs
        ]
        change = (
            (summaries.rhythm(runs[0], list(range(5))) - summaries.rhythm(runs[1], list(range(5)))).abs().max().max()
        )
        rows.append(
            {
                "city": name,
                "overlap without POIs": round(overlaps[0], 3),
                "with POIs": round(overlaps[1], 3),
                "change in rhythm": round(change, 3),
            }
        )
    record("pois", rows)


def surroundings() -> None:
    survey = DATA / "diaries" / "santiago"
    rows = []
    options = {"population": survey / "population.tif", "people": PEOPLE, "days": 5, "model": model_without("santiago")}
    runs = {name: wm.generate(CENTRAL_BOX, surroundings=name == "default", **options) for name in ("default", "island")}
    real = days_of_file(runs["default"], survey / "stays.parquet")[0]
    for name, run in runs.items():
        result = metrics.compare(*metrics.seen_like(generated_days(run), real.take(real.weekday < 5), False))
        inside = run.stays[run.cells.inside.to_numpy()[run.stays.cell]]
        noon, night = (
            run.weights[inside.person[(inside.start_slot <= slot) & (inside.end_slot > slot)]].sum() for slot in (24, 7)
        )
        rows.append(
            {
                "run": name,
                "KS of trip length": round(result["KS of jump length"], 3),
                "noon over night": round(noon / night, 2),
            }
        )
    record("surroundings", rows)


def prediction() -> None:
    rows = []
    for city in CITIES:
        run = wm.generate(**inputs_of(city), people=PEOPLE, model=model_without(city))
        table = wm.prediction(run, DATA / "diaries" / city / "stays.parquet").tables["accuracy"]
        rows.append(
            {
                "city": title(city),
                **{
                    f"{share:.0%} real": " → ".join(f"{value:.3f}" for value in part.top_5)
                    for share, part in table.groupby("real_share")
                },
            }
        )
    record("prediction", rows)


if __name__ == "__main__":
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (zero_shot, variants, fine_tuned, noise, laws, privacy, pois, surroundings, prediction)
    }
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
