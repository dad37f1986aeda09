import pandas as pd
import pytest

from worldmove_core import InputError
from worldmove_core.sources.tables import read_table
from worldmove_core.sources.traces import read_traces


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("lon,lat,count\n36.8,-1.3,1200\n36.9,-1.2,7.5\n", "utf-8"),
        ("Census\r\n\r\nLON;Lat (°);Count\r\n36,8;-1,3;1.200\r\n;;\r\n36,9;-1,2;7,5\r\nTotal;;1207,5\r\n", "utf-8-sig"),
        ("lon\tlat\tcount\n36.8\t-1.3\t1 200\n36.9\t−1.2\t7.5\n", "utf-16"),
        ('lon, lat, count\n36.8, -1.3, "1,200"\n36.9, -1.2, 7.5\n', "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "t.csv", ["lon", "lat", "count"])
    assert table.lonlat().tolist() == [[36.8, -1.3], [36.9, -1.2]]
    assert table.counts(("count",)).tolist() == [1200, 7.5]


@pytest.mark.parametrize(("value", "cause"), [("1.234", "thousands"), ("many", "not a number"), ("-4", "not a count")])
def test_a_doubtful_number_is_named(tmp_path, value, cause):
    (tmp_path / "t.csv").write_text(f"zone;count\na;5\nb;{value}\n")
    with pytest.raises(InputError, match=f"row 3.*{cause}"):
        read_table(tmp_path / "t.csv", ["count"]).counts(("count",))


@pytest.mark.parametrize(
    ("time", "zone"),
    [
        ("2025-03-17 08:30", None),
        ("17.03.2025 08:30:00", None),
        ("3/17/2025 8:30 AM", None),
        ("17 Mar 2025 08:30", None),
        ("2025-03-17T05:30:00Z", None),
        ("2025-03-17 05:30", "UTC"),
        ("1742189400", None),
    ],
)
def test_times_become_local(tmp_path, time, zone):
    (tmp_path / "t.csv").write_text(f"uid,lat,lng,datetime\n1,-1.3,36.8,{time}\n")
    record = read_traces(tmp_path / "t.csv", time_zone=zone).records.iloc[0]
    assert (record.start % 1440, record.weekday) == (510, 0)


def test_an_ambiguous_date_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("uid,lat,lng,datetime\n1,-1.3,36.8,01/02/2025 08:30\n")
    with pytest.raises(InputError, match="day first or month first"):
        read_traces(tmp_path / "t.csv")


def test_a_trip_diary_with_mapped_columns_and_dropped_rows(tmp_path):
    times = {
        "departure": ["2025-03-17 08:00", "2025-03-17 17:00", ""],
        "arrival": ["2025-03-17 08:30", "2025-03-17 18:00", ""],
    }
    places = {
        "origin_lon": [36.8, 36.9, 36.8],
        "origin_lat": -1.3,
        "destination_lon": [36.9, 36.8, 36.9],
        "destination_lat": -1.3,
    }
    pd.DataFrame({"Who": 1, **times, **places, "purpose": ["Work", "Home", "Work"]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    traces = read_traces(tmp_path / "t.csv", {"person": "Who"})
    assert traces.records.eval("end - start").tolist() == [495, 555, 390]
    assert traces.travellers_only
    assert sum(count for why, count in traces.report.items() if "no time" in why) == 1
