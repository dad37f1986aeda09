"""Refuse outlines that cross so often that mending them would take gigabytes."""

import numpy as np
import shapely
from numpy.typing import NDArray

from worldmove_core.errors import InputError

MAX_CROSSINGS = 10_000  # and one more for every two vertices, since neighbouring zones are seldom drawn to fit
_NEIGHBOURS = 50  # on average, of an edge whose box meets others'; a real outline has under a dozen
_PAIRS_A_STEP = 5_000_000
_LONG = 20_000  # vertices


def check_crossings(polygons: NDArray | list[shapely.Polygon], name: str) -> None:
    """Count the crossings of some polygons' edges a few edges at a time, and stop at the limit."""
    points, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygons)), return_index=True)
    if len(points) ** 2 <= 2 * MAX_CROSSINGS:
        return
    edges = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]])
    tree = shapely.STRtree(edges)
    first = 0
    near = 0
    crossings = 0.0
    while first < len(edges):
        some = edges[first : (first := first + min(first + 1, _PAIRS_A_STEP // len(edges) + 1))]
        near += tree.query(some).shape[1]
        crossings += tree.query(some, "crosses").shape[1] / 2
        if near > _NEIGHBOURS * len(edges) + _PAIRS_A_STEP or crossings > MAX_CROSSINGS + len(points) / 2:
            raise InputError(
                f"{name} is too tangled: its edges cross or crowd each other more than the limit of {MAX_CROSSINGS:,} "
                "times. Draw or save a simple outline."
            )


def check_each(shapes: NDArray, name: str) -> None:
    """Refuse shapes that are tangled in themselves. They may overlap each other."""
    # Even to ask whether a long scribble is valid takes time by the square of its length.
    for shape in shapes[shapely.get_num_coordinates(shapes) > _LONG]:
        check_crossings([shape], name)
    check_crossings(shapes[~shapely.is_valid(shapes)], name)
