"""An outbreak among a run's districts and age groups, whose transmission follows the time that people share."""

from collections import defaultdict
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.linalg import aslinearoperator

from worldmove_core.analysis import seir
from worldmove_core.analysis.comparison import is_one_area
from worldmove_core.analysis.districts import zoning
from worldmove_core.analysis.findings import Findings
from worldmove_core.analysis.mixing import SETTINGS, Mixing
from worldmove_core.analysis.regions import Regions
from worldmove_core.analysis.seir import Disease
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading
from worldmove_core.repeatable import in_threads, one_thread
from worldmove_core.run.baseline import Baseline
from worldmove_core.run.folder import Run

BAND = {"low": 0.05, "median": 0.5, "high": 0.95}  # quantiles of the ensemble
MINOR = 0.1  # of the expected toll; a smaller outbreak has died out by chance
_DENSE_GROUPS = 1200  # beyond these, two sparse factors multiply faster than their product
_REACH_KM = 5  # from a cell, within which a start is in the area


def hourly_rates(baseline: Baseline, disease: Disease) -> tuple[float, float]:
    """The daily hazard from each hour, at home and away, among people who are all infectious.

    On the baseline, they give the home its share, and make R0 the dominant eigenvalue of the age groups'
    next-generation matrix.
    """
    hours = np.add.reduceat(baseline.hours, range(SETTINGS), axis=1)
    total = hours.sum(axis=0).clip(min=1e-9)
    away = (1 - disease.home_share) / total[1:].sum() * hours[:, 1:].any()
    rates = np.r_[disease.home_share / total[0], [away] * (SETTINGS - 1)]
    contacts = (hours / np.maximum(baseline.people, 1e-9)[:, None] * rates) @ (hours / total).T
    scale = disease.r0 / disease.infectious_days / max(np.abs(np.linalg.eigvals(contacts)).max(), 1e-30)
    return rates[0] * scale, away * scale


def _force(mixing: Mixing, at_home: float, away: float) -> Any:
    left, right = mixing.factors(at_home, away)
    return (
        (left @ right).toarray()
        if len(mixing.people) <= _DENSE_GROUPS
        else aslinearoperator(left) @ aslinearoperator(right)
    )


def _origin(run: Run, regions: Regions, start: tuple[float, float] | None) -> int:
    population = regions.total(run.cells.population)
    if start is None:
        return int(population.argmax())
    km = np.linalg.norm(run.cells[["x_km", "y_km"]].to_numpy() - run.projection.to_km(np.array([start])), axis=1)
    if not km.min() < _REACH_KM:
        raise InputError(f"The start {start[0]:g},{start[1]:g} is not in {run.name}. Give longitude, then latitude.")
    # A district's own middle means that district, though its cell may be shared with others.
    gaps = np.abs(regions.lonlat - start).max(axis=1) + (population < 1)
    cell = np.where(run.cells.population > 0, km, np.inf).argmin()
    return int(gaps.argmin() if gaps.min() < 1e-4 else regions.share[[cell]].argmax())


class _Course(NamedTuple):
    mixing: Mixing
    outbreak: seir.Outbreak
    ensemble: NDArray | None


