"""Make a scenario's run from its base. It needs nothing but the base's folder, whichever release or model made that."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.places.barriers import Barriers
from worldmove_core.places.boundary import Place, file_of, resolve
from worldmove_core.progress import Progress, silent
from worldmove_core.repeatable import one_thread
from worldmove_core.run import cache
from worldmove_core.run.baseline import Baseline
from worldmove_core.run.folder import Run, check_destination, write_run
from worldmove_core.run.scenarios.changes import Changes, Sites, sites_of
from worldmove_core.run.scenarios.geography import Geography, cell_at, with_closure
from worldmove_core.run.scenarios.growth import Growth
from worldmove_core.run.scenarios.rescheduling import Rescheduler, anchors_of
from worldmove_core.run.settings import MAX_PERSON_DAYS
from worldmove_core.sources.provenance import Provenance

_PERSON_DAYS_A_PART = 140_000
_CHANGED = ", with the scenario's additions"


def _unit(base: Run) -> float:
    """The real residents for whom a synthetic one stands."""
    return 1 / base.info["sampling_fraction"]


def _check(base: Run, changes: Changes, most_person_days: int) -> None:
    people = base.people
    needs = {"work": changes.work_from_home or changes.add_jobs, "school": changes.close_schools}
    for anchor, is_needed in needs.items():
        if is_needed and people[anchor].isna().all():
            raise InputError(f"Nobody in this run of {base.name} goes to {anchor}, so that cannot be changed.")
    for site in changes.add_jobs:
        if site.count < _unit(base):
            raise InputError(
                f"{site.count:,} new jobs are fewer than the {_unit(base):,.0f} people for whom one synthetic person "
                f"stands. Generate the base with {np.ceil(len(people) * _unit(base) / site.count):,.0f} people or more."
            )
    added = sum(site.count for site in changes.add_homes) / _unit(base)
    if added and (len(people) + added) * base.info["days"] > most_person_days:
        raise InputError(
            f"The new homes would add {added:,.0f} synthetic people, and pass the limit of {most_person_days:,} "
            "person-days. Generate the base with fewer people."
        )


def _grown(base: Run, changes: Changes, seed: int) -> Growth:
    barriers = Barriers.among(base.projection, base.cells[["x_km", "y_km"]].to_numpy())
    homes = [cell_at(base, site, "homes") for site in changes.add_homes]
    jobs = [cell_at(base, site, "jobs") for site in changes.add_jobs]
    cells = with_closure(base, base.cells, changes.close_zone) if changes.close_zone else base.cells
    growth = Growth(cells, base.od, base.people, barriers)
    for cell, site in zip(homes, changes.add_homes, strict=True):
        growth = growth.with_homes(cell, site.count, _unit(base), np.random.default_rng([seed, cell, 0]))
    for cell, site in zip(jobs, changes.add_jobs, strict=True):
        growth = growth.with_jobs(cell, site.count, jobs, np.random.default_rng([seed, cell, 1]))
    return growth


def _stays(base: Run, source: pd.Series) -> Iterator[pd.DataFrame]:
    """Parts of the base's stays, and then of those that each new person copies from their `source`."""
    copied = []
    for part in base.parts("stays"):
        yield part
        copied.append(part[part.person.isin(source)])
    size = max(_PERSON_DAYS_A_PART // base.info["days"], 1)
    weeks = pd.concat(copied, ignore_index=True)
    for first in range(0, len(source), size):
        some = source.iloc[first : first + size]
        start, end = (weeks.person.searchsorted(some, side) for side in ("left", "right"))
        rows = np.arange((end - start).sum()) + (end - np.cumsum(end - start)).repeat(end - start)
        yield weeks.iloc[rows].assign(person=some.index.to_numpy(weeks.person.dtype).repeat(end - start))


def _info(base: Run, changes: Changes, growth: Growth) -> dict[str, Any]:
    cells = growth.cells
    earlier = base.inputs.get("scenario")
    assumptions = changes.assumptions
    if changes.close_zone:
        closed = cells[cells.closed != base.cells.get("closed", 0)]
        assumptions.append(
            f"The zone closes {closed.area_km2.sum():,.0f} km², with {closed.population.sum():,.0f} residents."
        )
    source = f"{earlier.source}. Then: {changes}" if earlier else str(changes)
    labels = base.inputs | {
        "scenario": Provenance("supplied", source, earlier.note if earlier else "").noted(" ".join(assumptions))
    }
    changed = ["population"] * bool(changes.add_homes) + ["jobs", "od"] * bool(changes.add_homes or changes.add_jobs)
    labels |= {
        name: replace(label, source=label.source.removesuffix(_CHANGED) + _CHANGED)
        for name, label in labels.items()
        if name in changed
    }
    population = cells.population[cells.inside].sum()
    return {
        "population": round(population),
        "population_around": round(cells.population[~cells.inside].sum()),
        "people": len(growth.people),
        "residents": int(growth.people.inside.sum()),
        "inputs": {name: asdict(label) for name, label in labels.items()},
        "baseline": asdict(Baseline.of(base)),
        "scenario": {
            "base": {name: base.info.get(name) for name in ("sha256", "files", "scenario")},
            "changes": changes.recorded(),
            "assumptions": assumptions,
        },
    }


@one_thread
def _write(folder: Path, base: Run, changes: Changes, progress: Progress) -> None:
    progress("Placing the changes", 0)
    seed = base.info["seed"] or 0
    growth = _grown(base, changes, seed)
    people = growth.people
    source = people.get("copy_of", people.person)[len(base.people) :].astype(int)
    before = anchors_of(base.people)
    geography = Geography(growth.cells, growth.barriers)
    rescheduler = Rescheduler(changes, geography, np.r_[before, before[source]], people, base.info["days"], seed)

    def parts() -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        for stays in _stays(base, source):
            first, last = stays.person.iloc[[0, -1]]
            progress("Changing days", first / len(people))
            yield people.iloc[first : last + 1], rescheduler.apply(stays, growth.cells)

    area = replace(base.profile(), cells=growth.cells, od=growth.od)
    write_run(folder, base, area, parts(), _info(base, changes, growth))


def apply(base: Run, changes: Changes, progress: Progress = silent, most_person_days: int = MAX_PERSON_DAYS) -> Run:
    """The cached run of some changes to a base, or the base itself if there are none."""
    base.need_people()
    if not changes:
        return base
    _check(base, changes, most_person_days)
    zone = changes.close_zone and hashlib.sha256(changes.close_zone.shape.wkb).hexdigest()
    key = cache.key_of(base.info, changes.recorded(), zone)
    return cache.fetch(key, lambda folder: _write(folder, base, changes, progress))


def scenario(
    run: Run | File,
    *,
    out: File | None = None,
    work_from_home: float = 0.0,
    close_schools: bool = False,
    close_zone: Place | None = None,
    add_homes: Sites | None = None,
    add_jobs: Sites | None = None,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Run:
    """A run with the same people, of whom only those that the changes touch behave differently.

    `work_from_home` is a share of workdays. `close_zone` is a file of polygons, or any other place that `generate`
    takes. `add_homes` and `add_jobs` are (lon, lat, number of people), or a list of those.
    """
    base = run if isinstance(run, Run) else Run(run)
    if out is not None:
        if Path(out).resolve() == base.folder.resolve():
            raise InputError(f"{out} is the base, which the scenario would replace. Name another folder.")
        check_destination(Path(out), with_people=True)
    files = user_files({"boundary": file_of(close_zone)}, **reading)
    zone = None if close_zone is None else resolve(files.get("boundary", close_zone))
    changes = Changes(
        work_from_home, bool(close_schools), zone, sites_of(add_jobs, "jobs"), sites_of(add_homes, "homes")
    )
    made = apply(base, changes, progress)
    return made if out is None else made.save(out)
