"""How days repeat, against the half of the Seattle diaries that was not fitted; and a plot of forty weeks.

python benchmarks/weeks.py [PLACE PICTURE.png]
"""

import sys

import numpy as np
import pandas as pd
from surveys import DATA, PEOPLE, record

import worldmove_core as wm
from worldmove_core.model.day import SLOT_MINUTES, SLOTS
from worldmove_core.model.training import repetition
from worldmove_core.portal.widgets.scenes import ACTIVITY_COLOURS
from worldmove_core.run import flows

LONG_STAY_HOURS = 20
WIDE_SPAN_HOURS = 4


def trips_of(run: wm.Run) -> pd.DataFrame:
    """A run's trips with the columns of the diaries'. Each arrives half of its minutes after its slot begins."""
    trips = flows.trips(run.stays).astype({"day": int, "slot": int, "travel_min": int})
    middle = (trips.day * SLOTS + trips.slot) * SLOT_MINUTES
    half = trips.travel_min / 2
    trips = trips.assign(depart_min=middle - half, arrive_min=middle + half)
    return trips.assign(weekday=trips.arrive_min // 1440 % 7, start=trips.arrive_min % 1440)


def figures(trips: pd.DataFrame, purpose: str) -> dict[str, float]:
    starts = repetition.first_arrivals(trips, purpose).dropna(how="all")
    hours = (trips.groupby("person").depart_min.shift(-1) - trips.arrive_min)[trips.purpose == purpose] / 60
    weekdays = starts[list(range(5))]
    regulars = weekdays.dropna(thresh=repetition.REGULAR_DAYS)
    days = weekdays.count(axis=1)
    return {
        "with a 20-hour stay": (hours.groupby(trips.person).max() >= LONG_STAY_HOURS).mean(),
        "deviation of the start, min": repetition.start_deviation(starts),
        "starts span over 4 hours": (regulars.max(axis=1) - regulars.min(axis=1) > 60 * WIDE_SPAN_HOURS).mean(),
        "go on all five weekdays": (days[days > 0] == 5).mean(),
        "go on all seven days": (starts.count(axis=1) == 7).mean(),
    }


def compare() -> None:
    real = repetition.well_recorded(repetition.read_week(DATA / "behaviour" / "seattle_week", held_out=True))
    sides = {"Seattle, held out": real, "Generated": trips_of(wm.generate("Seattle", people=PEOPLE))}
    rows = [
        {"purpose": purpose, "side": side, **pd.Series(figures(trips, purpose)).round(3).to_dict()}
        for purpose in ("work", "education")
        for side, trips in sides.items()
    ]
    record("weeks", rows)


def plot(place: str, picture: str) -> None:
    import matplotlib.pyplot as plt

    run = wm.generate(place, people=5000)
    people = run.people[run.people.inside].head(40).sort_values(["status", "age"]).reset_index(drop=True)
    stays = run.stays.merge(people[["person"]].reset_index(names="row"))
    left = stays.day + stays.start_slot / SLOTS
    _, axes = plt.subplots(figsize=(20, 12), layout="tight")
    colours = stays.activity.astype("str").map(ACTIVITY_COLOURS | {"home": "#eef1f4"})
    axes.barh(stays.row, (stays.end_slot - stays.start_slot) / SLOTS, 0.55, left, color=colours)
    for at, row, mode in zip(left, stays.row, stays["mode"], strict=True):
        axes.text(at, row - 0.3, "" if pd.isna(mode) else mode[0], ha="center", size=7)
    axes.set_yticks(people.index, [f"{p.age} {p.sex} {p.status}" for p in people.itertuples()])
    axes.set_xticks(np.arange(7), ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
    axes.set(xlim=(0, 7), ylim=(40, -1), title=f"{run.name}. A letter is the first of a trip's mode.")
    axes.legend(
        handles=[plt.Rectangle((0, 0), 1, 1, color=c, label=n) for n, c in list(ACTIVITY_COLOURS.items())[1:]],
        ncols=5,
        loc="lower right",
        bbox_to_anchor=(1, 1),
    )
    axes.grid(axis="x")
    plt.savefig(picture, dpi=80)


if __name__ == "__main__":
    plot(*sys.argv[1:]) if sys.argv[1:] else compare()