def _follow(mixing: Mixing, rates: tuple[float, float], origin: int, disease: Disease) -> _Course:
    own = mixing.people * (np.arange(len(mixing.people)) // len(mixing.ages) == origin)
    terms = _force(mixing, *rates), mixing.people, own * min(disease.first_cases / max(own.sum(), 1e-9), 1), disease
    return _Course(mixing, seir.expected(*terms), seir.ensemble(*terms) if disease.ensemble and own.any() else None)


def _tables(course: _Course, shown: NDArray) -> dict[str, pd.DataFrame]:
    mixing, (totals, infectious, infected), members = course
    regions = mixing.regions
    by_group = len(regions), len(mixing.ages)
    curves = pd.DataFrame(totals.take(shown, 0, mode="clip"), columns=seir.STATES).rename_axis("day").reset_index()
    mapped = shown[: seir.MAPPED_DAYS + 1]
    infectious = infectious.take(mapped, 0, mode="clip").reshape(-1, *by_group)
    day, zone = np.indices(infectious.shape[:2]).reshape(2, -1)
    by_zone = infectious.sum(axis=2).ravel().round(2)
    places = {"zone": regions.ids, "name": regions.labels}
    people, infected = mixing.people.reshape(by_group), infected.reshape(by_group)
    tables = {
        "curves": curves.join(pd.DataFrame(infectious.sum(axis=1), columns=mixing.ages).add_prefix("infectious, ")),
        "spread": pd.DataFrame({"day": day, "zone": regions.ids[zone], "infectious": by_zone}),
        "ages": pd.DataFrame({"age": mixing.ages, "people": people.sum(axis=0), "infected": infected.sum(axis=0)}),
        "tolls": pd.DataFrame(places | {"people": people.sum(axis=1), "infected": infected.sum(axis=1)}),
    }
    if members is not None:
        band = np.quantile(members[:, 2], list(BAND.values()), axis=1).T.take(mapped, 0, mode="clip")
        tables["curves"] = tables["curves"].join(pd.DataFrame(band, columns=[f"infectious_{name}" for name in BAND]))
        ends = {
            "infected": members[-1, 1:].sum(axis=0),
            "peak": members[:, 2].max(axis=0),
            "peak_day": members[:, 2].argmax(axis=0),
        }
        tables["ensemble"] = pd.DataFrame(ends).rename_axis("member").reset_index()
    return tables


def _baseline(run: Run, base: Run | None) -> tuple[Baseline, str]:
    """The time use on which R0 holds, and words for it."""
    if base and base.info == run.info:
        return Baseline.measured(run), "on this run"
    if (baseline := Baseline.of(base or run)).is_usual:
        return baseline, "at the area's usual level of travel, and each hour transmits as much at the chosen level"
    if base or run.info.get("scenario"):
        return baseline, "on the base, and each hour transmits as much here"
    return baseline, "on this run"


def _assumptions(holds: str, disease: Disease, usual: _Course, origin: int) -> list[str]:
    regions = usual.mixing.regions
    sentences = [
        f"An illustration, not a forecast: latent for {disease.latent_days:g} days and infectious for "
        f"{disease.infectious_days:g}, from {disease.first_cases:g} cases in {regions.labels[origin]}. Nobody is "
        "immune or changes their ways, and all ages are alike in their biology.",
        f"R0 is {disease.r0:g} {holds}. {disease.home_share:.0%} of it arises at home; cutting "
        f"{disease.trips_cut:.0%} of trips cuts the rest as much.",
        "People mix evenly with those who are at home, at work, at school or elsewhere in the same district and the "
        f"same three hours. {regions.account}".strip(),
        "The toll and the peak are those of the whole expected outbreak, however few days the tables show.",
    ]
    if usual.ensemble is not None:
        minor = (usual.ensemble[-1, 1:].sum(axis=0) < MINOR * usual.outbreak.infected.sum()).sum()
        sentences.append(
            f"Bands hold 90% of {disease.ensemble:g} stochastic outbreaks on each day, for up to {seir.MAPPED_DAYS} "
            f"days. {minor} of them died out early by chance, with trips as usual."
        )
    return sentences


@one_thread
def epidemic(
    run: Run,
    start: tuple[float, float] | None = None,
    disease: Disease | None = None,
    *,
    zones: File | Regions | None = None,
    base: Run | File | None = None,
    **reading: Unpack[Reading],
) -> Findings:
    """An outbreak from the district at `start` (lon, lat), or the most populous; as usual and with trips cut.

    `zones` are the districts, as in `export`. A scenario keeps the transmission of its base. With a `base` of the same
    area, any run does, and the base's outbreak is given too. A run that is its own `base` has R0 hold on itself.
    """
    run.need_people()
    disease = disease or Disease()
    base = base if base is None or isinstance(base, Run) else Run(base)
    if base and not (is_one_area(run, base) and run.cells.lon.equals(base.cells.lon)):
        raise InputError(
            f"The base, {base.folder}, does not have the cells of {run.folder}. Give a run of the same area."
        )
    regions = zoning(base or run, zones, (base or run).info["people"], **reading)
    origin = _origin(base or run, regions, start)
    baseline, holds = _baseline(run, base)
    at_home, away = hourly_rates(baseline, disease)
    mixing = Mixing.of(run, regions)
    cases = {"base": (Mixing.of(base, regions), away)} if base and base.info != run.info else {}
    cases |= {"as usual": (mixing, away), "trips cut": (mixing, away * (1 - disease.trips_cut))}
    followed = in_threads(lambda case: _follow(case[0], (at_home, case[1]), origin, disease), [*cases.values()])
    courses = dict(zip(cases, followed, strict=True))

    # The tables end once every outbreak is down to a last case.
    ends = [np.flatnonzero(np.r_[True, c.outbreak.totals[:, 1:3].sum(axis=1) >= 1])[-1] for c in courses.values()]
    shown = np.arange((disease.days or int(np.max(ends, initial=1))) + 1)
    parts = defaultdict(list)
    summary = {}
    for name, course in courses.items():
        for kind, table in _tables(course, shown).items():
            parts[kind].append(table.assign(scenario=name))
        totals = course.outbreak.totals
        summary[f"Per cent infected, {name}"] = float(100 - 100 * totals[-1, 0] / totals[0].sum())
        summary[f"Infectious at the peak, {name}"] = float(totals[:, 2].max())
        summary[f"Day of the peak, {name}"] = float(totals[:, 2].argmax())
    lon, lat = regions.lonlat.T
    places = {"zone": regions.ids, "name": regions.labels, "lon": lon, "lat": lat}
    places |= {"population": regions.total(run.cells.population), "origin": np.arange(len(regions)) == origin}
    tables = {kind: pd.concat(some, ignore_index=True) for kind, some in parts.items()}
    tables |= {"zones": pd.DataFrame(places), "time_shared": mixing.time_shared()}
    return Findings(run, summary, tables, _assumptions(holds, disease, courses["as usual"], origin))
