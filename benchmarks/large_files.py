"""The time and peak memory of commands on invented files that are just within the limits.

python benchmarks/large_files.py
"""

import os
import tempfile

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.csv
import shapely
from speed import process

ROWS = 9_000_000
COMMANDS = {
    "GPS fixes": "validate run --against gps.csv",
    "Points of population": "profile Nairobi --population population.csv --out out",
    "POIs": "profile Nairobi --pois pois.csv --out out",
    "Flows between 194,000 zones": "profile Nairobi --od flows.csv --zones blocks.gpkg --out out",
    "Flows between coordinates": "profile Nairobi --od ends.csv --out out",
    "990,000 buildings with residents": "profile Nairobi --population buildings.parquet --out out",
    "Every table, by 194,000 zones": "export run --format csv --zones blocks.gpkg --out tables",
}


def squares(side: int, fill: float) -> gpd.GeoDataFrame:
    corners = np.indices((side, side)).reshape(2, -1).T * 0.25 / side + [36.7, -1.4]
    shapes = shapely.box(*corners.T, *(corners + 0.25 * fill / side).T)
    return gpd.GeoDataFrame({"GEOID": range(side**2), "population": 3}, geometry=shapes, crs=4326)


def write_files() -> None:
    rng = np.random.default_rng(0)
    row = np.arange(ROWS)
    lon, lat = ([36.7, -1.38] + rng.random((ROWS, 2)) * [0.25, 0.2]).round(4).T
    times = np.datetime64("2025-03-17T00:00:00") + (row % 500 * 1200).astype("timedelta64[s]")
    tables = {
        "gps": {"uid": row // 500, "lon": lon, "lat": lat, "datetime": times},
        "population": {"lon": lon, "lat": lat, "pop": rng.random(ROWS).round(3)},
        "pois": {"lon": lon, "lat": lat, "category": np.array(["cafe", "office"])[row % 2]},
        "flows": {"origin": rng.integers(440**2, size=ROWS), "destination": row % 440**2, "count": row % 2 + 1},
        "ends": {"o_lon": lon, "o_lat": lat, "d_lon": lon[::-1], "d_lat": lat[::-1], "count": row % 2 + 1},
    }
    for name, columns in tables.items():
        pyarrow.csv.write_csv(pa.table(columns), f"{name}.csv")
    squares(440, 1).to_file("blocks.gpkg")
    squares(995, 0.8).to_parquet("buildings.parquet")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_files()
        process("generate", "Nairobi", "--people", 10_000, "--out", "run")
        for name, command in COMMANDS.items():
            print(name, *process(*command.split()), flush=True)
