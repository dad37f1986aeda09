"""A metapopulation SEIR model on a run's time-share matrix."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.integrate import solve_ivp

from worldmove_core.analysis.findings import Findings, check_range
from worldmove_core.analysis.zones import Zones, size_for
from worldmove_core.errors import InputError
from worldmove_core.model.day import SLOTS
from worldmove_core.run.folder import Run

STATES = ("susceptible", "exposed", "infectious", "recovered")
FULL_TIME_OUT = 0.1  # of the day away from home; a town that goes out less has that much less transmission out of it
LAST_CASES = 0.01  # people who are exposed or infectious, below which the outbreak has ended
LONGEST_DAYS = 36_500  # only an outbreak whose R is within a hair of 1 outlasts this
MAPPED_DAYS = 730


@dataclass(frozen=True)
class Disease:
    """The defaults are illustrative, and not those of any one disease."""

    r0: float = 2.0
    latent_days: float = 3.0
    infectious_days: float = 5.0
    home_share: float = 0.4  # of transmission, which cutting trips does not reach
    first_cases: float = 10
    trips_cut: float = 0.3
    days: int | None = None  # that the tables show; by default the whole outbreak

    def __post_init__(self) -> None:
        ranges = {"r0": (0, 20), "latent_days": (0.5, 60), "infectious_days": (0.5, 60), "home_share": (0, 1)}
        for name, limits in (ranges | {"first_cases": (1, 1e6), "trips_cut": (0, 1)}).items():
            check_range(name.replace("_", " "), getattr(self, name), *limits)
        if self.days is not None:
            check_range("days", self.days, 1, MAPPED_DAYS)


class Outbreak(NamedTuple):
    """People in each state at the start of each day."""

    totals: NDArray  # to the end, (days + 1, 4)
    zones: NDArray  # for at most `MAPPED_DAYS`, (days + 1, 4, zones)


def seir(outings: sparse.csr_array, population: NDArray, origin: int, disease: Disease) -> Outbreak:
    """An outbreak until it ends. `outings` is the share of their time that each zone's people spend out in each."""
    people = np.maximum(population, 1e-9)
    visitors = outings.T.tocsr()
    present = np.maximum(visitors @ population, 1e-9)
    rate = disease.r0 / disease.infectious_days
    # Those who are out meet each other, so that an average person has the share of transmission that is not at home.
    out = (1 - disease.home_share) * (1 - disease.trips_cut) / max(present.sum() / people.sum(), FULL_TIME_OUT)

    def change(_: float, state: NDArray) -> NDArray:
        susceptible, exposed, infectious, _ = state.reshape(4, -1)
        abroad = out * (outings @ (visitors @ infectious / present))
        infected = rate * susceptible * (disease.home_share * infectious / people + abroad)
        ill = exposed / disease.latent_days
        well = infectious / disease.infectious_days
        return np.r_[-infected, infected - ill, ill - well, well]

    first = np.minimum(disease.first_cases, population) * (np.arange(len(population)) == origin)
    state = np.array([population - first, 0 * first, first, 0 * first])
    days = np.arange(1, 74)
    totals = [state.sum(axis=1)]
    zones = [state]
    while (totals[-1][1:3].sum() > LAST_CASES and len(totals) <= LONGEST_DAYS) or len(totals) <= (disease.days or 0):
        solved = solve_ivp(change, (0, days[-1]), state.ravel(), t_eval=days, rtol=1e-5, atol=1e-8)
        state = (states := solved.y.T.reshape(len(days), 4, -1).clip(min=0))[-1]
        totals += list(states.sum(axis=2))
        zones += list(states[: MAPPED_DAYS + 1 - len(zones)])
    return Outbreak(np.array(totals), np.array(zones))


