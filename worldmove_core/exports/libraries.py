"""Files for the Python mobility libraries: scikit-mobility, trackintel and MovingPandas."""

from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from worldmove_core.analysis.regions import Regions
from worldmove_core.exports import tables
from worldmove_core.exports.calendar import local_times, slot_times
from worldmove_core.exports.files import write_csv
from worldmove_core.exports.visits import fixes, visits
from worldmove_core.run.folder import Run


def scikit_mobility(run: Run, regions: Regions, folder: Path) -> None:
    """A TrajDataFrame with a row at the start of each stay, a FlowDataFrame and its tessellation."""

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        times = slot_times(run, part.day, part.start_slot).tz_localize(None)
        return pd.DataFrame(
            {"uid": part.person, "lat": part.lat, "lng": part.lon, "datetime": times, "weight": part.weight}
        )

    write_csv(map(rows, tables.stays(run, regions)), folder / "trajectories.csv")
    write_csv(
        (part.rename(columns={"commuters": "flow"}).iloc[:, :3] for part in tables.od(run, regions)),
        folder / "flows.csv",
    )
    tiles = {"tile_ID": regions.ids.astype(str), "population": regions.total(run.cells.population)}
    tiles |= {} if regions.names is None else {"name": regions.names}
    gpd.GeoDataFrame(tiles, geometry=regions.shapes, crs="EPSG:4326").to_file(folder / "tessellation.geojson")


def _numbered(run: Run) -> Iterator[pd.DataFrame]:
    count = 0
    for part in visits(run):
        yield part.assign(id=count + part.index, user_id=part.person)
        count += len(part)


def trackintel(run: Run, regions: Regions, folder: Path) -> None:
    """Staypoints, and the trips between them."""

    def staypoints(part: pd.DataFrame) -> pd.DataFrame:
        times = {"started_at": local_times(run, part.start), "finished_at": local_times(run, part.end)}
        geom = "POINT (" + part.lon.astype("str") + " " + part.lat.astype("str") + ")"
        return part[["id", "user_id"]].assign(
            **times, geom=geom, purpose=part.activity, is_activity=True, weight=part.weight
        )

    def trips(part: pd.DataFrame) -> pd.DataFrame:
        times = {"started_at": local_times(run, np.roll(part.end, 1)), "finished_at": local_times(run, part.start)}
        ends = {"origin_staypoint_id": part.id - 1, "destination_staypoint_id": part.id}
        return part[["id", "user_id"]].assign(**times, **ends, weight=part.weight, mode=part["mode"])[~part["first"]]

    write_csv(map(staypoints, _numbered(run)), folder / "staypoints.csv")
    write_csv(map(trips, _numbered(run)), folder / "trips.csv")


def movingpandas(run: Run, regions: Regions, folder: Path) -> None:
    """Points at the start and end of each stay, in local time without a zone, which MovingPandas would strip."""

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        points = fixes(run, part)
        table = points[["person", "lon", "lat", "activity", "weight"]].assign(t=points.time.dt.tz_localize(None))
        return table.drop_duplicates(["person", "t"])

    write_csv(map(rows, visits(run)), folder / "points.csv")
