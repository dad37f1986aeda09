"""Cut an area into cells: squares of a true kilometre, or H3 hexagons of about the same size."""

from dataclasses import dataclass
from typing import Literal

import h3
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.features import shapes as polygonize
from rasterio.transform import Affine
from scipy import ndimage
from scipy.spatial import KDTree

from worldmove_core.errors import InputError
from worldmove_core.places.boundary import check_cells
from worldmove_core.places.projection import LocalProjection, wrap

type GridKind = Literal["square", "h3"]
H3_RESOLUTION = 8  # 0.74 km2 on average, the nearest to the paper's cells
_SLIVER_KM2 = 1e-6
_BLOCK_KM = 6
_FEW_VERTICES = 500
_POINTS_A_PART = 500_000
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)])


@dataclass(frozen=True)
class Grid:
    """The cells that overlap an area. Positions and shapes are in the kilometres of `projection`."""

    projection: LocalProjection
    xy: NDArray  # centres, (n, 2)
    shapes: NDArray  # the part of each cell that lies in the area, (n,)
    h3_ids: NDArray | None

    def __len__(self) -> int:
        return len(self.xy)

    @property
    def cell_km2(self) -> float:
        """The area of a whole cell."""
        return 1.0 if self.h3_ids is None else h3.cell_area(self.h3_ids[0])

    def take(self, rows: NDArray) -> Grid:
        """Some of the cells."""
        return Grid(
            self.projection, self.xy[rows], self.shapes[rows], None if self.h3_ids is None else self.h3_ids[rows]
        )

    def join(self, other: Grid) -> Grid:
        """These cells, and then another grid's in the same projection."""
        ids = None if self.h3_ids is None else np.r_[self.h3_ids, other.h3_ids]
        return Grid(self.projection, np.r_[self.xy, other.xy], np.r_[self.shapes, other.shapes], ids)

    def locate(self, lonlat: NDArray) -> NDArray:
        """The cell of each point in degrees, (n, 2), or -1."""
        (west, south), (east, north) = (
            extreme(self.projection.to_degrees(self.xy), axis=0) for extreme in (np.min, np.max)
        )
        tree = KDTree(self.xy)
        cells = np.full(len(lonlat), -1, np.int32)
        for first in range(0, len(lonlat), _POINTS_A_PART):
            lon, lat = (part := lonlat[first : first + _POINTS_A_PART]).T
            lon = wrap(lon, self.projection.lon)
            left = np.flatnonzero((lon > west - 0.2) & (lon < east + 0.2) & (lat > south - 0.02) & (lat < north + 0.02))
            xy = self.projection.to_km(part[left])
            # A point is in the nearest cell, or in the other side of it, or just over a hexagon's edge.
            nearest = tree.query(xy, 4)[1].clip(max=len(self) - 1)
            for rank in range(nearest.shape[1]):
                held = shapely.intersects_xy(self.shapes[nearest[:, rank]], xy)
                cells[first + left[held]] = nearest[held, rank]
                left = left[~held]
                xy = xy[~held]
                nearest = nearest[~held]
        return cells


def squares(xy: NDArray) -> NDArray:
    """Whole square cells around centres, (n, 2)."""
    return shapely.polygons(xy[:, None] + _CORNERS)


def hexagons(h3_ids: NDArray, projection: LocalProjection) -> NDArray:
    """Whole H3 cells, in kilometres."""
    rings = [h3.cell_to_boundary(cell) for cell in h3_ids]
    owner = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    return shapely.polygons(shapely.linearrings(projection.to_km(np.concatenate(rings)[:, ::-1]), indices=owner))


def _lattice(area: shapely.Geometry, step: float, margin: int = 0) -> tuple[NDArray, Affine]:
    """The squares of a lattice that an area touches or lies within a `margin` of squares from, north up."""
    corners = np.floor(np.array(area.bounds) / step).astype(int)
    west, south, east, north = corners + np.array([-margin, -margin, 1 + margin, 1 + margin])
    transform = Affine(step, 0, west * step, 0, -step, north * step)
    touched = rasterize([area], (north - south, east - west), transform=transform, all_touched=True, dtype="uint8")
    return ndimage.maximum_filter(touched, 2 * margin + 1, mode="constant") if margin else touched, transform


def _touched(area: shapely.Geometry, step: float, margin: int = 0) -> NDArray:
    """The centres of `_lattice`'s squares, from north-west to south-east."""
    touched, transform = _lattice(area, step, margin)
    row, column = np.nonzero(touched)
    return np.column_stack(transform @ (column + 0.5, row + 0.5))


def roughened(area: shapely.Geometry) -> shapely.Geometry:
    """An area in km with few enough vertices to buffer, which takes memory by the square of its wiggles."""
    if shapely.get_num_coordinates(area) <= _FEW_VERTICES:
        return area.simplify(0.2)
    touched, transform = _lattice(area, 1.0)
    parts = [shapely.geometry.shape(part) for part, _ in polygonize(touched, touched, transform=transform)]
    return shapely.MultiPolygon(parts).simplify(1)


def clip(shapes: NDArray, area: shapely.Geometry) -> NDArray:
    """The part of each shape that lies in an area."""
    shapely.prepare(area)
    edge = np.flatnonzero(~shapely.contains(area, shapes))
    clipped = shapes.copy()
    # Cutting out a block first is many times quicker than intersecting each cell with a detailed outline.
    block = np.floor(shapely.bounds(shapes[edge])[:, :2] / _BLOCK_KM) @ [1, 1e6]
    for rows in (edge[block == key] for key in np.unique(block)):
        nearby = area & shapely.box(*shapely.total_bounds(shapes[rows])).buffer(0.01, join_style="mitre")
        clipped[rows] = shapely.intersection(
            shapes[rows], shapely.make_valid(nearby, method="structure", keep_collapsed=False)
        )
    return clipped


def cover(area: shapely.Geometry, projection: LocalProjection, kind: GridKind = "square") -> Grid:
    """The grid over an area given in kilometres."""
    if kind == "square":
        xy = _touched(area, 1.0)
        h3_ids = None
        check_cells(len(xy))
        shapes = squares(xy)
    elif kind == "h3":
        check_cells(area.area / h3.cell_area(h3.latlng_to_cell(projection.lat, projection.lon, H3_RESOLUTION)))
        # Every hexagon holds a point of a half-kilometre lattice, and the margin reaches those on the rim.
        points = projection.to_degrees(_touched(area, 0.5, margin=2))
        found = {
            h3.latlng_to_cell(lat, lon, H3_RESOLUTION)
            for lon, lat in zip(wrap(points[:, 0]), points[:, 1], strict=True)
        }
        h3_ids = np.array(sorted(found))
        xy = projection.to_km(np.array([h3.cell_to_latlng(cell)[::-1] for cell in h3_ids]))
        shapes = hexagons(h3_ids, projection)
    else:
        raise InputError(f"The grid must be 'square' or 'h3', not {kind!r}.")
    shapes = clip(shapes, area)
    keep = shapely.area(shapes) > _SLIVER_KM2
    check_cells(keep.sum())
    if not keep.any():
        raise InputError("The area is under a square metre, so it has no residents.")
    return Grid(projection, xy[keep], shapes[keep], None if h3_ids is None else h3_ids[keep])
