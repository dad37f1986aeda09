"""Run a batch of the world's cities and check its output; or, with --profiles, profile the whole catalogue.

python benchmarks/world.py [--profiles]
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import surveys  # noqa: F401 (sets the environment)

import worldmove_core as wm
from worldmove_core.analysis import summaries
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.catalogue import City
from worldmove_core.profile.build import build
from worldmove_core.profile.cells import km_between
from worldmove_core.profile.inputs import Choices, gather
from worldmove_core.run import flows
from worldmove_core.run.batch import select

PLAUSIBLE = {
    "residents": (1, 45e6),
    "people a km2": (1, 30_000),
    "mean trip km": (0.1, 15),
    "mean commute km": (0, 20),
    "trips a weekday": (1, 5),
    "away at 03:30": (0, 0.06),
    "away at noon": (0.25, 0.75),
}


def figures(folder: Path) -> dict[str, object]:
    run = wm.Run(folder)
    weekdays = run.days_of(False)
    trips = flows.trips(summaries.residents_stays(run))
    away = 1 - summaries.rhythm(run, weekdays).home
    density = run.info["population"] / run.cells.area_km2[run.cells.inside].sum()
    rate = trips.day.isin(weekdays).sum() / len(weekdays) / run.info["residents"]
    commute = np.average(km_between(run.cells, run.od), weights=run.od.commuters)
    values = run.info["population"], density, km_between(run.cells, trips).mean(), commute, rate, away[7], away[24]
    return {"city": run.name, **dict(zip(PLAUSIBLE, values, strict=True))}


def fault(city: City) -> str:
    try:
        profile = build(gather(Boundary.of_city(city), Choices()))
    except Exception as error:
        return f"{city.label}: {error!r}"
    return "" if np.isfinite(profile.cells.to_numpy(float)).all() else f"{city.label}: not finite"


def main() -> None:
    began = time.perf_counter()
    if "--profiles" in sys.argv:
        with ProcessPoolExecutor() as pool:
            faults = list(filter(None, pool.map(fault, wm.search(), chunksize=20)))
        print(
            *faults,
            f"{len(faults)} faults in {len(wm.search()):,} cities, {time.perf_counter() - began:.0f} s",
            sep="\n",
        )
        return
    cities = select(top=1550, per_country=1)
    with tempfile.TemporaryDirectory() as out:
        failed = [
            entry for entry in wm.batch(cities, out, wm.Settings(people=5000)).values() if entry["status"] != "done"
        ]
        countries = len({city.country_code for city in cities})
        print(
            *failed,
            f"{len(cities):,} cities in {countries} countries, {len(failed)} failed, "
            f"{time.perf_counter() - began:.0f} s",
            flush=True,
        )
        with ProcessPoolExecutor() as pool:
            table = pd.DataFrame(pool.map(figures, Path(out).glob("*/"), chunksize=20))
    print(table.describe().round(2).to_string())
    odd = table[~np.all([table[name].between(*limits) for name, limits in PLAUSIBLE.items()], axis=0)]
    print(f"{len(odd)} implausible", odd.to_string() * (len(odd) > 0), sep="\n")


if __name__ == "__main__":
    main()
