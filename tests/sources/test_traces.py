import numpy as np
import pandas as pd
import pytest

import worldmove_core as wm
from worldmove_core.files.user_file import user_files
from worldmove_core.model.day import ACTIVITIES
from worldmove_core.sources import traces

HOME = "36.8,-1.3"
OFFICE = "36.9,-1.3"


@pytest.fixture
def read(tmp_path):
    def of(text, **reading):
        (tmp_path / "t.csv").write_text(text)
        return traces.read_traces(user_files({"traces": tmp_path / "t.csv"}, **reading)["traces"])

    return of


@pytest.mark.parametrize(
    ("header", "time", "zone"),
    [
        ("datetime", "2025-03-17 08:30", None),
        ("datetime", "17.03.2025 08:30:00", None),
        ("datetime", "3/17/2025 8:30 AM", None),
        ("datetime", "17 Mar 2025 08:30", None),
        ("datetime", "2025-03-17T05:30:00Z", None),
        ("datetime", "2025-03-17 08:30 GMT+3", None),
        ("datetime", "Mon Mar 17 2025 00:30:00 GMT-0500 (Eastern)", None),
        ("datetime", "2025-03-17 08:30 EAT", None),
        ("datetime", "2025-03-17 05:30", "UTC"),
        ("datetime", "2025-03-17 06:30", "GMT+1"),
        ("datetime", "1742189400", None),
        ("datetime", "1742189400000", None),
        ("datetime", "202503170830", None),
        ("datetime", "45733.354167", None),
        ("Timestamp (UTC)", "2025-03-17 05:30", None),
        ("time_utc", "2025-03-17 05:30", None),
        ("date,time", "17/03/2025,8:30", None),
        ("day,time", "Monday,08:30", None),
    ],
)
def test_times_become_local(read, header, time, zone):
    record = read(f"uid,lon,lat,{header}\n1,{HOME},{time}\n", time_zone=zone).records.iloc[0]
    assert (record.start % 1440, record.weekday) == (510, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"uid,lon,lat,time\n1,{HOME},01/02/2025 08:30\n", "day first or month first"),
        (f"uid,lon,lat,time\n1,{HOME},2025-03-17 08:30 CST\n", "more than one time zone"),
        (f"uid,lon,lat,date\n1,{HOME},2025-03-17\n", "no times of day"),
        (f"id,lon,lat,time\n1,{HOME},08:30\n2,{HOME},09:30\n", "may number its rows"),
        (f"uid,user_id,lon,lat,time\n1,2,{HOME},08:30\n", "uid, user_id"),
        (f"uid,lon,lat,lon1,lat1,time\n1,{HOME},{OFFICE},08:30\n", "may be a trip's origin: lon1"),
        (f"uid,lon,lat,time,purpose\n1,{HOME},08:30,Work from home\n", "'Work from home'.*--labels"),
        (f"uid,lon,lat,time,purpose\n1,{HOME},08:30,1\n", "mean no one activity: '1'"),
        ("uid,lon,lat,start,end\n" + "".join(f"1,36.{n},-1.3,08:00,17:00\n" for n in range(5)), "same time"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, cause):
    with pytest.raises(wm.InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("o_lon,o_lat,d_lon,d_lat,start_time,end_time", [f"{HOME},{OFFICE},8:00,8:30", f"{OFFICE},{HOME},17:00,18:00"]),
        ("From X,From Y,To X,To Y,depart,arrive", [f"{HOME},{OFFICE},8:00,8:30", f"{OFFICE},{HOME},5:00 pm,6:00 pm"]),
        ("lon,lat,arrival,departure", [f"{HOME},0:00,8:15", f"{OFFICE},8:15,17:30", f"{HOME},17:30,0:00"]),
        ("lon,lat,start,end", [f"{OFFICE},08:15,17:30", f"{HOME},17:30,24:00", f"{HOME},00:00,08:15"]),
    ],
)
def test_trips_and_stays_give_the_same_day(read, header, rows):
    day = read(f"person,date,{header}\n" + "".join(f"7,2025-03-17,{row}\n" for row in rows)).records
    assert (day.eval("end - start").tolist(), day.lon.tolist()) == ([495, 555, 390], [36.8, 36.9, 36.8])


def test_a_departure_and_then_an_arrival_make_a_trip(read):
    found = read(f"person,lon,lat,departure,arrival\n1,{OFFICE},8:00,8:30\n1,{HOME},17:00,18:00\n")
    assert (found.travellers_only, found.records.eval("end - start").tolist()) == (True, [555, 390])


def test_members_of_different_households_stay_apart(read):
    rows = "".join(f"{house},{member},36.{house}{member},-1.3,0:00,24:00\n" for house in (7, 8) for member in (1, 2))
    assert read(f"hh_id,person_no,lon,lat,start,end\n{rows}").records.person.nunique() == 4


def test_labels_become_activities_and_the_account_says_how(read):
    labels = ["Returned home", "Travelled to work", "Regreso a casa", "Grocery shopping", "A friend's home", "17"]
    rows = "".join(f"1,{HOME},{hour}:00,{label}\n" for hour, label in enumerate(labels, 1))
    found = read(
        f"Who,lon,lat,time,purpose\n{rows}", columns={"person": "who"}, labels={"17": "education", "*": "leisure"}
    )
    assert [ACTIVITIES[code] for code in found.records.activity] == [
        "home",
        "work",
        "home",
        "shop",
        "leisure",
        "education",
    ]
    assert "Who as person" in found.account
    assert "Returned home as home" in found.account


def test_dropped_rows_are_counted(read):
    rows = [f"1,{HOME},08:00", f"1,{HOME},", "1,0,0,09:00", f",{HOME},10:00", f"1,{OFFICE},11:00"]
    found = read("uid,lon,lat,time\n" + "\n".join(rows))
    assert (len(found.records), list(found.report.values())) == (2, [5, 1, 1, 1])


def test_a_large_file_gives_whole_people_and_a_point_a_slot(read, monkeypatch):
    monkeypatch.setattr(traces, "MOST_DAYS", 40)
    times = pd.date_range("2025-03-17", periods=576, freq="5min")
    fixes = pd.DataFrame({"uid": np.arange(30).repeat(576), "lon": 36.8, "lat": -1.3, "time": np.tile(times, 30)})
    found = read(fixes.to_csv(index=False))
    assert found.records.groupby("person").size().tolist() == [96] * 10
    assert (found.records.start % 30 == 15).all()
    assert found.report["People left out at random, since the rest are enough"] == 20
