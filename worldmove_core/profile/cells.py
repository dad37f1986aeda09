"""The table of cells, and the paper's 38 features."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from worldmove_core.places.projection import wrap
from worldmove_core.profile.land_use import LandUse
from worldmove_core.sources.categories import POI_COLUMNS


def tabulate(land_use: LandUse, od: pd.DataFrame, services: NDArray) -> pd.DataFrame:
    """One row a cell; docs/data.md describes the columns. `services` is their share of each cell's jobs."""
    lon, lat = land_use.lonlat.T
    jobs = pd.Series(np.bincount(od.destination, od.commuters, len(lon)))
    local = (land_use.xy - land_use.xy.min(axis=0) + 0.5) / (np.ptp(land_use.xy, axis=0) + 1)
    cells = pd.DataFrame(
        {
            "cell": np.arange(len(lon), dtype=np.int32),
            "lon": wrap(lon).round(6),
            "lat": lat.round(6),
            "population": land_use.population,
            "popularity": jobs.rank(pct=True),
            "jobs": jobs,
            "service_share": services.round(3),
            "area_km2": land_use.area,
            "x_km": land_use.xy[:, 0],
            "y_km": land_use.xy[:, 1],
            "local_x": local[:, 0],
            "local_y": local[:, 1],
        }
    )
    if land_use.pois is not None:
        cells = cells.join(pd.DataFrame(land_use.pois, columns=POI_COLUMNS)).assign(mapped=land_use.mapped)
    return cells.assign(inside=land_use.inside)


def km_between(cells: pd.DataFrame, pairs: pd.DataFrame) -> NDArray:
    """The straight line between the centres of each `origin` and `destination` cell."""
    points = cells[["x_km", "y_km"]].to_numpy() @ [1, 1j]
    return np.abs(points[pairs.origin] - points[pairs.destination])


def mean_commute(cells: pd.DataFrame, od: pd.DataFrame) -> float:
    """The km from home to work of the residents who have a workplace; NaN if none has."""
    commuters = od.commuters.to_numpy() * cells.inside.to_numpy()[od.origin]
    return float(np.average(km_between(cells, od), weights=commuters)) if commuters.any() else np.nan


def features(cells: pd.DataFrame) -> NDArray:
    """Population, 34 POI counts (zero where absent), popularity rank and local coordinates: (n, 38)."""
    columns = ["population", *POI_COLUMNS, "popularity", "local_x", "local_y"]
    return cells.reindex(columns=columns, fill_value=0).to_numpy(np.float32, copy=True)
