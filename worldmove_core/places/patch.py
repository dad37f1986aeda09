"""The grid of the bundled world rasters: 30 arc-second pixels of EPSG:4326."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.transform import Affine, from_origin
from scipy import ndimage

from worldmove_core.places.projection import KM_PER_DEGREE, Bounds

PIXELS_PER_DEGREE = 120
ROWS = 180 * PIXELS_PER_DEGREE
COLUMNS = 360 * PIXELS_PER_DEGREE


@dataclass(frozen=True)
class Patch:
    """A rectangle of world pixels. Columns may run past the antimeridian, and longitudes then do too."""

    top: int
    left: int
    rows: int
    columns: int

    @classmethod
    def around(cls, bounds: Bounds, margin_km: float = 0) -> Self:
        """The smallest patch that holds `bounds` (degrees) and a margin."""
        west, south, east, north = bounds
        pad_lat = margin_km / KM_PER_DEGREE
        pad_lon = pad_lat / max(math.cos(math.radians((south + north) / 2)), 0.05)
        top = max(math.floor((90 - north - pad_lat) * PIXELS_PER_DEGREE), 0)
        bottom = min(math.ceil((90 - south + pad_lat) * PIXELS_PER_DEGREE), ROWS)
        left = math.floor((west - pad_lon + 180) * PIXELS_PER_DEGREE)
        right = math.ceil((east + pad_lon + 180) * PIXELS_PER_DEGREE)
        return cls(top, left, max(bottom - top, 1), max(right - left, 1))

    @property
    def transform(self) -> Affine:
        """From (column, row) to (lon, lat)."""
        size = 1 / PIXELS_PER_DEGREE
        return from_origin(self.left * size - 180, 90 - self.top * size, size, size)

    @property
    def bounds(self) -> Bounds:
        """West, south, east and north, in degrees."""
        return rasterio.transform.array_bounds(self.rows, self.columns, self.transform)

    @property
    def lon(self) -> NDArray:
        """Longitude of each column's centre."""
        return (self.left + np.arange(self.columns) + 0.5) / PIXELS_PER_DEGREE - 180

    @property
    def lat(self) -> NDArray:
        """Latitude of each row's centre."""
        return 90 - (self.top + np.arange(self.rows) + 0.5) / PIXELS_PER_DEGREE

    @property
    def pixel_km(self) -> NDArray:
        """Height and width of the middle pixel."""
        return np.array([1, math.cos(math.radians(self.lat.mean()))]) * KM_PER_DEGREE / PIXELS_PER_DEGREE

    @property
    def pixel_km2(self) -> NDArray:
        """Area of each row's pixels, (rows, 1)."""
        return np.cos(np.radians(self.lat))[:, None] * (KM_PER_DEGREE / PIXELS_PER_DEGREE) ** 2

    def locate(self, lon: NDArray, lat: NDArray) -> tuple[NDArray, NDArray]:
        """Row and column of each point; they are out of range for points outside the patch."""
        row = np.floor((90 - lat) * PIXELS_PER_DEGREE).astype(int) - self.top
        return row, (np.floor((lon + 180) * PIXELS_PER_DEGREE).astype(int) - self.left) % COLUMNS

    def read(self, path: Path) -> NDArray:
        """The patch's pixels of a world raster, (rows, columns)."""
        first = self.left // COLUMNS * COLUMNS
        right = self.left + self.columns
        spans = [(max(self.left - at, 0), min(right - at, COLUMNS)) for at in range(first, right, COLUMNS)]
        with rasterio.open(path) as world:
            return np.hstack([world.read(1, window=((self.top, self.top + self.rows), span)) for span in spans])

    def sample(self, pixels: NDArray, lonlat: NDArray) -> NDArray:
        """The patch's `pixels`, interpolated at points, (n, 2)."""
        column, row = ~self.transform @ tuple(lonlat.T)
        return ndimage.map_coordinates(pixels, [row - 0.5, column - 0.5], float, order=1, mode="nearest")
