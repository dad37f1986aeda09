"""What stands between cells: water, which costs a detour, and national borders, which few people cross.

Cells are grouped into parcels: squares of a few km, split wherever water or a border divides them. Shortest paths are
found between parcels, so their cost grows no faster than the area.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay, KDTree

from worldmove_core.places import borders, land
from worldmove_core.places.patch import Patch
from worldmove_core.places.projection import KM_PER_DEGREE, LocalProjection

# A crossing of w km adds WATER_KM * (w, w squared): the way to a bridge, as observed flows show it, and an assumed
# term by which wide water, seldom bridged, costs more.
WATER_KM = (1.5, 0.5)
OPEN_BORDER, CLOSED_BORDER = 0.5, 0.002  # assumed odds of a trip that crosses, against the same trip at home
PARCELS = 300  # about, until they are as wide as they may be
PARCEL_KM = (2.0, 6.5)
_NEIGHBOURS = 8
_SOUNDINGS = 32  # along the way between two neighbouring parcels
# Points that stand for a cell, in km from its centre, the nearest first.
_SPOTS = np.array(
    sorted(((x, y) for x in np.linspace(-0.4, 0.4, 5) for y in np.linspace(-0.4, 0.4, 5)), key=np.linalg.norm)
)


@dataclass(frozen=True)
class Shores:
    """Land and water around some cells, in pixels of 230 m or less."""

    patch: Patch
    dry: NDArray

    @classmethod
    def around(cls, lonlat: NDArray, margin_km: float) -> Self:
        """The map that holds some points, (n, 2), and a margin."""
        patch = Patch.around((*lonlat.min(axis=0), *lonlat.max(axis=0)), margin_km)
        return cls(patch, land.mask(patch))

    def pixels(self, lonlat: NDArray, offsets_km: NDArray) -> tuple[NDArray, NDArray]:
        """Row and column, (n, k), of short offsets east and north, (k, 2) or (n, k, 2), from points, (n, 2)."""
        column, row = np.array(~self.patch.transform @ tuple(lonlat.T), np.float32)[..., None] * land.SUBPIXELS
        pixels_a_km = np.float32(land.SUBPIXELS / self.patch.transform.a / KM_PER_DEGREE)
        latitude = np.radians(lonlat[:, 1:], dtype=np.float32)
        east = offsets_km[..., 0].astype(np.float32) / np.cos(latitude)
        row = row - offsets_km[..., 1].astype(np.float32) * pixels_a_km
        column = column + east * pixels_a_km
        return row.astype(int).clip(0, len(self.dry) - 1), column.astype(int).clip(0, self.dry.shape[1] - 1)

    def pieces(self, km: float) -> tuple[NDArray, NDArray]:
        """The connected pieces of land within squares of some km, numbered from 1; and the squares' size in pixels."""
        size = np.ceil(km / self.patch.pixel_km * land.SUBPIXELS).astype(int)
        padded = np.pad(self.dry, [(0, -extent % step) for extent, step in zip(self.dry.shape, size, strict=True)])
        within_square = np.zeros((3,) * 4, bool)
        within_square[1, :, 1, 1] = within_square[1, 1, 1, :] = True
        squares = padded.reshape(-1, size[0], padded.shape[1] // size[1], size[1])
        return ndimage.label(squares, within_square)[0].reshape(padded.shape), size


def links(xy: NDArray) -> NDArray:
    """Pairs of neighbouring points, (2, links), which join them all."""
    if len(xy) <= _NEIGHBOURS + 1:
        return np.array(np.triu_indices(len(xy), 1))
    triangles = Delaunay(xy, qhull_options="QJ").simplices
    nearest = KDTree(xy).query(xy, range(2, _NEIGHBOURS + 2))[1]
    one = np.r_[triangles.ravel(), np.arange(len(xy)).repeat(_NEIGHBOURS)]
    other = np.r_[np.roll(triangles, 1, axis=1).ravel(), nearest.ravel()]
    return np.array(np.divmod(np.unique(np.minimum(one, other) * len(xy) + np.maximum(one, other)), len(xy)))


def _detours(xy: NDArray, pixels: NDArray, dry: NDArray) -> NDArray:
    """How much water lengthens the shortest way between points, (n, n), given in km and as pixels of `dry`."""
    one, other = links(xy)
    along = (np.arange(_SOUNDINGS)[:, None, None] + 0.5) / _SOUNDINGS
    row, column = (pixels[one] + 0.5 + along * (pixels[other] - pixels[one])).astype(int).T
    km = np.linalg.norm(xy[one] - xy[other], axis=1) + 1e-6
    if not (wet := km * (1 - dry[row, column].mean(axis=1))).any():
        return np.zeros((len(xy),) * 2, np.float32)
    by_land, direct = (
        dijkstra(sparse.csr_array((cost, (one, other)), (len(xy),) * 2), directed=False)
        for cost in (km + WATER_KM[0] * wet + WATER_KM[1] * wet**2, km)
    )
    return (by_land - direct).astype(np.float32)


@dataclass(frozen=True)
class Barriers:
    """The barriers among n cells, which lie in p parcels."""

    shores: Shores
    dry: NDArray  # the share of each cell that is land, (n,)
    country: NDArray  # codes, (n,)
    parcel: NDArray  # (n,)
    detour_km: NDArray  # (p, p)
    openness: NDArray  # the odds of a trip between two parcels, against one that crosses no border, (p, p)

    @classmethod
    def among(cls, projection: LocalProjection, xy: NDArray) -> Barriers:
        """For cells at `xy`, (n, 2), in a projection's km. The last few are kept, as a run follows its profile."""
        return cls._among(projection, xy.astype(float).tobytes())

    @staticmethod
    @lru_cache(maxsize=2)
    def _among(projection: LocalProjection, coordinates: bytes) -> Barriers:
        xy = np.frombuffer(coordinates).reshape(-1, 2)
        lonlat = projection.to_degrees(xy)
        cells = np.arange(len(xy))
        shores = Shores.around(lonlat, 1)
        row, column = shores.pixels(lonlat, _SPOTS)
        on_land = shores.dry[row, column]
        spot = on_land.argmax(axis=1)
        pixels = np.column_stack([row[cells, spot], column[cells, spot]])
        ashore = xy + _SPOTS[spot]
        codes, country = np.unique(borders.countries_at(projection.to_degrees(ashore)), return_inverse=True)

        pieces, size = shores.pieces(np.clip(np.sqrt(len(xy) / PARCELS), *PARCEL_KM))
        piece = np.where(on_land.any(axis=1), pieces[*pixels.T], -(pixels // size) @ [100_000, 1])
        parcel = np.unique(piece * len(codes) + country, return_inverse=True)[1]
        middles = np.column_stack([np.bincount(parcel, axis) / np.bincount(parcel) for axis in ashore.T])
        order = np.lexsort([np.linalg.norm(ashore - middles[parcel], axis=1), parcel])
        hubs = order[np.searchsorted(parcel[order], np.arange(len(middles)))]

        odds = np.array([[OPEN_BORDER if borders.are_open(a, b) else CLOSED_BORDER for b in codes] for a in codes])
        np.fill_diagonal(odds, 1)
        openness = odds.astype(np.float32)[np.ix_(country[hubs], country[hubs])]
        detour_km = _detours(ashore[hubs], pixels[hubs], shores.dry)
        return Barriers(shores, on_land.mean(axis=1), codes[country], parcel, detour_km, openness)

    def between(self, origins: NDArray, destinations: NDArray) -> tuple[NDArray, NDArray]:
        """The detour in km and the openness between cells, whose arrays broadcast."""
        pairs = self.parcel[origins] * len(self.openness) + self.parcel[destinations]
        return self.detour_km.take(pairs), self.openness.take(pairs)


def on_land(lonlat: NDArray) -> NDArray:
    """Which of a compact set of points, (n, 2), lie on land."""
    shores = Shores.around(lonlat, 1)
    return shores.dry[shores.pixels(lonlat, np.zeros((1, 2)))][:, 0] > 0
