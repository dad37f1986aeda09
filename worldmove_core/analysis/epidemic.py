"""A metapopulation SEIR model on a run's time-share matrix."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.integrate import solve_ivp

from worldmove_core.analysis.findings import Findings, check_range
from worldmove_core.analysis.time_share import time_share
from worldmove_core.analysis.zones import Zones, size_for
from worldmove_core.errors import InputError
from worldmove_core.run.folder import Run

STATES = ("susceptible", "exposed", "infectious", "recovered")


@dataclass(frozen=True)
class Disease:
    """The defaults are illustrative, and not those of any one disease."""

    r0: float = 2.0
    latent_days: float = 3.0
    infectious_days: float = 5.0
    home_share: float = 0.4  # of transmission, which cutting trips does not reach
    first_cases: float = 10
    trips_cut: float = 0.3
    days: int = 240

    def __post_init__(self) -> None:
        ranges = {"r0": (0, 20), "latent_days": (0.5, 60), "infectious_days": (0.5, 60), "home_share": (0, 1)}
        for name, limits in (ranges | {"first_cases": (1, 1e6), "trips_cut": (0, 1), "days": (1, 730)}).items():
            check_range(name.replace("_", " "), getattr(self, name), *limits)


def seir(mixing: sparse.csr_array, population: NDArray, origin: int, disease: Disease) -> NDArray:
    """People in each state at the start of each day, (days + 1, 4, zones). `mixing` is home by visited zone."""
    people, visitors = np.maximum(population, 1e-9), mixing.T.tocsr()
    present, rate = np.maximum(visitors @ population, 1e-9), disease.r0 / disease.infectious_days

    def change(_: float, state: NDArray) -> NDArray:
        susceptible, exposed, infectious, _ = state.reshape(4, -1)
        abroad = (1 - disease.home_share) * (1 - disease.trips_cut) * (mixing @ (visitors @ infectious / present))
        infected = rate * susceptible * (disease.home_share * infectious / people + abroad)
        ill, well = exposed / disease.latent_days, infectious / disease.infectious_days
        return np.r_[-infected, infected - ill, ill - well, well]

    first = np.minimum(disease.first_cases, population) * (np.arange(len(population)) == origin)
    start, days = np.r_[population - first, 0 * first, first, 0 * first], np.arange(disease.days + 1)
    return (
        solve_ivp(change, (0, disease.days), start, t_eval=days, rtol=1e-5, atol=1e-6)
        .y.T.reshape(len(days), 4, -1)
        .clip(min=0)
    )


def epidemic(
    run: Run, start: tuple[float, float] | None = None, disease: Disease | None = None, km: int | None = None
) -> Findings:
    """An outbreak from the zone nearest to `start` (lon, lat), or the most populous; as usual and with trips cut."""
    run.need_people()
    zones, disease = Zones(run, km or size_for(run, run.info["people"] / 30)), disease or Disease()
    population, mixing = zones.total(run.cells.population), time_share(run, zones.of_cell, [run.stays])
    # A zone too small for the sample has no trips of its own, and takes the town's.
    unsampled = sparse.csr_array((mixing.sum(axis=1) == 0).astype(float)[:, None])
    mixing = mixing + unsampled @ sparse.csr_array((population @ mixing)[None] / (population @ mixing).sum())
    origin = int(population.argmax())
    if start is not None:
        gaps = np.linalg.norm(zones.xy - run.frame.to_km(np.array([start])), axis=1)
        if not gaps.min() < 2 * zones.km + 2:
            raise InputError(
                f"The start {start[0]:g},{start[1]:g} is not in {run.name}. Give longitude, then latitude."
            )
        origin = int(np.where(population >= 1, gaps, np.inf).argmin())

    curves, spread, summary = [], [], {}
    for name, cut in (("as usual", 0.0), ("trips cut", disease.trips_cut)):
        states = seir(mixing, population, origin, replace(disease, trips_cut=cut))
        total = pd.DataFrame(states.sum(axis=2), columns=STATES).rename_axis("day").reset_index().assign(scenario=name)
        day, zone = np.indices(states[:, 0].shape).reshape(2, -1)
        spread.append(
            pd.DataFrame({"scenario": name, "day": day, "zone": zone, "infectious": states[:, 2].ravel().round(2)})
        )
        curves.append(total)
        summary[f"Per cent infected, {name}"] = float(100 - 100 * total.susceptible.iloc[-1] / population.sum())
        summary[f"Day of the peak, {name}"] = float(total.infectious.argmax())
    places = pd.DataFrame(
        {"zone": range(len(zones)), "name": zones.names, "lon": zones.lonlat[:, 0], "lat": zones.lonlat[:, 1]}
    )
    assumptions = [
        f"An illustration, not a forecast: R0 {disease.r0:g}, latent for {disease.latent_days:g} days, infectious for "
        f"{disease.infectious_days:g}, from {disease.first_cases:g} cases in {zones.names[origin]}. Nobody is "
        "immune or changes their ways.",
        f"{disease.home_share:.0%} of transmission stays in the home zone. The rest follows the time that "
        "residents of each "
        f"{zones.km} km zone spend in every other, mixing evenly there; cutting {disease.trips_cut:.0%} of trips "
        "cuts that part as much.",
    ]
    tables = {
        "curves": pd.concat(curves),
        "spread": pd.concat(spread),
        "zones": places.assign(population=population, origin=places.zone == origin),
    }
    return Findings(run, summary, tables, assumptions)
