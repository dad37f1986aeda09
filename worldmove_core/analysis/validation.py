"""The paper's checks of a run, alone or against real traces."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from worldmove_core.analysis import laws, metrics
from worldmove_core.analysis.days import days_of_file, generated_days
from worldmove_core.model.observed import Days
from worldmove_core.places.countries import countries
from worldmove_core.profile.inputs import File
from worldmove_core.run.folder import Run

SURVEYED = ("South America", "Europe", "Oceania")
COVERAGE = "No survey with coordinates backs the bundled model in Asia, Africa or North America."


@dataclass(frozen=True)
class Validation:
    """Tables have a column `generated`, and `real` if there was a file."""

    days: dict[str, Days]
    scores: dict[str, float]
    report: dict[str, int]  # on reading the file
    quantiles: pd.DataFrame
    laws: pd.DataFrame
    motifs: pd.DataFrame
    backed: bool  # a survey on the run's continent went into the bundled model

    def to_dict(self) -> dict[str, object]:
        """JSON values."""
        tables = {
            name: getattr(self, name).round(4).replace({np.nan: None}).to_dict("index")
            for name in ("quantiles", "laws", "motifs")
        }
        return {"scores": self.scores, "file": self.report, **tables, "backed_by_a_survey": self.backed}


def _quantiles(name: str, days: Days) -> pd.DataFrame:
    rows = {
        f"{measure}, {metrics.UNITS[measure]}": np.quantile(
            values, [0.25, 0.5, 0.75, 0.9], weights=weights, method="inverted_cdf"
        )
        for measure, (values, weights) in metrics.samples(days).items()
        if weights.sum()
    }
    return pd.DataFrame(rows, [f"{name} {share}" for share in ("25%", "50%", "75%", "90%")]).T


def validate(
    run: Run | File, against: File | None = None, columns: Mapping[str, str] | None = None, time_zone: str | None = None
) -> Validation:
    """Check a run. `against` is a file of traces, with `columns` and `time_zone` as for `finetune`."""
    run = run if isinstance(run, Run) else Run(run)
    days, scores, report = {"generated": metrics.snapped(generated_days(run))}, {}, {}
    if against is not None:
        real, traces = days_of_file(run, Path(against), columns, time_zone)
        days["generated"], days["real"] = metrics.seen_like(days["generated"], real, traces.travellers_only)
        scores, report = metrics.compare(*days.values()), traces.report
    exponents = pd.DataFrame({name: laws.exponents(some) for name, some in days.items()})
    exponents[["published from", "published to"]] = list(laws.PUBLISHED.values())
    motifs = pd.DataFrame(
        {name: laws.motifs(some) for name, some in days.items() if some.whole.any()}
        | {"published": pd.Series(laws.MOTIFS) / 100}
    )
    quantiles = pd.concat([_quantiles(name, some) for name, some in days.items()], axis=1)
    backed = countries()[run.info["place"]["country_code"]].continent in SURVEYED
    return Validation(days, scores, report, quantiles, exponents, motifs.reindex([*laws.MOTIFS, "other"]), backed)
