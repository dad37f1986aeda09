"""Settle which of GeoNames' places are cities, which are parts of one, and where their outlines run."""

from pathlib import Path

import numpy as np
import pandas as pd
from outlines import Town, World

from worldmove_core.places.catalogue import LEAST_TOWN
from worldmove_core.sources.centres import labelled

LABELS = Path(__file__).parent / "labels" / "cities.csv"


def labels() -> pd.DataFrame:
    """Model-labelled `name`, `people` and `part_of` of the large cities and the capitals, by id."""
    return pd.read_csv(LABELS, index_col="id", dtype={"part_of": "Int64"})


def cities(places: pd.DataFrame, listed: set[int]) -> pd.DataFrame:
    """`lon`, `lat`, `host`, `outline` and `outline_kind` by id, for all that is `listed` and any other large town."""
    world = World()
    known = labels()
    centres = labelled().groupby("city")
    # The number of a place's names measures its fame: Venice is smaller than Mestre, Manila than Quezon City.
    fame = (places.population + 500) * (places.alternatenames.map(len) + 3) * np.where(places.capital, 3, 1)
    wanted = places.index.isin([*listed, *known.index]) | (places.population >= LEAST_TOWN)
    towns = {
        key: Town(key, place.country, np.array([place.lon, place.lat]), place.population)
        for key, place in places.loc[fame[wanted].sort_values(ascending=False, kind="stable").index].iterrows()
    }
    for key, label in known.sort_values("people", ascending=False).iterrows():
        town = towns[key]
        town.people = label.people
        town.labelled = True
        if pd.notna(label.part_of):
            town.host = towns[label.part_of]
            continue
        if key in centres.groups:
            town.centres = centres.get_group(key)
        town.lonlat = (
            world.main_centre(town) if town.centres is None else town.centres.iloc[0][["lon", "lat"]].to_numpy(float)
        )
        satellites = [[*towns[part].lonlat, 1.0] for part in known.index[known.part_of.eq(key).fillna(False)]]
        if satellites:
            town.centres = pd.concat([town.centres, pd.DataFrame(satellites, columns=["lon", "lat", "radius_km"])])
        world.grow(town)

    for town in (town for town in towns.values() if not town.labelled):
        point = town.lonlat
        stated = town.people
        town.lonlat = world.main_centre(town)
        town.people = world.size(town)
        town.host = None if places.capital[town.id] else world.host_of(town)
        if town.host:
            town.lonlat, town.people = point, min(stated, town.people) if town.id not in listed else max(stated, 20_000)
        elif town.id in listed or world.has_ground(town):
            world.grow(town)

    for town in towns.values():
        if town.host and (town.id in listed or (town.labelled and not places.capital[town.id])):
            town.host.parts.append(town)
    rows = {
        key: {
            "lon": towns[key].lonlat[0],
            "lat": towns[key].lonlat[1],
            "host": town.id,
            "outline": shape,
            "outline_kind": kind,
        }
        for town in world.towns.values()
        for key, (shape, kind) in world.outlines(town).items()
    }
    return pd.DataFrame.from_dict(rows, "index")
