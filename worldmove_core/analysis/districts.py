"""Named districts, which grow over land from the job centres and the gazetteer's places."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from worldmove_core.analysis.regions import Regions, cell_shapes, each_in_one, regions_of, zones_file
from worldmove_core.analysis.zones import bearings
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.places import gazetteer
from worldmove_core.places.barriers import Shores, links
from worldmove_core.profile.land_use import blur
from worldmove_core.run.folder import Run
from worldmove_core.sources import centres

WIDTHS_KM = (2, 3, 5, 8, 12, 20, 32, 50)
WATER = 8  # km of land that a km of water counts for, so that a district ends at a bay or a wide river
# Of the width: the least way from a named seed to another, and from a nameless one, which fills the land between.
SPACING = 0.8
NAMELESS_SPACING = 1.3
JOB_WEIGHT = 2  # residents that a job counts for
LARGEST_NAMESAKE = 4  # times a district's residents; a larger place's name is not one for that district
PEOPLE_A_DISTRICT = 110
DISTRICTS = (8, 120)  # about the least and the most into which an analysis divides an area
MOST_ZONES = 1000  # of a user's own, in an analysis that relates each to every other
_SOUNDINGS = (np.arange(5) + 0.5) / 5
_IN_CELL_KM = 0.8


class Districts(NamedTuple):
    """An area's districts at one width."""

    of_cell: NDArray
    names: list[str]
    lonlat: NDArray  # of each one's centre, continuous across the antimeridian, (n, 2)
    shapes: NDArray  # EPSG:4326


@dataclass(frozen=True)
class Atlas:
    """A run's districts at every width."""

    run: Run

    @cached_property
    def _xy(self) -> NDArray:
        return self.run.cells[["x_km", "y_km"]].to_numpy()

    @cached_property
    def _ways(self) -> sparse.csr_array:
        """The km between neighbouring cells, counting water."""
        one, other = links(self._xy)
        lonlat = self.run.projection.to_degrees(self._xy)
        shores = Shores.around(lonlat, 1)
        step = self._xy[other] - self._xy[one]
        wet = 1 - shores.dry[shores.pixels(lonlat[one], step[:, None] * _SOUNDINGS[:, None])].mean(axis=1)
        km = np.hypot(*step.T) * (1 + (WATER - 1) * wet) + 1e-6
        return sparse.csr_array((np.r_[km, km], (np.r_[one, other], np.r_[other, one])), (len(lonlat),) * 2)

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        """Possible seeds, best first: `name` (empty for a bare cell), `lon`, `lat`, `cell`, `jobs` and `population`."""
        cells = self.run.cells
        lonlat = self.run.projection.to_degrees(self._xy)
        bounds = (*(lonlat.min(axis=0) - 0.01), *(lonlat.max(axis=0) + 0.01))
        works = centres.within(centres.labelled(), bounds)
        places = gazetteer.within(bounds)
        named = pd.concat(
            [works.assign(size=4 * works.jobs), places.assign(size=places.population.clip(upper=300_000))]
        )
        km, cell = KDTree(self._xy).query(self.run.projection.to_km(named[["lon", "lat"]].to_numpy()))
        activity = blur(self._xy, (cells.population + JOB_WEIGHT * cells.jobs).to_numpy(), 1)
        named = named.assign(cell=cell, size=named["size"] + 5 * activity[cell])[km < _IN_CELL_KM]
        bare = pd.DataFrame(lonlat, columns=["lon", "lat"]).assign(name="", cell=cells.cell, size=activity)
        ranked = [table.sort_values("size", ascending=False, kind="stable") for table in (named, bare)]
        return pd.concat(ranked, ignore_index=True)[["name", "lon", "lat", "cell", "jobs", "population"]]

    def _seeds(self, km: int) -> list[int]:
        """The cells of the best candidates that lie far enough apart."""
        cell = self._candidates.cell.to_numpy()
        way = np.full(len(self._xy), np.inf)
        seeds = []
        for seed, least in zip(
            cell, km * np.where(self._candidates["name"] == "", NAMELESS_SPACING, SPACING), strict=True
        ):
            if way[seed] >= least:
                seeds.append(seed)
                np.minimum(way, dijkstra(self._ways, indices=seed, limit=km * NAMELESS_SPACING), out=way)
        return seeds

    def _namesakes(self, of_cell: NDArray) -> dict[int, str]:
        """The name that accounts for most of a district and is not another's: a centre by jobs, a place by people."""
        named = self._candidates.query("name != ''")
        named = named.assign(district=of_cell[named.cell])
        residents = np.bincount(of_cell, self.run.cells.population)[named.district]
        people = np.where(named.population > LARGEST_NAMESAKE * residents, 0, np.minimum(named.population, residents))
        named["claim"] = (JOB_WEIGHT * named.jobs).fillna(pd.Series(people, named.index))
        names: dict[int, str] = {}
        taken = set()
        for district, name in named.sort_values("claim", ascending=False, kind="stable")[["district", "name"]].values:
            if district not in names and name not in taken:
                names[district] = name
                taken.add(name)
        return names

    def _names(self, of_cell: NDArray, xy: NDArray) -> list[str]:
        """A different one for each district, given their centres in km, (n, 2)."""
        namesakes = self._namesakes(of_cell)
        names = pd.Series([namesakes.get(at, way) for at, way in enumerate(bearings(self.run.projection, xy))])
        numbers = names.groupby(names).cumcount() + 1
        return [name if number == 1 else f"{name} ({number})" for name, number in zip(names, numbers, strict=True)]

    def districts(self, km: int) -> Districts:
        """Districts about so many km wide, one of `WIDTHS_KM`."""
        seeds = self._seeds(km)
        projection = self.run.projection
        cells = self.run.cells
        source = dijkstra(self._ways, indices=seeds, min_only=True, return_predecessors=True)[2]
        of_cell = pd.Index(seeds).get_indexer(source)
        # Squared, so that a circle lies on the district's busiest part and not in a bay between two.
        weight = (cells.population + JOB_WEIGHT * cells.jobs).to_numpy() ** 2 + 1e-6
        xy = np.column_stack(
            [np.bincount(of_cell, weight * axis) / np.bincount(of_cell, weight) for axis in self._xy.T]
        )
        names = self._names(of_cell, xy)
        whole = cell_shapes(self.run)
        groups = pd.Series(of_cell).groupby(of_cell).indices
        shapes = shapely.simplify([shapely.union_all(whole[groups[district]]) for district in range(len(seeds))], 0.01)
        return Districts(of_cell, names, projection.to_degrees(xy), shapely.transform(shapes, projection.to_degrees))


def zoning(run: Run, zones: File | Regions | None, people: int, **reading: Unpack[Reading]) -> Regions:
    """A user's `zones`, as in `export`, or else named districts of a size that so many synthetic people can fill."""
    if isinstance(zones, Regions):
        return zones
    file = user_files({"zones": zones_file(zones)}, **reading).get("zones", zones)
    if file:
        if len(regions := regions_of(run, file)) > MOST_ZONES:
            raise InputError(f"These are {len(regions):,} zones, and the limit is {MOST_ZONES:,}. Merge some.")
        return regions
    km2 = run.cells.area_km2.sum() / np.clip(people / PEOPLE_A_DISTRICT, *DISTRICTS)
    some = Atlas(run).districts(min(WIDTHS_KM, key=lambda km: abs(np.log(km**2 / km2))))
    ids = np.arange(len(some.names))
    return Regions(ids, some.shapes, each_in_one(some.of_cell), "zone", np.array(some.names), middles=some.lonlat)
