"""A flat, equal-area view of one place, in kilometres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import Transformer

type Bounds = tuple[float, float, float, float]  # west, south, east, north in degrees; east may pass 180
KM_PER_DEGREE = 111.195  # along a meridian of the mean sphere


def wrap(lon: ArrayLike, centre: float = 0.0) -> NDArray:
    """The same longitudes, within 180 degrees of `centre`."""
    lon = np.asarray(lon, float)
    return lon - 360 * np.round((lon - centre) / 360)


def km_a_degree(lat: NDArray) -> tuple[NDArray, NDArray]:
    """The length of a degree of latitude, and of longitude, on WGS84."""
    angle = np.radians(lat)
    return 111.133 - 0.560 * np.cos(2 * angle), 111.413 * np.cos(angle) - 0.094 * np.cos(3 * angle)


@dataclass(frozen=True)
class LocalProjection:
    """Lambert azimuthal equal-area kilometres, x east and y north of (`lon`, `lat`), on WGS84."""

    lon: float
    lat: float

    @cached_property
    def _projection(self) -> Transformer:
        return Transformer.from_pipeline(f"+proj=laea +lon_0={self.lon} +lat_0={self.lat} +ellps=WGS84 +units=km")

    def to_km(self, lonlat: NDArray) -> NDArray:
        """From degrees, (n, 2), to kilometres, (n, 2)."""
        return np.column_stack(self._projection.transform(wrap(lonlat[:, 0]), lonlat[:, 1]))

    def to_degrees(self, xy: NDArray) -> NDArray:
        """From kilometres, (n, 2), to degrees, (n, 2). Longitudes stay continuous across the antimeridian."""
        lon, lat = self._projection.transform(xy[:, 0], xy[:, 1], direction="INVERSE")
        return np.column_stack([wrap(lon, self.lon), lat])

    def project(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A shape in degrees as a shape in kilometres."""
        # Straight edges in degrees are curves here.
        return shapely.make_valid(shapely.transform(shapely.segmentize(shape, 0.02), self.to_km))
