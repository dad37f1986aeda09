"""New homes and new jobs: the people, cells and flows that follow from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.special import expit

from worldmove_core.errors import InputError
from worldmove_core.model.locations import BARRED
from worldmove_core.model.sampling import systematic
from worldmove_core.places.barriers import Barriers
from worldmove_core.profile.cells import km_between
from worldmove_core.profile.commuting import CELL_KM2, TYPICAL_DECAY, deterrence, rounded_along, whole_commuters
from worldmove_core.solving import root

NEIGHBOURS = (40, 400)  # the least and the most people whose weeks a site's residents copy
NEIGHBOURHOOD = 0.05  # the greatest share of all people that those may be, above the least
MOST_DRAWN = 0.5  # of the workers who can reach a site


def _job_odds(cells: pd.DataFrame, od: pd.DataFrame, km: NDArray) -> NDArray:
    """The log odds that a worker of each cell takes one job at so many km, against all the jobs that there are.

    The gravity model's deterrence is steepened until it gives the flows' own mean length.
    """
    xy = cells[["x_km", "y_km"]].to_numpy()
    pixel = tuple((xy - xy.min(axis=0)).round().astype(int).T)
    shape = [fft.next_fast_len(2 * axis.max() + 2) for axis in pixel]
    jobs = fft.rfft2(sparse.coo_array((cells.jobs, pixel), shape).toarray())
    km2 = np.add.outer(*(fft.fftfreq(side, 1 / side) ** 2 for side in shape))
    workers = np.bincount(od.origin, od.commuters, len(cells))
    mean_km = np.average(np.sqrt(km_between(cells, od) ** 2 + CELL_KM2), weights=od.commuters)

    def within_reach(log_steepness: float, each: NDArray | float = 1.0) -> NDArray:
        kernel = deterrence(np.exp(log_steepness) * np.array(TYPICAL_DECAY), km2, 0)
        return fft.irfft2(jobs * fft.rfft2(kernel * each), shape)[pixel].clip(min=1e-6)

    def shortfall(log_steepness: float) -> float:
        lengths = within_reach(log_steepness, np.sqrt(km2 + CELL_KM2)) / within_reach(log_steepness)
        return mean_km - np.average(lengths, weights=workers)

    fitted = root(shortfall, 1.5, steps=6)
    return np.log(deterrence(np.exp(fitted) * np.array(TYPICAL_DECAY), km**2, 0) / within_reach(fitted))


def _chances(log_odds: NDArray, weight: NDArray, total: float) -> NDArray:
    """Chances in proportion to some odds, which take a `total` of the weights."""
    return expit(log_odds + root(lambda shift: expit(log_odds + shift) @ weight - total, 60))


@dataclass(frozen=True)
class Growth:
    """A run's tables. New people come last, and are each a `copy_of` an earlier one."""

    cells: pd.DataFrame
    od: pd.DataFrame
    people: pd.DataFrame
    barriers: Barriers

    def _way_to(self, cell: int) -> tuple[NDArray, NDArray]:
        """The km from each cell, with its detour, and the openness of any border."""
        ends = pd.DataFrame({"origin": self.cells.cell, "destination": cell})
        detour_km, openness = self.barriers.between(ends.origin.to_numpy(), ends.destination.to_numpy())
        return km_between(self.cells, ends) + detour_km, openness

    def _with(self, flows: list[pd.DataFrame], people: pd.DataFrame) -> Self:
        """The tables with the sum of some flows, which rounding leaves with a flow for every synthetic worker."""
        size = (len(self.cells),) * 2
        od = pd.concat(flows)
        pairs = sparse.csr_array((od.commuters, (od.origin, od.destination)), size).tocoo()
        od = whole_commuters(pairs.row, pairs.col, pairs.data)
        workers = people[people.work.notna()]
        used = sparse.csr_array((np.ones(len(workers), bool), (workers.home, workers.work.to_numpy(int))), size)
        pairs = sparse.csr_array((od.commuters, (od.origin, od.destination)), size).maximum(used).tocoo()
        od = whole_commuters(pairs.row, pairs.col, pairs.data)
        cells = self.cells.assign(jobs=np.bincount(od.destination, od.commuters, len(self.cells)).astype(float))
        return replace(self, cells=cells, od=od, people=people)

    def with_homes(self, cell: int, count: int, unit: float, rng: np.random.Generator) -> Self:
        """New residents in a cell, each of whom stands for about `unit` people."""
        people = self.people if "copy_of" in self.people else self.people.assign(copy_of=pd.NA)
        people = people.astype({"copy_of": "Int32"})
        n = max(round(count / unit), 1)
        km, openness = self._way_to(cell)
        first = people[people.copy_of.isna()]
        size = max(min(n, NEIGHBOURS[1], int(NEIGHBOURHOOD * len(first))), NEIGHBOURS[0])
        near = first.iloc[np.argsort((km + BARRED * (openness < 1))[first.home], kind="stable")[:size]]
        near = near.sort_values("work", kind="stable")  # so that the copies have their share of workers
        new = near.iloc[rng.permutation(systematic(near.weight.to_numpy(), n, rng.random()))]
        local = {end: new[end].mask(new[end].eq(new.home).fillna(False), cell) for end in ("work", "school")}
        new = new.assign(
            **local,
            copy_of=new.person,
            person=len(people) + np.arange(n),
            home=cell,
            weight=count / n,
            inside=self.cells.inside[cell],
        ).astype(people.dtypes)
        # The neighbours' flows, moved to the site, are the new workers' too.
        flows = self.od[self.od.origin.isin(near.home)]
        flows = flows.assign(
            destination=flows.destination.mask(flows.destination == flows.origin, cell),
            origin=cell,
            commuters=flows.commuters / flows.commuters.sum() * new.weight[new.work.notna()].sum(),
        )
        cells = self.cells.assign(population=self.cells.population + count * (self.cells.cell == cell))
        return replace(self, cells=cells)._with([self.od, flows], pd.concat([people, new], ignore_index=True))

    def with_jobs(self, cell: int, count: int, taken: list[int], rng: np.random.Generator) -> Self:
        """New jobs in a cell, for workers who have theirs elsewhere than in the `taken` cells, which include it."""
        od, people = self.od, self.people
        km, openness = self._way_to(cell)
        free = od.commuters.to_numpy() * ~od.destination.isin(taken).to_numpy()
        workers = people[people.work.notna() & ~people.work.isin(taken)]
        if count > (most := MOST_DRAWN * min(free @ openness[od.origin], workers.weight @ openness[workers.home])):
            raise InputError(
                f"{count:,} new jobs are more than the area's other workers can fill: the limit here is {int(most):,}, "
                "or half of them. Add homes too, or draw a larger area."
            )
        log_odds = _job_odds(self.cells, od, km) + np.log(openness)
        leaving = free * _chances(log_odds, np.bincount(od.origin, free, len(km)), count)[od.origin]
        leaving = np.minimum(rounded_along(leaving), free)
        # Systematic draws, in order of weight and distance, take the right total from near and far alike.
        workers = workers.iloc[np.lexsort([km[workers.home], -workers.weight])]
        chances = _chances(log_odds[workers.home], workers.weight.to_numpy(), count)
        offset = rng.random()
        hired = np.zeros(len(workers), bool)
        owed = 0.0  # people, which each class of weight hands on to the next and finer one
        for weight in workers.weight.unique():
            rows = np.flatnonzero(workers.weight == weight)
            owed += weight * chances[rows].sum()
            share = owed / weight if rows[-1] < len(workers) - 1 else round(owed / weight)
            hired[rows[systematic(chances[rows], max(int(share), 0), offset)]] = True
            owed -= weight * hired[rows].sum()
        people = people.assign(work=people.work.mask(people.person.isin(workers.person[hired]), cell))
        moved = [od.assign(commuters=od.commuters - leaving), od.assign(destination=cell, commuters=leaving)]
        return self._with(moved, people)
