"""Group cells into coarser zones, so that a megacity reads as clearly as a town."""

from dataclasses import dataclass
from functools import cached_property

import h3
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.places import gazetteer, grid
from worldmove_core.places.projection import LocalProjection
from worldmove_core.profile.land_use import blur
from worldmove_core.run.folder import Run

SQUARE_KM = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
H3_KM = {1: 8, 2: 7, 6: 6, 16: 5, 42: 4}  # the side of a square of about the same area, and the H3 resolution


def sizes(run: Run) -> list[int]:
    """The zone widths in km that a run's grid offers."""
    return list(H3_KM if run.info["grid"] == "h3" else SQUARE_KM)


def size_for(run: Run, zones: float) -> int:
    """The zone width that gives nearest to so many zones."""
    return min(sizes(run), key=lambda km: abs(np.log(run.cells.area_km2.sum() / km**2 / zones)))


def bearings(projection: LocalProjection, xy: NDArray) -> list[str]:
    """Points in km, (n, 2), as the way to each from the nearest place."""
    places = gazetteer.nearest(*projection.to_degrees(xy).T)
    steps = (xy - projection.to_km(places[["lon", "lat"]].to_numpy())) @ [1, 1j]
    ways = np.array(["E", "NE", "N", "NW", "W", "SW", "S", "SE"])[np.round(np.angle(steps) / (np.pi / 4)).astype(int)]
    return [
        f"{max(abs(step), 1):.0f} km {way} of {name}"
        for step, way, name in zip(steps, ways, places["name"], strict=True)
    ]


@dataclass(frozen=True)
class Zones:
    """Zones `km` wide: blocks of square cells, or coarser H3 cells."""

    run: Run
    km: int

    @cached_property
    def _corner(self) -> NDArray:
        """A corner of the lattice, in km, such that the centre of jobs lies inside one zone and not between four."""
        xy = self.run.cells[["x_km", "y_km"]].to_numpy()
        return np.floor(xy[blur(xy, self.run.cells.jobs.to_numpy(), 2).argmax()]) - self.km // 2

    @cached_property
    def _grouping(self) -> tuple[NDArray, NDArray]:
        cells = self.run.cells
        if "h3" in cells:
            return np.unique([h3.cell_to_parent(cell, H3_KM[self.km]) for cell in cells.h3], return_inverse=True)
        return np.unique(
            np.floor((cells[["x_km", "y_km"]].to_numpy() - self._corner) / self.km) @ [1, 1j], return_inverse=True
        )

    def __len__(self) -> int:
        return len(self._grouping[0])

    @property
    def of_cell(self) -> NDArray:
        """Each cell's zone."""
        return self._grouping[1]

    def total(self, values: NDArray | pd.Series) -> NDArray:
        """Each zone's sum of a value of each cell."""
        return np.bincount(self.of_cell, values, len(self))

    @cached_property
    def area_km2(self) -> NDArray:
        """The area of each zone's cells, with a floor that keeps densities in slivers at the boundary sensible."""
        return np.maximum(self.total(self.run.cells.area_km2), 0.25 * self.km**2)

    @cached_property
    def xy(self) -> NDArray:
        """Each zone's centre of population, in km, (n, 2)."""
        cells = self.run.cells
        weight = cells.population + 1e-6
        return np.column_stack([self.total(weight * cells[axis]) / self.total(weight) for axis in ("x_km", "y_km")])

    @cached_property
    def lonlat(self) -> NDArray:
        """`xy` in degrees, continuous across the antimeridian."""
        return self.run.projection.to_degrees(self.xy)

    @cached_property
    def shapes(self) -> NDArray:
        """Each zone's whole square or hexagon, in degrees."""
        keys = self._grouping[0]
        projection = self.run.projection
        if "h3" in self.run.cells:
            return shapely.transform(grid.hexagons(keys, projection), projection.to_degrees)
        squares = grid.squares(np.column_stack([keys.real, keys.imag]) + 0.5)
        return shapely.transform(squares, lambda xy: projection.to_degrees(xy * self.km + self._corner))

    @cached_property
    def names(self) -> list[str]:
        """The largest place in each zone, or else the way to it from the nearest place."""
        places = gazetteer.within(tuple(shapely.total_bounds(self.shapes)))
        labels = bearings(self.run.projection, self.xy)
        lonlat = places[["lon", "lat"]].to_numpy()
        names = places["name"].to_numpy()
        zone, place = shapely.STRtree(shapely.points(lonlat)).query(self.shapes, predicate="contains")
        for pair in np.argsort(places.population.to_numpy()[place], kind="stable"):
            labels[zone[pair]] = names[place[pair]]
        return labels
