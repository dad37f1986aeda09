"""Users' located data, whether it comes as shapes or as a table with coordinates."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.places.frame import Frame, wrap
from worldmove_core.sources import tables
from worldmove_core.sources.tables import Table

NEARBY_DEGREES = 10  # a shape farther off than this cannot be projected soundly, and cannot touch the area


def read_located(path: Path, known: Iterable[str] = (), whole: bool = False) -> tuple[Table, NDArray]:
    """A file's attributes and shapes, in EPSG:4326. A row with no position is left out, or refused if `whole`."""
    from worldmove_core.places import vectors

    if path.suffix.lower() not in tables.ENDINGS or vectors.is_geoparquet(path):
        layer = vectors.read_layer(path)
        rows = pd.DataFrame(layer.drop(columns=layer.geometry.name)).rename(columns=tables.plain_name)
        return Table(
            path.name, rows.loc[:, ~rows.columns.duplicated()].set_axis(rows.index + 1), ","
        ), layer.geometry.to_numpy()
    table = tables.read_table(path, [*known, *tables.LON, *tables.LAT])
    lonlat = table.lonlat()
    placed = np.isfinite(lonlat).all(axis=1)
    table.refuse(table.column(tables.LON), ~placed & whole, "does not make a position")
    return Table(table.name, table.rows[placed], table.separator), shapely.points(lonlat[placed])


def in_km(shapes: NDArray, frame: Frame) -> NDArray:
    """Shapes in a frame's kilometres, made valid; those far from it become empty."""
    west, south, east, north = shapely.bounds(shapes).T
    middle = wrap((west + east) / 2, frame.lon) - frame.lon
    reach = NEARBY_DEGREES / np.cos(np.radians(frame.lat))
    near = (
        (np.abs(middle) < reach + (east - west) / 2)
        & (south < frame.lat + NEARBY_DEGREES)
        & (north > frame.lat - NEARBY_DEGREES)
    )
    projected = np.full(len(shapes), shapely.Polygon())
    projected[near] = shapely.make_valid(shapely.transform(shapes[near], frame.to_km))
    return projected
