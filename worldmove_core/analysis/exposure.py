"""What people are exposed to along their week, against what their homes alone would suggest."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from worldmove_core.analysis.findings import Findings
from worldmove_core.analysis.regions import cell_shapes, regions_of
from worldmove_core.analysis.summaries import residents_stays
from worldmove_core.errors import InputError
from worldmove_core.places.grid import Grid
from worldmove_core.profile.inputs import File
from worldmove_core.run.folder import Run
from worldmove_core.sources import green
from worldmove_core.sources.layers import in_km, read_located
from worldmove_core.sources.overlap import shares
from worldmove_core.sources.raster import read_means
from worldmove_core.sources.tables import plain_name
from worldmove_core.storage import checksum

_RANGES = 20  # of the table of quantiles


def _covered(shapes: NDArray, grid: Grid) -> NDArray:
    """The per cent of each cell that some polygons cover, counting overlaps once."""
    parts = shapely.get_parts(shapely.disjoint_subset_union_all(in_km(shapes, grid.frame)))
    parts = parts[shapely.area(parts) > 0]
    share = 100 * (shares(parts, grid.shapes).T @ shapely.area(parts)) / shapely.area(grid.shapes)
    return share if share.any() else np.full(len(grid), np.nan)


@lru_cache(maxsize=8)
def _layer(run: Run, layer: str, digest: str, column: str | None) -> tuple[NDArray, str]:
    """A value in each cell, NaN where the layer has none; and what it means."""
    grid, path = Grid(run.frame, run.cells[["x_km", "y_km"]].to_numpy(), cell_shapes(run), None), Path(layer)
    if not digest or path.suffix.lower() == ".pbf":
        area = shapely.multipoints(run.frame.to_degrees(grid.xy)).convex_hull.buffer(0.005)
        shapes = green.of_extract(path, digest) if digest else green.of_overpass(area)
        return _covered(
            shapes, grid
        ), "the per cent of the cell that is parks, gardens, grass or woods in OpenStreetMap (measured)"
    if path.suffix.lower() in (".tif", ".tiff"):
        return read_means(path, grid), f"the mean of {path.name} over the cell (supplied)"
    table, shapes = read_located(path)
    if not (column := plain_name(column) if column else table.find(("value",))):
        return _covered(shapes, grid), f"the per cent of the cell that {path.name} covers (supplied)"
    values, zones = table.numbers((column,), grouped=False), in_km(shapes, run.frame)
    km2 = shares(zones, grid.shapes).T * (shapely.area(zones) * ~np.isnan(values))
    with np.errstate(invalid="ignore"):
        return km2 @ np.nan_to_num(values) / km2.sum(
            axis=1
        ), f"the mean of {column} in {path.name} over the cell (supplied)"


def gini(values: NDArray) -> float:
    """From 0, where all have the same, towards 1, where one has all; NaN if any value is negative."""
    if (values < 0).any() or not values.any():
        return float("nan")
    return float(np.sort(values) @ (2 * np.arange(1, len(values) + 1) - len(values) - 1) / (len(values) * values.sum()))


def exposure(run: Run, layer: File, column: str | None = None, zones: File | None = None) -> Findings:
    """Residents' time-weighted exposure to a layer.

    `layer` is a GeoTIFF; polygons with a `column` of values, or without one for their cover; or green space, from
    an .osm.pbf or from Overpass as "osm". `zones` groups homes as in `export`.
    """
    values, meaning = _layer(run, str(layer), "" if layer == "osm" else checksum(Path(layer)), column)
    stays = residents_stays(run)
    time, met = (stays.end_slot - stays.start_slot).to_numpy(), values[stays.cell]
    dose, known = (
        np.bincount(stays.person, part, len(run.people)) for part in (time * np.nan_to_num(met), time * ~np.isnan(met))
    )
    people = run.people[["person", "home", "weight"]].assign(
        at_home=values[run.people.home], along_week=dose / np.maximum(known, 1)
    )
    people = people[run.people.inside].dropna()
    if people.empty:
        raise InputError(f"{Path(layer).name} misses {run.name}: it has no value at any resident's home.")

    regions = regions_of(run, zones)
    groups = people.groupby(regions.of_cell[people.home])
    homes = groups[["at_home", "along_week"]].mean().assign(people=groups.weight.sum())
    lon, lat = regions.lonlat[homes.index].T
    homes = pd.DataFrame({regions.kind: regions.ids[homes.index], "lon": lon, "lat": lat}).join(
        homes.reset_index(drop=True)
    )
    ranks = np.linspace(0, 1, _RANGES + 1)
    summary = {
        "Mean at home": float(people.at_home.mean()),
        "Mean along the week": float(people.along_week.mean()),
        "Gini at home": gini(people.at_home.to_numpy()),
        "Gini along the week": gini(people.along_week.to_numpy()),
    }
    assumptions = [
        f"Exposure is {meaning}, and is the same at all hours, indoors and out.",
        "Time in transit counts at the trip's two ends.",
        f"The layer covers the homes of {len(people) / run.info['residents']:.0%} of residents and "
        f"{known.sum() / time.sum():.0%} of their time; the rest is left out.",
    ]
    quantiles = people[["at_home", "along_week"]].quantile(ranks).rename_axis("quantile").reset_index()
    return Findings(run, summary, {"people": people, "homes": homes, "quantiles": quantiles}, assumptions)
