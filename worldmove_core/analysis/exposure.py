"""What people are exposed to along their week, against what their homes alone would suggest."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from worldmove_core.analysis.findings import Findings
from worldmove_core.analysis.regions import Regions, cell_shapes, regions_of, zones_file
from worldmove_core.analysis.summaries import residents_stays
from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, UserFile, user_files
from worldmove_core.places.grid import Grid
from worldmove_core.run.folder import Run
from worldmove_core.sources import surfaces
from worldmove_core.sources.provenance import checksums

_RANGES = 20  # of the table of quantiles


def _grid(run: Run) -> Grid:
    return Grid(run.projection, run.cells[["x_km", "y_km"]].to_numpy(), cell_shapes(run), None)


@lru_cache(maxsize=8)
def _surface(run: Run, file: UserFile, digest: str) -> surfaces.Surface:
    return surfaces.read(file, _grid(run))


def _homes(run: Run, values: NDArray, people: pd.DataFrame, regions: Regions) -> pd.DataFrame:
    """Means over the real residents of each place. Where none was drawn, travel changes as much as it does nearby."""
    cells = run.cells
    xy = run.cells[["x_km", "y_km"]].to_numpy()
    change = (people.along_week - people.at_home).groupby(people.home).mean()
    week = values + change.to_numpy()[KDTree(xy[change.index]).query(xy)[1]]
    week = week.clip(np.nanmin(values), np.nanmax(values))
    weight = cells.population * (cells.inside & ~np.isnan(values))
    rows = np.flatnonzero(residents := regions.total(weight))
    residents = residents[rows]
    at_home, along_week = (regions.total(weight * np.nan_to_num(some))[rows] / residents for some in (values, week))
    lon, lat = regions.lonlat[rows].T
    table = {"lon": lon, "lat": lat, "at_home": at_home, "along_week": along_week, "people": residents}
    return pd.DataFrame({regions.kind: regions.ids[rows], **table, **regions.named(rows)})


def gini(values: NDArray) -> float:
    """From 0, where all have the same, towards 1, where one has all; NaN if any value is negative."""
    if (values < 0).any() or not values.any():
        return float("nan")
    return float(np.sort(values) @ (2 * np.arange(1, len(values) + 1) - len(values) - 1) / (len(values) * values.sum()))


def exposure(
    run: Run,
    layer: File,
    column: str | None = None,
    zones: File | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    sublayer: str | Mapping[str, str] | None = None,
    encoding: str | Mapping[str, str] | None = None,
) -> Findings:
    """Residents' time-weighted exposure to a layer.

    `layer` is a GeoTIFF; polygons with a `column` of values, or without one for their cover; or green space, from
    an .osm.pbf or from Overpass as "osm". `zones` groups homes as in `export`. The rest say how to read the files,
    with `sublayer` for one of a file's own layers.
    """
    columns = {**(columns or {}), **({} if column is None else {"value": column})}
    given = {"exposure": None if layer == "osm" else layer, "zones": zones_file(zones)}
    files = user_files(given, columns=columns, layer=sublayer, encoding=encoding)
    file = files.get("exposure")
    # Overpass's answers are not kept here, since a gap in them may be filled at the next try.
    values, meaning, account = _surface(run, file, checksums(file.parts)) if file else surfaces.green_space(_grid(run))
    stays = residents_stays(run)
    time = (stays.end_slot - stays.start_slot).to_numpy()
    met = values[stays.cell]
    dose, known = (
        np.bincount(stays.person, part, len(run.people)) for part in (time * np.nan_to_num(met), time * ~np.isnan(met))
    )
    people = run.people[["person", "home", "weight"]].assign(
        at_home=values[run.people.home], along_week=dose / np.maximum(known, 1)
    )
    people = people[run.people.inside].dropna()
    if people.empty:
        raise InputError(f"{Path(layer).name} misses {run.name}: it has no value at any resident's home.")

    regions = regions_of(run, files.get("zones", zones))
    homes = _homes(run, values, people, regions)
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
        "A home cell from which nobody was drawn takes the effect of travel from the nearest one.",
        *filter(None, [account, regions.account]),
    ]
    if regions.kind == "zone" and (unlisted := len(regions) - len(homes)):
        assumptions.append(f"{unlisted:,} zones have no resident with a value, and are not listed.")
    quantiles = people[["at_home", "along_week"]].quantile(ranks).rename_axis("quantile").reset_index()
    return Findings(run, summary, {"people": people, "homes": homes, "quantiles": quantiles}, assumptions)
