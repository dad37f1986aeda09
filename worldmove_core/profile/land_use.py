"""What is known of an area's cells before anything is known of its commuting."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from worldmove_core.places.barriers import Barriers
from worldmove_core.places.countries import countries
from worldmove_core.places.projection import Bounds, LocalProjection
from worldmove_core.sources import centres

WHOLE_COVER = 0.9  # of the residents; POIs that lie among more cover the whole area
LEAST_OUTSIDE = 0.2  # of the POIs a resident inside the boundary, for those outside to count as mapped
LEAST_LAND = 0.2  # of a cell; less is a pier or a shore, and gets no jobs
CENTRE_SPREAD = 0.4  # a centre's jobs lie in a Gaussian of this share of its radius, which then holds 96% of them
_REACH_DEGREES = 0.1  # of the widest centre
_HALF_DIAGONAL = 0.72  # km
# A standard Gaussian as 200 evenly spread points.
_RANKS = (np.arange(200) + 0.5) / 200
_GAUSSIAN = np.sqrt(-2 * np.log1p(-_RANKS))[:, None] * np.column_stack(
    [turn(np.arange(200) * np.pi * (3 - np.sqrt(5))) for turn in (np.cos, np.sin)]
)


def blur(xy: NDArray, counts: NDArray, km: float, at: NDArray | None = None) -> NDArray:
    """Smoothed density at cells, (n, 2), of counts that lie at those cells or `at` other points among them."""
    corner = np.floor(xy.min(axis=0))
    shape = (np.floor(xy.max(axis=0)) - corner + 1).astype(int)
    index = np.ravel_multi_index(tuple(((xy if at is None else at) - corner).astype(int).T), shape, "clip")
    image = np.bincount(index, counts, shape.prod()).reshape(shape).astype(np.float32)
    return ndimage.gaussian_filter(image, km, mode="constant", truncate=3)[tuple((xy - corner).astype(int).T)]


def mapped(xy: NDArray, population: NDArray, pois: NDArray, inside: NDArray) -> NDArray:
    """The cells that some POIs cover: those among and near them, or a whole side of the boundary if that is most of it.

    Elsewhere a lack of POIs says nothing, or a file of one district would draw the whole city into it.
    """
    if not (counts := pois.sum(axis=1)).any():
        return np.zeros(len(xy), bool)
    hull = shapely.multipoints(xy[counts > 0]).convex_hull
    covered = (counts > 0) | (shapely.contains_xy(hull.buffer(_HALF_DIAGONAL), xy) & (blur(xy, counts, 2) > 0))
    if (population * inside) @ covered <= WHOLE_COVER * population[inside].sum():
        return covered
    # A file often stops at the boundary.
    per_person = [counts[side].sum() / (population[side].sum() + 1) for side in (inside, ~inside)]
    return inside | (covered & (per_person[1] > LEAST_OUTSIDE * per_person[0]))


@dataclass(frozen=True)
class LandUse:
    """The cells of an area. One that a boundary cuts may come twice, with the area of each side."""

    projection: LocalProjection
    xy: NDArray  # km, (n, 2)
    area: NDArray  # km2, (n,)
    population: NDArray  # (n,)
    pois: NDArray | None  # counts, (n, 34)
    inside: NDArray  # the boundary, (n,)
    cell_km2: float = 1.0  # of a whole cell
    known_centres: pd.DataFrame = field(default_factory=lambda: centres.world())
    poi_gaps: shapely.Geometry | None = None  # in degrees, where they could not be fetched

    @cached_property
    def lonlat(self) -> NDArray:
        """The cells' centres in degrees, continuous across the antimeridian, (n, 2)."""
        return self.projection.to_degrees(self.xy)

    @cached_property
    def bounds(self) -> Bounds:
        """A box that holds the cells with a margin."""
        return (*(self.lonlat.min(axis=0) - _REACH_DEGREES), *(self.lonlat.max(axis=0) + _REACH_DEGREES))

    @cached_property
    def tree(self) -> KDTree:
        """An index of the cells' centres."""
        return KDTree(self.xy, balanced_tree=False)

    @cached_property
    def barriers(self) -> Barriers:
        """The water and the borders among the cells."""
        return Barriers.among(self.projection, self.xy)

    @cached_property
    def ashore(self) -> NDArray:
        """How fit each cell is for jobs: 1 on land, and next to nothing on water, which leaves an atoll its own."""
        return np.where(self.barriers.dry >= LEAST_LAND, 1.0, 1e-6)

    def rate(self, name: str) -> NDArray:
        """A field of each cell's `Country`."""
        codes, country = np.unique(self.barriers.country, return_inverse=True)
        return np.array([getattr(countries()[code], name) for code in codes])[country]

    @cached_property
    def workers(self) -> NDArray:
        """The residents of each cell who have a workplace."""
        return self.population * self.rate("employed")

    @cached_property
    def mapped(self) -> NDArray:
        """The cells in which POIs steer travel."""
        if self.pois is None:
            return np.zeros(len(self.xy), bool)
        return mapped(self.xy, self.population, self.pois, self.inside) & ~shapely.contains_xy(
            self.poi_gaps, self.lonlat
        )

    @cached_property
    def parcel_km(self) -> NDArray:
        """The way between the middles of any two of the barriers' parcels, with its detour, (p, p)."""
        parcel = self.barriers.parcel
        weight = self.population + 1e-6
        x, y = np.array([np.bincount(parcel, weight * axis) / np.bincount(parcel, weight) for axis in self.xy.T], "f")
        return np.hypot(x[:, None] - x, y[:, None] - y) + self.barriers.detour_km

    @cached_property
    def centres(self) -> pd.DataFrame:
        """The job centres in and around the area."""
        return centres.within(self.known_centres, self.bounds)

    @cached_property
    def centre_jobs(self) -> pd.DataFrame:
        """The `jobs` that each `centre`, a row of `centres`, has in each `cell`. They are spread over land alone."""
        lonlat = self.centres[["lon", "lat"]].to_numpy()
        shores = self.barriers.shores
        offsets = _GAUSSIAN * CENTRE_SPREAD * self.centres.radius_km.to_numpy()[:, None, None]
        dry = shores.dry[shores.pixels(lonlat, offsets)] + 1e-6
        jobs = self.centres.jobs.to_numpy()[:, None] * dry / dry.sum(axis=1, keepdims=True)
        km, cell = self.tree.query(
            self.projection.to_km(lonlat)[:, None] + offsets, distance_upper_bound=_HALF_DIAGONAL
        )
        held = np.isfinite(km)
        # The two sides of a cut cell have one centre, and share its jobs by their areas.
        position = np.unique(self.xy @ [1, 1j], return_inverse=True)[1]
        points = pd.DataFrame({"centre": np.nonzero(held)[0], "position": position[cell[held]], "jobs": jobs[held]})
        table = points.groupby(["centre", "position"], as_index=False).sum()
        table = table.merge(pd.DataFrame({"position": position, "cell": np.arange(len(position))}))
        return table[["centre", "cell"]].assign(jobs=table.jobs * (self.area * self.ashore)[table.cell] / self.cell_km2)

    @cached_property
    def in_centres(self) -> NDArray:
        """Each cell's jobs in any centre, as labelled."""
        return np.bincount(self.centre_jobs.cell, self.centre_jobs.jobs, len(self.xy)).astype(float)
