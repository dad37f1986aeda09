"""Share a run's cells among H3 cells or a user's own zones."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import h3
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from worldmove_core.errors import InputError
from worldmove_core.files.located import read_located
from worldmove_core.files.table import Table
from worldmove_core.files.text import inert
from worldmove_core.files.user_file import File, UserFile, as_file
from worldmove_core.places import grid
from worldmove_core.places.projection import wrap
from worldmove_core.run.folder import Run
from worldmove_core.sources import coverage
from worldmove_core.sources.overlap import holdings, in_km, overlaps

OUTSIDE = "outside"
_SLIVER = 1e-3  # of a cell, and of a zone
_GOLDEN, _SILVER = (np.sqrt(5) - 1) / 2, np.sqrt(2) - 1  # whose multiples spread evenly over a unit


@dataclass(frozen=True)
class Regions:
    """The places in which an export is expressed."""

    ids: NDArray
    shapes: NDArray  # EPSG:4326
    share: sparse.csr_array  # of each cell that lies in each, (cells, regions); a row sums to 1
    kind: str  # "cell" or "zone"
    names: NDArray | None = None  # if they are not the ids
    held: sparse.csr_array | None = None  # as `share`, but with cells whole, as supplied flows were laid on them
    account: str = ""
    middles: NDArray | None = None  # in degrees, where another point than the shape's own stands for each

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def lonlat(self) -> NDArray:
        """A point in each, (n, 2)."""
        points = (
            shapely.get_coordinates(shapely.point_on_surface(self.shapes)) if self.middles is None else self.middles
        )
        return np.column_stack([wrap(points[:, 0]), points[:, 1]]).round(6)

    @cached_property
    def labels(self) -> NDArray:
        """Each one's name, or else its id."""
        return self.ids if self.names is None else np.where(self.names == "", self.ids.astype(str), self.names)

    def of(self, cell: ArrayLike, person: ArrayLike) -> NDArray:
        """The row of each person's place in a cell. People fill a cell's zones by area, each keeping to one."""
        cell = np.asarray(cell)
        share = self.share
        if share.nnz == share.shape[0]:
            return share.indices[cell]
        draw = cell + (np.asarray(person) * _GOLDEN + cell * _SILVER) % 1
        at = np.searchsorted(np.cumsum(share.data), draw, side="right")
        return share.indices[at.clip(share.indptr[cell], share.indptr[cell + 1] - 1)]

    def total(self, values: pd.Series | pd.DataFrame) -> NDArray:
        """Each one's sum of some values of the cells."""
        return self.share.T @ values.to_numpy(float)

    def name(self, rows: NDArray | pd.Series) -> NDArray | pd.Categorical:
        """The ids of some rows."""
        return (
            np.asarray(rows, np.int32)
            if self.kind == "cell"
            else pd.Categorical.from_codes(np.asarray(rows), pd.Index(self.ids))
        )

    def named(self, rows: NDArray, column: str = "name") -> dict[str, pd.Categorical]:
        """A column with the names of some rows, or no column if the ids are all that they have."""
        return {} if self.names is None else {column: pd.Categorical(self.names)[rows]}


def cell_shapes(run: Run) -> NDArray:
    """Whole cells, in the km of the run's projection."""
    cells = run.cells
    return (
        grid.hexagons(cells.h3.to_numpy(), run.projection)
        if "h3" in cells
        else grid.squares(cells[["x_km", "y_km"]].to_numpy())
    )


def _own_parts(run: Run) -> NDArray:
    """Cells cut to their own side of the boundary."""
    whole = cell_shapes(run)
    area = run.boundary.shape_km
    inside = run.cells.inside.to_numpy()
    cut = np.flatnonzero(run.cells.area_km2 < shapely.area(whole) - 1e-6)
    parts = whole.copy()
    parts[cut] = grid.clip(whole[cut], area)
    outer = cut[~inside[cut]]
    parts[outer] = shapely.difference(whole[outer], parts[outer])
    return np.where(shapely.area(parts) > 0, parts, whole)


def _rows_of_one(matrix: sparse.sparray) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / matrix.sum(axis=1)) @ matrix).sorted_indices()


def each_in_one(of_cell: NDArray) -> sparse.csr_array:
    """The `share` of regions that hold whole cells."""
    return sparse.csr_array((np.ones(len(of_cell)), (np.arange(len(of_cell)), of_cell)))


