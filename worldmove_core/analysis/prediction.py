"""Do synthetic people help to predict where real ones go next?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from worldmove_core.analysis import metrics
from worldmove_core.analysis.days import days_of_file, generated_days
from worldmove_core.analysis.findings import Findings, check_range
from worldmove_core.analysis.zones import Zones, size_for
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File
from worldmove_core.model.diaries import Diaries
from worldmove_core.run.folder import Run

SHARES = (0.25, 0.5, 1.0)
HELD_OUT = 0.3
TOP = 5
_PERIOD_SLOTS = 6


def _moves(days: Diaries, zones: Zones) -> pd.DataFrame:
    row, slot, origin, destination = metrics.moves(metrics.snapped(days))
    tree = KDTree(zones.run.cells[["x_km", "y_km"]].to_numpy())
    points = {"origin": origin, "destination": destination, "home": days.home[row]}
    table = pd.DataFrame(
        {name: zones.of_cell[tree.query(np.column_stack([at.real, at.imag]))[1]] for name, at in points.items()}
    )
    return table.assign(person=days.person[row], period=slot // _PERIOD_SLOTS, weight=1.0).query(
        "origin != destination"
    )


def ranks(train: pd.DataFrame, test: pd.DataFrame, size: int) -> NDArray:
    """The place of each true next zone among the guesses of a Markov model, from 0.

    The model mixes the chance of going home at that time of day with the zones reached from the current one, and
    backs off to the zones reached from anywhere.
    """
    away = train[train.origin != train.home]
    onward = train[train.destination != train.home]
    periods = 48 // _PERIOD_SLOTS
    homeward = (np.bincount(away.period, away.weight * (away.destination == away.home), periods) + 1) / (
        np.bincount(away.period, away.weight, periods) + 2
    )
    anywhere = np.bincount(onward.destination, onward.weight, size) + 1e-6 * (1 + np.arange(size) / size)
    counts = (
        sparse.csr_array((onward.weight, (onward.origin, onward.destination)), (size, size)).toarray()
        + 3 * anywhere / anywhere.sum()
    )
    np.fill_diagonal(counts, 0)
    chances = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)[test.origin]
    rows = np.arange(len(test))
    going_home = homeward[test.period] * (test.origin != test.home).to_numpy()
    chances *= 1 - going_home[:, None]
    chances[rows, test.home] = going_home
    return (chances > chances[rows, test.destination][:, None]).sum(axis=1)


def prediction(
    run: Run,
    traces: File,
    synthetic_weight: float = 0.1,
    km: int | None = None,
    columns: Mapping[str, str] | None = None,
    time_zone: str | None = None,
    **reading: Any,
) -> Findings:
    """Next-zone accuracy on held-out real people, by the share of the others trained on, with and without the run's."""
    check_range("weight of a synthetic trip", synthetic_weight, 0, 10)
    zones = Zones(run, km or size_for(run, 400))
    days, read = days_of_file(run, traces, columns=columns, time_zone=time_zone, **reading)
    real = _moves(days, zones)
    synthetic = _moves(generated_days(run), zones)
    people = np.random.default_rng(0).permutation(real.person.unique())
    if len(people) < 20:
        raise InputError(f"Only {len(people)} people in {read.name} move between zones of {run.name}; 20 are needed.")
    held, rest = np.split(people, [round(HELD_OUT * len(people))])
    test = real[real.person.isin(held)].head(30_000)
    rows = []
    for share in SHARES:
        own = real[real.person.isin(rest[: round(share * len(rest))])]
        for name, train in (
            ("real only", own),
            ("with synthetic", pd.concat([own, synthetic.assign(weight=synthetic_weight)])),
        ):
            test[name] = (place := ranks(train, test, len(zones))) < TOP
            rows.append(
                {
                    "real_share": share,
                    "training": name,
                    "top_1": (place == 0).mean(),
                    f"top_{TOP}": (place < TOP).mean(),
                }
            )
    table = pd.DataFrame(rows)
    groups = test.groupby("origin")
    gains = (
        pd.DataFrame({"trips": groups.size(), "gain": groups["with synthetic"].mean() - groups["real only"].mean()})
        .rename_axis("zone")
        .reset_index()
    )
    gains[["lon", "lat"]] = zones.lonlat[gains.zone]
    points = table.pivot(index="real_share", columns="training", values=f"top_{TOP}").diff(axis=1).iloc[:, 1]
    summary = {f"Top-{TOP} gain in points, {share:.0%} real": float(100 * gain) for share, gain in points.items()}
    assumptions = [
        f"A Markov model guesses the next {zones.km} km zone from the current one, the home zone and the time of day.",
        f"It is tested on {len(test):,} trips of {len(held):,} real people who were held out. A synthetic trip "
        f"counts for {synthetic_weight:g} of a real one.",
        "If the run's model learnt from these same people, the gain is overstated.",
        f"{read.name}: {read.account} " + " ".join(f"{what}: {count:,}." for what, count in read.report.items()),
    ]
    return Findings(run, summary, {"accuracy": table, "zones": gains}, assumptions)
