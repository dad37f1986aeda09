"""Generated and real days in one form, so that they can be compared."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
import shapely

from worldmove_core.errors import InputError
from worldmove_core.files.user_file import File, Reading, user_files
from worldmove_core.model.customs import week_of
from worldmove_core.model.day import SLOTS
from worldmove_core.model.diaries import Diaries, slotted
from worldmove_core.places.boundary import Boundary
from worldmove_core.run.folder import Run
from worldmove_core.sources.traces import Traces, read_traces

MOST_DAYS = 140_000  # of a run; more would change no figure


def days_in(stays: pd.DataFrame, people: pd.DataFrame, cells: pd.DataFrame, country_code: str) -> Diaries:
    """Generated stays as days, on the weekdays that they behave like."""
    points = cells[["x_km", "y_km"]].to_numpy() @ [1, 1j]
    lengths = (stays.end_slot - stays.start_slot).to_numpy()
    xy, activity = (
        values.repeat(lengths).reshape(-1, SLOTS)
        for values in (points[stays.cell], stays.activity.cat.codes.to_numpy())
    )
    first = stays[stays.start_slot == 0]
    owners = people.iloc[first.person]
    weekday = np.array(week_of(country_code))[first.day % 7]
    return Diaries(first.person.to_numpy(), weekday, owners.weight.to_numpy(), points[owners.home], xy, activity)


def generated_days(run: Run, most_days: int = MOST_DAYS) -> Diaries:
    """The days of a run's first residents."""
    stays = next(run.parts("stays"))
    stays = stays[run.people.inside.to_numpy()[stays.person] & (stays.person < most_days // run.info["days"])]
    return days_in(stays, run.people, run.cells, run.info["place"]["country_code"])


def real_days(traces: Traces, boundary: Boundary, cells: pd.DataFrame) -> Diaries:
    """The days of people who live within a boundary, and which keep to its cells."""
    days = slotted(traces, boundary.projection)
    weekday = np.where(days.weekday < 0, -1, np.array(week_of(boundary.country_code))[days.weekday])
    days = replace(days, weekday=weekday)
    centres = cells[["x_km", "y_km"]].to_numpy()
    if "h3" in cells:
        near = shapely.union_all([boundary.shape_km, shapely.multipoints(centres).convex_hull])
        covered = shapely.contains_xy(near, days.xy.real, days.xy.imag)
    else:
        covered = np.isin(np.floor(days.xy.real) + 1e6 * np.floor(days.xy.imag), np.floor(centres) @ [1, 1e6])
    keeps = (covered | np.isnan(days.xy)).all(axis=1)
    resident = shapely.contains_xy(boundary.shape_km, days.home.real, days.home.imag)
    notes = {
        "Days dropped: the person lives outside the area": ~resident,
        "Days dropped: they leave the area": resident & ~keeps,
    }
    traces.report.update({why: int(rows.sum()) for why, rows in notes.items() if rows.any()})
    days = days.take(resident & keeps)
    if not len(days):
        causes = "; ".join(f"{what.lower()} ({count:,})" for what, count in traces.report.items())
        raise InputError(f"{traces.name} has no usable day in {boundary.name}. {causes.capitalize()}.")
    traces.report["People used"] = len(np.unique(days.person))
    traces.report.update({"Whole days": int(days.whole.sum()), "Days with gaps": int((~days.whole).sum())})
    return days


def days_of_file(run: Run, file: File, **reading: Unpack[Reading]) -> tuple[Diaries, Traces]:
    """A file's days in a run's area."""
    traces = read_traces(user_files({"traces": file}, **reading)["traces"])
    return real_days(traces, run.boundary, run.cells), traces