def _among(run: Run, shapes: NDArray, ids: list[str], names: list[str] | None = None) -> Regions | None:
    """Those of some polygons that a run's cells reach, and what lies in none of them. None if they reach none."""
    cells = _own_parts(run)
    zones = in_km(shapes, run.projection)
    people = run.cells.population.to_numpy()
    km2 = overlaps(zones, cells)
    cell_km2 = shapely.area(cells)
    pairs = km2.tocoo()
    km2.data[pairs.data < _SLIVER * np.minimum(cell_km2[pairs.col], shapely.area(zones)[pairs.row])] = 0
    km2.eliminate_zeros()
    if not km2.nnz:
        return None
    land = grid.Grid(run.projection, run.cells[["x_km", "y_km"]].to_numpy(), cells, None)
    left_out = coverage.left_out(km2.sum(axis=0) / cell_km2, land, people)
    left_out[left_out < 10 * _SLIVER] = 0
    share = sparse.hstack([km2.T, (left_out * cell_km2)[:, None]], "csr")
    held = None
    if run.inputs["od"].status == "supplied":
        members = holdings(zones, cells, land.xy, km2) * (km2 > 0)
        held = sparse.hstack([members.T, ((members.sum(axis=0) == 0) & (left_out > 0))[:, None] * 1.0], "csr")
        held = held + sparse.diags_array(1.0 * (held.sum(axis=1) == 0)) @ share
    used = np.flatnonzero(share.sum(axis=0))
    outside = OUTSIDE + "_" * (OUTSIDE in ids)
    rest = shapely.transform(shapely.union_all(cell_shapes(run)[left_out > 0]), run.projection.to_degrees)
    account = f"Cells are shared by area among {(used < len(ids)).sum():,} zones."
    if missed := len(ids) - (used < len(ids)).sum():
        account += f" {missed:,} more lie outside the area, and are left out."
    if left_out.any():
        account += f" {left_out @ people / people.sum():.1%} of the people live in none, and are listed as {outside}."

    def labels(texts: list[str]) -> NDArray:
        return np.array([*map(inert, texts), outside])[used]

    shapes = np.append(shapes, rest)[used]
    share, held = (None if matrix is None else _rows_of_one(matrix[:, used]) for matrix in (share, held))
    return Regions(labels(ids), shapes, share, "zone", labels(names) if names else None, held, account)


def _of_h3(run: Run, resolution: int) -> Regions:
    if resolution > grid.H3_RESOLUTION:
        raise InputError(f"H3 resolution {resolution} is finer than a cell; the finest is {grid.H3_RESOLUTION}.")
    found = [h3.latlng_to_cell(lat, lon, resolution) for lon, lat in zip(run.cells.lon, run.cells.lat, strict=True)]
    ids, of_cell = np.unique(found, return_inverse=True)
    is_whole = "h3" in run.cells or resolution < 4  # cells nest in these, or are specks beside them
    ids = ids if is_whole else np.unique([near for cell in ids for near in h3.grid_disk(cell, 1)])
    shapes = shapely.transform(grid.hexagons(ids, run.projection), run.projection.to_degrees)
    shared = None if is_whole else _among(run, shapes, ids.tolist())
    return replace(shared, account="") if shared else Regions(ids, shapes, each_in_one(of_cell), "zone")


def _texts(table: Table, header: str) -> pd.Series:
    return (
        table.values(header).astype("str").str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True).replace("", np.nan)
    )


def _zone_ids(table: Table) -> pd.Series:
    """The chosen column, whose equal rows make one zone; else the plainest that tells all the rows apart."""
    if table.is_chosen("zone") and (header := table.find("zone")):
        return _texts(table, header)
    for header in (
        [] if table.is_chosen("zone") else [*table.candidates("zone"), *table.candidates("name"), *table.headers]
    ):
        if (ids := _texts(table, header)).notna().all() and ids.is_unique:
            table.take("zone", header)
            return ids
    table.notes.append("No column tells the zones apart, so they are numbered from 0.")
    return pd.Series(range(len(table))).astype("str")


def _of_file(run: Run, file: UserFile) -> Regions:
    rows = read_located(file)
    table = rows.table
    zone, ids = pd.factorize(_zone_ids(rows.table))
    table.dropped(rows.placed & ~rows.is_area, "with no polygon")
    names = None
    if (headers := table.candidates("name")) and headers[0] != table.taken.get("zone"):
        by_zone = _texts(table, headers[0]).groupby(zone)
        if (by_zone.nunique() <= 1).all():
            table.take("name", headers[0])
            names = by_zone.first().reindex(range(len(ids))).fillna("").tolist()
    if (regions := _among(run, rows.merged(zone), ids.tolist(), names)) is None:
        raise InputError(f"No polygon of {file.name} overlaps {run.name}.")
    return replace(regions, account=f"The zones are from {file.name}. {table.account} {regions.account}")


def zones_file(zones: File | None) -> File | None:
    """Zones, unless they are named as a resolution of H3."""
    return None if isinstance(zones, str) and re.fullmatch(r"(?i)h3:\d{1,2}", zones) else zones


def regions_of(run: Run, zones: File | None = None) -> Regions:
    """The run's own cells; "h3:7" and the like; or a file's polygons."""
    if not zones:
        cells = run.cells.cell.to_numpy()
        return Regions(
            cells, shapely.transform(cell_shapes(run), run.projection.to_degrees), each_in_one(cells), "cell"
        )
    return _of_file(run, as_file(zones, "zones")) if zones_file(zones) else _of_h3(run, int(str(zones)[3:]))
