"""The rest of the town that a boundary cuts through."""

import numpy as np
import shapely

from worldmove_core.places import catalogue
from worldmove_core.places.boundary import MAX_CELLS, Boundary
from worldmove_core.places.frame import wrap

REACHES_KM = (30, 15, 5)  # from the boundary: the first that keeps the run within the limit of cells
LEAST_PART = 0.25  # of the built-up land inside, for a town to count as the area's own
LEAST_OUTSIDE = 0.1  # of a town, for it to count as cut
_SEARCH_DEGREES = 2.5  # no outline reaches this far from its city's point


def surroundings(boundary: Boundary) -> tuple[shapely.Geometry, list[str]]:
    """The land beyond a boundary, in its frame's km, of the towns that it cuts; and their names. Both may be empty."""
    if boundary.whole_town:
        return shapely.Polygon(), []
    area, frame, table = boundary.shape_km, boundary.frame, catalogue.table()
    lon, lat = wrap(table["lon"].to_numpy(), frame.lon), table["lat"].to_numpy()
    near = shapely.dwithin(shapely.points(lon, lat), boundary.shape.envelope, _SEARCH_DEGREES)
    cities = [city for city in catalogue.at(np.flatnonzero(near).tolist()) if not city.part_of]
    outlines = shapely.from_wkb([catalogue.outline_wkb(city) for city in cities])
    outlines = shapely.make_valid(shapely.transform(outlines, frame.to_km))
    inside = shapely.area(shapely.intersection(outlines, area))
    cut = (inside > LEAST_PART * inside.sum()) & (inside < (1 - LEAST_OUTSIDE) * shapely.area(outlines))
    if cut.any():
        beyond = shapely.union_all(outlines[cut]) - area
        for reach in REACHES_KM:
            ring = shapely.make_valid(beyond & area.simplify(0.2).buffer(reach, quad_segs=4))
            if ring.area > 1 and (ring.area + area.area) * 1.6 < MAX_CELLS:
                return ring.buffer(0), [city.name for city, taken in zip(cities, cut, strict=True) if taken]
    return shapely.Polygon(), []
