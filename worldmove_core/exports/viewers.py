"""Files for kepler.gl and flowmap.blue."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from worldmove_core.analysis.regions import Regions
from worldmove_core.exports import tables
from worldmove_core.exports.calendar import start_of
from worldmove_core.exports.files import write_csv
from worldmove_core.exports.visits import fixes, visits
from worldmove_core.run.folder import Run

KEPLER_PEOPLE = 20_000  # a browser holds the whole file


def kepler(run: Run, regions: Regions, folder: Path) -> None:
    """A line of [lon, lat, 0, Unix seconds] for each of the first people."""
    features = []
    zero = int(start_of(run).timestamp())
    for part in visits(run):
        if part.person.iloc[0] >= KEPLER_PEOPLE:
            break
        points = fixes(run, part)
        times = (part[["start", "end"]].to_numpy().ravel() + zero).tolist()
        line = list(zip(points.lon.tolist(), points.lat.tolist(), [0] * len(times), times, strict=True))
        edges = [*2 * np.flatnonzero(part["first"]), len(line)]
        for person, first, end in zip(part.person[part["first"]].tolist(), edges, edges[1:], strict=False):
            # kepler.gl needs three points, even from someone who never leaves home.
            coordinates = (
                line[first:end] if end - first > 2 else [line[first], (*line[first][:3], zero + 1), line[end - 1]]
            )
            properties = {"person": person, "weight": run.weights[person]}
            features.append(
                json.dumps(
                    {
                        "type": "Feature",
                        "properties": properties,
                        "geometry": {"type": "LineString", "coordinates": coordinates},
                    }
                )
            )
    (folder / "trips.geojson").write_text(
        '{"type": "FeatureCollection", "features": [\n' + ",\n".join(features) + "\n]}\n"
    )


def flowmap(run: Run, regions: Regions, folder: Path) -> None:
    """Locations, and trips between them by the hour."""
    names = regions.ids if regions.names is None else regions.names
    places = {"id": regions.ids, "name": names, "lat": regions.lonlat[:, 1], "lon": regions.lonlat[:, 0]}
    write_csv([pd.DataFrame(places)], folder / "locations.csv")

    def hourly(part: pd.DataFrame) -> pd.DataFrame:
        sums = (
            part.groupby(["origin", "destination", part.time.dt.floor("h")], observed=True)
            .weight.sum()
            .round(2)
            .reset_index()
        )
        codes, hours = pd.factorize(sums.time)
        time = pd.Categorical.from_codes(codes, hours.strftime("%Y-%m-%d %H:%M"))
        return pd.DataFrame({"origin": sums.origin, "dest": sums.destination, "count": sums.weight, "time": time})

    write_csv(map(hourly, tables.trips(run, regions)), folder / "flows.csv")
