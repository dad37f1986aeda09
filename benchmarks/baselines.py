"""What the diffusion model adds: the same pipeline with something else in the denoiser's place, and Ditras.

python benchmarks/baselines.py
"""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import peers
from numpy.typing import NDArray
from scipy.spatial import KDTree
from surveys import CITIES, DATA, PEOPLE, inputs_of, model_without, record, scores

import worldmove_core as wm
from worldmove_core.model.bundle import load
from worldmove_core.model.networks.conditioning import Conditioning, log_standardised
from worldmove_core.model.population import AGE_OF
from worldmove_core.model.scheduler import Scheduler
from worldmove_core.model.training.corpus import read_corpus

type Denoise = Callable[[Scheduler, Conditioning, NDArray], NDArray]
NEIGHBOURS = 30
_FAR = 1000  # a difference that outweighs all those that merely count


def _key(days: Conditioning) -> NDArray:
    """Points that are near if days have the same chain and role, and then a like day, age, sex, hours and commute."""
    chain = (days.tokens.astype(int) + 1) @ 8 ** np.arange(days.tokens.shape[1])[::-1]
    exact = np.column_stack([chain, days.role, days.is_usual]) * _FAR
    age = np.log(np.r_[AGE_OF, 35][days.segment] + 10)
    commute = log_standardised(np.abs(days.anchor - days.home))
    return np.column_stack([exact, 3 * (days.weekday >= 5), 5 * age, days.segment % 2, days.hours / 2, commute])


def resampler(city: str) -> Denoise:
    """Real days of the other cities, drawn by weight from those with the nearest conditions."""
    real = read_corpus(DATA, [city]).examples
    networks = load(model_without(city), "").networks
    vectors = real.vectors(networks.timing, networks.embed(real.features))
    rng = np.random.default_rng(0)
    # Drawing the donors by weight first gives each survey the same say that it has in training.
    donors = rng.choice(len(vectors), 300_000, p=real.weight / real.weight.sum())

    def jittered(days: Conditioning) -> NDArray:
        """So that ties do not always fall to the same donors."""
        return (key := _key(days)) + rng.normal(0, 0.1, key.shape)

    tree = KDTree(jittered(real.days.take(donors)))

    def denoise(_: Scheduler, days: Conditioning, noise: NDArray) -> NDArray:
        gaps, near = tree.query(jittered(days), NEIGHBOURS)
        return vectors[donors[near[np.arange(len(days)), rng.integers((gaps < gaps[:, :1] + 1).sum(axis=1))]]]

    return denoise


def _run(city: str, denoise: Denoise, folder: Path) -> Path:
    with patch.object(Scheduler, "denoise", denoise), patch.dict("os.environ", WORLDMOVE_CACHE=str(folder / "cache")):
        return wm.generate(**inputs_of(city), people=PEOPLE, model=model_without(city), out=folder / "run").folder


def _hourly(source: pd.DataFrame, folder: Path, survey: Path | None = None) -> Path:
    """A run or a survey in which each hour belongs to the stay at its middle."""
    folder.mkdir()
    column, hour = ("start_min", 60) if survey else ("start_slot", 2)
    stays = source.assign(**{column: np.ceil(source[column] / hour - 0.5).astype(int) * hour})
    stays = stays[stays[column] < 24 * hour].drop_duplicates(["person", "day", column], keep="last")
    # Ditras knows only home and elsewhere, so that is all that either side is told.
    home = stays.activity.astype("str") == "home"
    stays.drop(columns="mode", errors="ignore").assign(activity=np.where(home, "home", "other")).to_parquet(
        folder / "stays.parquet"
    )
    if survey:
        shutil.copy(survey / "boundary.geojson", folder)
    return folder


def _ditras(city: str) -> pd.DataFrame:
    trajectories = peers.run(
        peers.models.Ditras(peers.diaries_without(city)), wm.make_profile(**inputs_of(city)), PEOPLE
    )
    stays = peers.as_stays(trajectories)
    home = stays.groupby("person")[["lon", "lat"]].transform("first")
    return stays.assign(activity=np.where((stays[["lon", "lat"]] == home).all(axis=1), "home", "other"))


def main() -> None:
    rows = []
    for city in CITIES:
        survey = DATA / "diaries" / city
        stand_ins = {
            "WorldMove": Scheduler.denoise,
            "Resampled real days": resampler(city),
            "Noise": lambda _, __, noise: noise,
        }
        with tempfile.TemporaryDirectory() as scratch:
            runs = {name: _run(city, denoise, Path(scratch, name)) for name, denoise in stand_ins.items()}
            rows += [{"generator": name, **scores(run, survey)} for name, run in runs.items()]
            truth = _hourly(pd.read_parquet(survey / "stays.parquet"), Path(scratch, "survey"), survey)
            for name, stays in (
                ("WorldMove, hourly", wm.Run(runs["WorldMove"]).stays),
                ("Ditras, hourly", _ditras(city)),
            ):
                rows.append({"generator": name, **scores(_hourly(stays, Path(scratch, name)), truth)})
        print(city, pd.DataFrame(rows[-5:]).to_string(index=False), sep="\n", flush=True)
    means = pd.DataFrame(rows).groupby("generator", sort=False).mean().round(3)
    record("baselines", [{"generator": name, **row.dropna().to_dict()} for name, row in means.iterrows()])


if __name__ == "__main__":
    main()
