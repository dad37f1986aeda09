"""The bundled population against the reference rasters, within each city's outline.

python benchmarks/population.py
"""

import numpy as np
import pandas as pd
import shapely
from surveys import DATA

import worldmove_core as wm
from worldmove_core.places.grid import cover
from worldmove_core.sources.raster import service_counts


def compare(reference: pd.Series, cities: list, points: shapely.STRtree) -> dict[str, float] | None:
    city = cities[points.nearest(shapely.Point(reference.lon, reference.lat))]
    if np.hypot(city.lon - reference.lon, city.lat - reference.lat) > 0.15:
        return None
    profile = wm.make_profile(city, surroundings=False)
    grid = cover(profile.boundary.shape_km, profile.projection)
    ours = profile.cells.set_index(["x_km", "y_km"]).population
    counts = service_counts([DATA / "population" / "grids" / reference.file], grid)
    theirs = pd.Series(counts, pd.MultiIndex.from_arrays(grid.xy.T, names=ours.index.names))
    # A raster may stop short of the outline.
    ours, theirs = ours.align(theirs[theirs > 0], join="right", fill_value=0)
    return {
        "overlap of the shares by cell": np.minimum(ours / ours.sum(), theirs / theirs.sum()).sum(),
        "factor between the totals": np.exp(abs(np.log(ours.sum() / theirs.sum()))),
    }


if __name__ == "__main__":
    listed = wm.search()
    tree = shapely.STRtree(shapely.points([(city.lon, city.lat) for city in listed]))
    index = pd.read_csv(DATA / "population" / "index.csv")
    table = pd.DataFrame(filter(None, (compare(reference, listed, tree) for _, reference in index.iterrows())))
    print(f"{len(table)} cities", table.quantile([0.1, 0.5, 0.9]).T.round(2), sep="\n")
