"""The peers from fastmob, set up on a WorldMove profile."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from fastmob import Locations, models
from surveys import CITIES, DATA

from worldmove_core.run.folder import Run

MONDAY = pd.Timestamp("2025-01-06")
DIARY_PEOPLE = 5000  # from each survey


def _hourly(city: str) -> pd.DataFrame:
    """A weighted sample of a survey's days, as the 1 km square of every hour."""
    stays = pd.read_parquet(DATA / "diaries" / city / "stays.parquet").query("weekday < 5")
    people = stays.drop_duplicates("person").sample(DIARY_PEOPLE, replace=True, weights="weight", random_state=0).person
    hours = pd.DataFrame({"person": people.to_numpy(int), "uid": np.arange(DIARY_PEOPLE)}).merge(
        pd.DataFrame({"start_min": range(30, 1440, 60)}), how="cross"
    )
    stays = stays.astype({"person": int, "start_min": int}).sort_values("start_min", kind="stable")
    rows = pd.merge_asof(hours.sort_values("start_min"), stays, on="start_min", by="person")
    square = rows.groupby([rows.lon * 111 * np.cos(np.radians(rows.lat.mean())) // 1, rows.lat * 111 // 1]).ngroup()
    times = MONDAY + pd.to_timedelta(rows.start_min - 30, "min")
    return pd.DataFrame({"uid": rows.uid + DIARY_PEOPLE * CITIES.index(city), "datetime": times, "location": square})


@cache
def diaries_without(city: str) -> Any:
    days = pd.concat(_hourly(other) for other in CITIES if other != city).sort_values(["uid", "datetime"])
    generator = models.MarkovDiaryGenerator()
    generator.fit(days, days.uid.nunique())
    return generator


def run(peer: Any, profile: Run, people: int) -> Any:
    """A week from a peer, with homes drawn by population."""
    cells = profile.cells[profile.cells.population > 0]
    tiles = pd.DataFrame({"tile_id": cells.cell, "lat": cells.lat, "lng": cells.lon, "relevance": cells.population})
    homes = np.random.default_rng(0).choice(len(cells), people, p=cells.population / cells.population.sum())
    places = Locations.from_tessellation(tiles.reset_index(drop=True))
    return peer.generate(
        MONDAY,
        MONDAY + pd.Timedelta(days=7),
        places,
        n_agents=people,
        starting_locations=homes.tolist(),
        random_state=0,
    )


def as_stays(trajectories: Any) -> pd.DataFrame:
    """The columns that the yardstick reads, with a row added at each midnight."""
    moves = pd.DataFrame(
        {
            name: np.asarray(getattr(trajectories, "df", trajectories)[name])
            for name in ("uid", "datetime", "lat", "lng")
        }
    )
    moves = (
        moves.assign(slot=(moves.datetime - MONDAY) // pd.Timedelta(minutes=30))
        .query("slot < 336")
        .sort_values("slot", kind="stable")
    )
    midnights = (
        moves[["uid"]]
        .drop_duplicates()
        .merge(pd.DataFrame({"slot": range(0, 336, 48)}), how="cross")
        .sort_values("slot")
    )
    rows = pd.concat([pd.merge_asof(midnights, moves, on="slot", by="uid"), moves]).drop_duplicates(
        ["uid", "slot"], keep="last"
    )
    rows = rows.sort_values(["uid", "slot"])
    return pd.DataFrame(
        {"person": rows.uid, "day": rows.slot // 48, "start_slot": rows.slot % 48, "lon": rows.lng, "lat": rows.lat}
    )