def _outings(zones: Zones) -> sparse.csr_array:
    """The share of their time that each zone's residents spend away from home, in each zone."""
    run = zones.run
    stays = zones.run.stays.query("activity != 'home'")
    homes = zones.of_cell[run.people.home]
    slots = run.info["days"] * SLOTS
    time = (stays.end_slot - stays.start_slot).to_numpy() * run.weights[stays.person] / slots
    total = sparse.csr_array((time, (homes[stays.person], zones.of_cell[stays.cell])), (len(zones),) * 2)
    # A zone too small for the sample has no outings of its own, and takes the town's.
    drawn = np.bincount(homes, run.weights, len(zones))
    usual = sparse.csr_array((drawn == 0).astype(float)[:, None]) @ sparse.csr_array(total.sum(axis=0)[None])
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(drawn, 1e-12)) @ total + usual / drawn.sum())


def epidemic(
    run: Run, start: tuple[float, float] | None = None, disease: Disease | None = None, km: int | None = None
) -> Findings:
    """An outbreak from the zone nearest to `start` (lon, lat), or the most populous; as usual and with trips cut."""
    run.need_people()
    zones = Zones(run, km or size_for(run, run.info["people"] / 30))
    disease = disease or Disease()
    population = zones.total(run.cells.population)
    outings = _outings(zones)
    origin = int(population.argmax())
    if start is not None:
        gaps = np.linalg.norm(zones.xy - run.projection.to_km(np.array([start])), axis=1)
        if not gaps.min() < 2 * zones.km + 2:
            raise InputError(
                f"The start {start[0]:g},{start[1]:g} is not in {run.name}. Give longitude, then latitude."
            )
        origin = int(np.where(population >= 1, gaps, np.inf).argmin())

    cuts = {"as usual": 0.0, "trips cut": disease.trips_cut}
    outbreaks = {name: seir(outings, population, origin, replace(disease, trips_cut=cut)) for name, cut in cuts.items()}
    # The tables end once both outbreaks are down to a last case.
    ends = [np.flatnonzero(np.r_[True, totals[:, 1:3].sum(axis=1) >= 1])[-1] for totals, _ in outbreaks.values()]
    shown = np.arange((disease.days or max(*ends, 1)) + 1)
    curves = []
    spread = []
    summary = {}
    for name, (totals, states) in outbreaks.items():
        curves.append(pd.DataFrame(totals.take(shown, 0, mode="clip"), columns=STATES).assign(scenario=name))
        infectious = states[:, 2].take(shown[: MAPPED_DAYS + 1], 0, mode="clip").round(2)
        day, zone = np.indices(infectious.shape).reshape(2, -1)
        spread.append(pd.DataFrame({"scenario": name, "day": day, "zone": zone, "infectious": infectious.ravel()}))
        summary[f"Per cent infected, {name}"] = float(100 - 100 * totals[-1, 0] / population.sum())
        summary[f"Day of the peak, {name}"] = float(totals[:, 2].argmax())
    places = pd.DataFrame(
        {"zone": range(len(zones)), "name": zones.names, "lon": zones.lonlat[:, 0], "lat": zones.lonlat[:, 1]}
    )
    assumptions = [
        f"An illustration, not a forecast: R0 {disease.r0:g}, latent for {disease.latent_days:g} days, infectious for "
        f"{disease.infectious_days:g}, from {disease.first_cases:g} cases in {zones.names[origin]}. Nobody is "
        "immune or changes their ways.",
        f"{disease.home_share:.0%} of transmission stays in the home zone. The rest follows the time that residents of "
        f"each {zones.km} km zone spend away from home in every zone, mixing evenly there; cutting "
        f"{disease.trips_cut:.0%} of trips cuts that part as much.",
        "The toll and the peak are those of the whole outbreak, however few days the tables show.",
    ]
    if (time_out := population @ outings.sum(axis=1) / population.sum()) < FULL_TIME_OUT:
        assumptions.append(
            f"People are out for only {time_out:.1%} of their time, so transmission away from home is "
            f"{time_out / FULL_TIME_OUT:.0%} of what R0 implies."
        )
    tables = {
        "curves": pd.concat(curves).rename_axis("day").reset_index(),
        "spread": pd.concat(spread),
        "zones": places.assign(population=population, origin=places.zone == origin),
    }
    return Findings(run, summary, tables, assumptions)
