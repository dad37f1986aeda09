"""Read a user's GPS points, stays, check-ins or trip diary into one table of records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from worldmove_core.errors import InputError
from worldmove_core.places import gazetteer
from worldmove_core.sources import tables
from worldmove_core.sources.tables import Table, plain_name
from worldmove_core.sources.times import local_times

DAY = 1440  # minutes
COLUMNS = {
    "person": ("person", "uid", "user_id", "user", "person_id", "userid", "device_id", "agent", "id"),
    "lon": (*tables.LON[:4], "destination_lon", "dest_lon", "destination_lng", "to_lon", "x"),
    "lat": (*tables.LAT[:2], "destination_lat", "dest_lat", "to_lat", "y"),
    "geom": ("geom", "geometry", "wkt"),
    "origin_lon": ("origin_lon", "origin_lng", "from_lon"),
    "origin_lat": ("origin_lat", "from_lat"),
    "start": (
        "started_at",
        "datetime",
        "tracked_at",
        "timestamp",
        "start_time",
        "departure",
        "depart",
        "departure_time",
        "start",
        "time",
        "t",
        "date",
    ),
    "end": ("finished_at", "leaving_datetime", "end_time", "arrival", "arrive", "arrival_time", "end"),
    "activity": ("activity", "purpose", "activity_type"),
    "weight": ("weight",),
}
_DIARY = ("day", "weekday", "start_min", "end_min", "start_slot", "end_slot", "depart_min", "arrive_min", "date")
_ACTIVITIES = {
    "home": "home residence house",
    "work": "work job office",
    "education": "education school study university",
    "shop": "shop shopping",
    "leisure": "leisure social sport eat recreation",
}


@dataclass
class Traces:
    """`records` has `person`, `start` and `end` in local minutes, `weekday` (of the start, or -1), `lon`, `lat`,
    `activity` (empty if unknown) and `weight`. A point in time ends when it starts.
    """  # noqa: D205

    name: str
    records: pd.DataFrame
    travellers_only: bool  # the file cannot show a day at home
    report: dict[str, int] = field(default_factory=dict)  # what was read, dropped and assumed

    def drop(self, bad: pd.Series | np.ndarray, why: str) -> None:
        """Leave out some records, and note why."""
        if bad.any():
            self.report[f"Rows dropped: {why}"] = int(bad.sum())
            self.records = self.records[~bad]
        if self.records.empty:
            raise InputError(f"No row of {self.name} can be used: {why}.")


def _mapped(path: Path, mapping: Mapping[str, str]) -> Table:
    if unknown := set(mapping) - set(COLUMNS):
        raise InputError(f"A column cannot be mapped to {min(unknown)!r}. The roles are {', '.join(COLUMNS)}.")
    given = {role: plain_name(name) for role, name in mapping.items()}
    table = tables.read_table(path, [*(name for names in COLUMNS.values() for name in names), *_DIARY, *given.values()])
    chosen = {COLUMNS[role][0]: table.column((name,)) for role, name in given.items()}
    return Table(table.name, table.rows.assign(**chosen), table.separator)


def _positions(table: Table) -> np.ndarray:
    if table.find(COLUMNS["lon"]) or not table.find(COLUMNS["geom"]):
        return table.lonlat(COLUMNS["lon"], COLUMNS["lat"])
    values = table.column(COLUMNS["geom"]).to_numpy(object, na_value=None)
    parse = shapely.from_wkb if any(isinstance(value, bytes) for value in values[:100]) else shapely.from_wkt
    west, south, east, north = shapely.bounds(parse(values, on_invalid="ignore")).T
    return Table(
        table.name, pd.DataFrame({"lon": (west + east) / 2, "lat": (south + north) / 2}, table.rows.index)
    ).lonlat()


def _minutes(table: Table, zone: str, file_zone: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's start, end and weekday."""
    if edge := table.find(("start_min", "depart_min", "start_slot")):
        day, unit = (
            table.numbers(("day",)) if "day" in table.rows else np.zeros(len(table.rows)),
            30 if "slot" in edge else 1,
        )
        weekday = table.numbers(("weekday",)) if "weekday" in table.rows else day % 7 if "slot" in edge else day * 0 - 1
        start = day * DAY + table.numbers((edge,)) * unit
        until = ("end_min", "arrive_min", "end_slot")
        return (
            start,
            day * DAY + table.numbers(until) * unit if table.find(until) else start,
            np.nan_to_num(weekday, nan=-1),
        )

    def minutes(names: tuple[str, ...]) -> np.ndarray:
        values = table.column(names)
        if values.astype("str").str.match(r"\d{1,2}:\d\d").any():
            values = (table.column(("date", "day")).astype("str") + " " + values.astype("str")).rename(values.name)
        return (
            (local_times(table, values, zone, file_zone) - pd.Timestamp("1900-01-01")) / pd.Timedelta(minutes=1)
        ).to_numpy()

    start = minutes(COLUMNS["start"])
    if not np.nan_to_num(start % DAY).any():
        raise InputError(f"{table.name} has dates but no times of day.")
    return (
        start,
        minutes(COLUMNS["end"]) if table.find(COLUMNS["end"]) else start,
        np.nan_to_num(start // DAY % 7),
    )  # from a Monday


def _stays_between(trips: pd.DataFrame) -> pd.DataFrame:
    """The stays of days of trips. Travel is split at its middle, and a day starts at its first trip's origin."""
    trips = trips.sort_values(["person", "start"]).assign(
        day=lambda rows: rows.start // DAY, start=lambda rows: (rows.start + rows.end) / 2
    )
    days = trips.groupby(["person", "day"])
    later = trips.assign(end=days.start.shift(-1).fillna((trips.day + 1) * DAY))
    first = days.head(1)
    first = first.assign(
        lon=first.origin_lon, lat=first.origin_lat, end=first.start, start=first.day * DAY, activity=""
    )
    return pd.concat([first, later[later.end > later.start]], ignore_index=True).dropna(subset=["lon", "lat"])


def read_traces(path: Path, columns: Mapping[str, str] | None = None, time_zone: str | None = None) -> Traces:
    """A CSV or Parquet file. `columns` maps `COLUMNS` to its own names; `time_zone` is that of its bare times."""
    table = _mapped(path, columns or {})
    person, (lon, lat) = table.column(COLUMNS["person"]).astype("str").replace("", None), _positions(table).T
    placed = np.isfinite(lon + lat) & ((lon != 0) | (lat != 0))
    if not placed.any():
        raise InputError(f"No row of {table.name} has a position.")
    zone = gazetteer.nearest(np.median(lon[placed])[None], np.median(lat[placed])[None]).time_zone.iloc[0]
    start, end, weekday = _minutes(table, zone, time_zone)
    labels = (
        table.column(COLUMNS["activity"]).astype("str").str.lower()
        if table.find(COLUMNS["activity"])
        else person.str[:0]
    )
    meanings = {word: activity for activity, words in _ACTIVITIES.items() for word in words.split()} | {
        "": "",
        "unknown": "",
    }
    activity = labels.fillna("").map(meanings).fillna("other").to_numpy()
    weight = table.counts(COLUMNS["weight"]) if "weight" in table.rows else 1.0
    records = pd.DataFrame(
        {"person": pd.factorize(person)[0], "start": start, "end": end, "weekday": weekday.astype(int)}
    )
    records = records.assign(lon=lon, lat=lat, activity=activity, weight=weight)
    if trips := table.find(COLUMNS["origin_lon"]) is not None:
        records[["origin_lon", "origin_lat"]] = table.lonlat(COLUMNS["origin_lon"], COLUMNS["origin_lat"])

    traces = Traces(table.name, records, trips, {"Rows read": len(records)})
    traces.drop(~placed, "no position, or 0, 0")
    traces.drop(traces.records.person < 0, "no person")
    traces.drop(
        traces.records.start.isna() | traces.records.end.isna(), "no time, or one that the clocks skip or repeat"
    )
    traces.drop(traces.records.end < traces.records.start, "ends before it starts")
    traces.drop(traces.records.end > traces.records.start + 7 * DAY, "lasts over a week")
    traces.drop(traces.records.weight == 0, "no weight")
    traces.drop(traces.records.duplicated(), "repeats another row")
    if trips:
        traces.records = _stays_between(traces.records)
    return traces
