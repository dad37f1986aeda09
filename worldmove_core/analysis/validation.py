"""The paper's checks of a run, alone or against real traces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from worldmove_core.analysis import laws, metrics, verdict
from worldmove_core.analysis.days import MOST_DAYS, days_of_file, generated_days
from worldmove_core.files.user_file import File, user_files
from worldmove_core.model.diaries import Diaries
from worldmove_core.run.folder import Run

DAYS_ALONE = 28_000  # enough for quantiles and exponents; flows against a file need more
SURVEYED = ("AR", "AU", "BR", "CL", "FR")
COVERAGE = "Surveys with coordinates back the bundled model only in Argentina, Australia, Brazil, Chile and France."


@dataclass(frozen=True)
class Validation:
    """Tables have a column `generated`, and `real` if there was a file."""

    days: dict[str, Diaries]
    samples: dict[str, dict[str, metrics.Sample]]  # of each side's measures
    scores: dict[str, float]
    report: dict[str, int]  # on reading the file
    quantiles: pd.DataFrame
    laws: pd.DataFrame
    motifs: pd.DataFrame
    backed: bool  # a survey in the run's country went into the bundled model
    account: str = ""  # how the file was read
    halves: dict[str, float] = field(default_factory=dict)  # the scores of half of its people against the rest
    verdict: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, object]:
        """JSON values."""
        tables = {
            name: getattr(self, name).round(4).replace({np.nan: None}).to_dict("index")
            for name in ("quantiles", "laws", "motifs")
        }
        return {
            "scores": self.scores,
            "file": self.report,
            "read": self.account,
            "halves": self.halves,
            "verdict": self.verdict,
            **tables,
            "backed_by_a_survey": self.backed,
        }


def _quantiles(name: str, samples: dict[str, metrics.Sample]) -> pd.DataFrame:
    rows = {
        f"{measure}, {metrics.UNITS[measure]}": np.quantile(
            values, [0.25, 0.5, 0.75, 0.9], weights=weights, method="inverted_cdf"
        )
        for measure, (values, weights) in samples.items()
        if weights.sum()
    }
    return pd.DataFrame(rows, [f"{name} {share}" for share in ("25%", "50%", "75%", "90%")]).T


def validate(
    run: Run | File,
    against: File | None = None,
    columns: Mapping[str, str] | None = None,
    time_zone: str | None = None,
    **reading: Any,
) -> Validation:
    """Check a run. `against` is a file of traces, and the rest is its `Reading`."""
    run = run if isinstance(run, Run) else Run(run)
    files = user_files({"traces": against}, columns=columns, time_zone=time_zone, **reading)
    days = {"generated": metrics.snapped(generated_days(run, MOST_DAYS if files else DAYS_ALONE))}
    scores = {}
    report = {}
    account = ""
    if files:
        real, traces = days_of_file(run, files["traces"])
        days["generated"], days["real"] = metrics.seen_like(days["generated"], real, traces.travellers_only)
        scores = metrics.compare(*days.values())
        report = traces.report
        account = traces.account
    samples = {name: metrics.samples(some) for name, some in days.items()}
    exponents = pd.DataFrame({name: laws.exponents(some, samples[name]) for name, some in days.items()})
    exponents[["published from", "published to"]] = pd.DataFrame(laws.PUBLISHED).T
    exponents[["surveys from", "surveys to"]] = pd.DataFrame(verdict.surveyed_exponents()).T
    motifs = pd.DataFrame(
        {name: laws.motifs(some) for name, some in days.items() if some.whole.any()}
        | {"published": pd.Series(laws.MOTIFS) / 100}
    )
    quantiles = pd.concat([_quantiles(name, some) for name, some in samples.items()], axis=1)
    backed = run.info["place"]["country_code"] in SURVEYED
    motifs = motifs.reindex([*laws.MOTIFS, "other"])
    halves = verdict.between_halves(days["real"]) if files else {}
    words = verdict.verdict(run, scores, halves, report["People used"]) if files else []
    return Validation(days, samples, scores, report, quantiles, exponents, motifs, backed, account, halves, words)
