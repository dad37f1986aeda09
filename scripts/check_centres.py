"""Check the model-labelled job centres against the maps, the gazetteer and a second labelling.

python scripts/check_centres.py

It lists the rows that fail, and prints what the table teaches about the main centres of other cities.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from build_gazetteer import geonames
from numpy.typing import NDArray
from towns import labels

from worldmove_core.places import catalogue, land
from worldmove_core.places.countries import countries
from worldmove_core.places.names import fold
from worldmove_core.places.projection import LocalProjection
from worldmove_core.sources import centres
from worldmove_core.sources.estimate import density_at, lights_at

AGAIN = Path(__file__).parent / "labels" / "centres-again.csv"
SHORE_DEGREES = 0.003  # the coasts are this rough
NAMESAKE_KM = 30  # a place of the same name farther off is another place
FAR_KM = 5
MAIN_KM = 3  # the rows this near to the first make up a city's main centre


def _km(one: pd.DataFrame, other: pd.DataFrame) -> NDArray:
    """Distances, (one, other)."""
    projection = LocalProjection(one.lon.iloc[0], one.lat.iloc[0])
    a, b = (projection.to_km(table[["lon", "lat"]].to_numpy(float)) for table in (one, other))
    return np.linalg.norm(a[:, None] - b, axis=-1)


def _on_the_maps(rows: pd.DataFrame) -> pd.DataFrame:
    lonlat = rows[["lon", "lat"]].to_numpy()
    points = shapely.points(lonlat)
    outline = shapely.from_wkb(catalogue.outline_wkb(rows.city.iloc[0]))
    shores = shapely.STRtree(land.polygons((*lonlat.min(axis=0) - 0.01, *lonlat.max(axis=0) + 0.01)))
    return rows.assign(
        on_land=np.isin(np.arange(len(rows)), shores.query(points, "dwithin", SHORE_DEGREES)[0]),
        built=(density_at(lonlat) > 200) | (lights_at(lonlat) > 0.2),
        in_city=shapely.contains(outline, points),
    )


def _namesake_km(table: pd.DataFrame) -> pd.Series:
    """How far each centre lies from the nearest of GeoNames' places that its name names, if there is one."""
    places = geonames()
    by_name = places[places.population < 200_000].groupby(places["name"].map(fold))
    found = {}
    for row, name in table["name"].items():
        namesakes = [by_name.get_group(part) for part in map(fold, re.split(" and ", name)) if part in by_name.groups]
        if namesakes and (km := _km(table.loc[[row]], pd.concat(namesakes)).min()) < NAMESAKE_KM:
            found[row] = km
    return pd.Series(found)


def _agreement(one: pd.DataFrame, other: pd.DataFrame) -> dict[str, float]:
    km = _km(one, other)
    projection = LocalProjection(one.lon.iloc[0], one.lat.iloc[0])
    steps = np.arange(-80, 80, 0.5)

    def jobs_map(table: pd.DataFrame) -> NDArray:
        xy = projection.to_km(table[["lon", "lat"]].to_numpy())
        spread = 0.6 * table.radius_km.to_numpy()[:, None] + 0.3
        east, north = (np.exp(-0.5 * ((steps - axis[:, None]) / spread) ** 2) / spread for axis in xy.T)
        jobs = east.T @ (north * table.jobs.to_numpy()[:, None])
        return jobs / jobs.sum()

    return {
        "km between the main centres": km[0, 0],
        "share of jobs with a counterpart within 2 km": np.average(km.min(axis=1) < 2, weights=one.jobs),
        "overlap of the job maps": np.minimum(jobs_map(one), jobs_map(other)).sum(),
        "factor between the totals": np.exp(abs(np.log(one.jobs.sum() / other.jobs.sum()))),
    }


def _main_centre(rows: pd.DataFrame) -> dict[str, float]:
    km = _km(rows.iloc[:1], rows)[0]
    city = catalogue.entry(rows.city.iloc[0])
    main = rows[km < MAIN_KM]
    people = labels().people[city.id]
    return {
        "people": people,
        "share": main.jobs.sum() / people / countries()[city.country_code].employed,
        "radius_km": np.sqrt(np.average(km[km < MAIN_KM] ** 2 / 0.72 + main.radius_km**2, weights=main.jobs)),
    }


def main() -> None:
    table = pd.concat(_on_the_maps(rows) for _, rows in centres.labelled().groupby("city"))
    table["namesake_km"] = _namesake_km(table)
    table["city_name"] = table.city.map(labels()["name"])
    passed = table[["on_land", "built", "in_city"]]
    print(table[~passed.all(axis=1) | (table.namesake_km > FAR_KM)].round(3).to_csv())
    print(
        f"{len(table):,} centres in {table.city.nunique():,} cities. Shares that pass:",
        passed.mean().round(4).to_dict(),
    )
    named = table.namesake_km.dropna()
    print(f"{len(named):,} namesakes: median {named.median():.2f} km, {(named <= FAR_KM).mean():.3f} within {FAR_KM}")

    first = centres.labelled().groupby("city")
    again = pd.DataFrame(_agreement(first.get_group(city), rows) for city, rows in pd.read_csv(AGAIN).groupby("city"))
    print(f"Against a second labelling of {len(again)} cities:")
    print(again.quantile([0.1, 0.5, 0.9]).T.round(2))

    mains = pd.DataFrame(_main_centre(rows) for _, rows in first).query("1e5 <= people <= 2e6")
    for name in ("share", "radius_km"):
        power, scale = np.polyfit(np.log(mains.people / 1e6), np.log(mains[name]), 1)
        print(f"Main centre's {name}: {np.exp(scale):.2f} for a million people, growing with the power {power:.2f}")


if __name__ == "__main__":
    main()
