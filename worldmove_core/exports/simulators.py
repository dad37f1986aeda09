"""Demand for transport models: MATSim plans, SUMO trips and OMX matrices."""

import gzip
import io
import tempfile
import zlib
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyproj import Transformer
from scipy import sparse

from worldmove_core.analysis.regions import Regions
from worldmove_core.errors import InputError
from worldmove_core.exports import tables
from worldmove_core.exports.files import write_csv
from worldmove_core.exports.visits import visits
from worldmove_core.repeatable import in_threads
from worldmove_core.run.folder import Run

MAX_OMX_ZONES = 20_000  # OMX is dense: 1.6 GB a matrix, once it is read
_OMX_BLOCK = 128  # zones a side
# MATSim's own modes, which need no configuring. Whoever drives a car or a motorcycle has "car".
_MATSIM_MODES = {"walk": "walk", "bike": "bike", "motorcycle": "ride", "car": "ride", "transit": "pt", "other": "ride"}
_MATSIM_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE population SYSTEM "http://www.matsim.org/files/dtd/population_v6.dtd">
<population>
<attributes><attribute name="coordinateReferenceSystem" class="java.lang.String">{crs}</attribute></attributes>
"""
# MATSim's own 30 hours would end a week's plans on Tuesday morning.
_MATSIM_CONFIG = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE config SYSTEM "http://www.matsim.org/files/dtd/config_v2.dtd">
<config>
<module name="global"><param name="coordinateSystem" value="{crs}"/></module>
<module name="plans"><param name="inputPlansFile" value="plans.xml.gz"/></module>
<module name="qsim"><param name="endTime" value="{hours}:00:00"/></module>
<module name="travelTimeCalculator"><param name="maxTime" value="{seconds}"/></module>
</config>
"""


def _text(values: object) -> pd.Series:
    return pd.Series(pa.array(np.asarray(values)).cast(pa.large_string()), dtype="str")


def _clock(seconds: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(seconds)
    hour, minute, second = (_text(unit).str.zfill(2) for unit in (distinct // 3600, distinct // 60 % 60, distinct % 60))
    return (hour + ":" + minute + ":" + second).take(codes).reset_index(drop=True)


def _matsim_people(run: Run, person: pd.Series) -> pd.Series:
    """The XML that opens each person's plan."""
    people = run.people.iloc[person].round({"weight": 3})
    text = '<person id="' + _text(person) + '"><attributes>'
    for name, kind in {"weight": "Double", "age": "Integer", "sex": "String", "status": "String"}.items():
        if name in people:
            text += f'<attribute name="{name}" class="java.lang.{kind}">' + _text(people[name]) + "</attribute>"
    return (text + '</attributes><plan selected="yes">\n').set_axis(person.index)


def utm_of(run: Run) -> str:
    """The UTM zone of the area's middle."""
    return f"EPSG:{(32601 if run.projection.lat >= 0 else 32701) + int((run.projection.lon + 180) % 360 // 6)}"


def matsim(run: Run, regions: Regions, folder: Path) -> None:
    """One plan a person over all the days, in UTM metres. Hours run on past 24."""
    to_metres = Transformer.from_crs("EPSG:4326", utm_of(run), always_xy=True)
    with gzip.open(folder / "plans.xml.gz", "wt", compresslevel=1, encoding="utf-8") as file:
        file.write(_MATSIM_HEAD.format(crs=utm_of(run)))
        for part in visits(run):
            x, y = (
                _text(np.round(axis).astype(int))
                for axis in to_metres.transform(part.lon.to_numpy(), part.lat.to_numpy())
            )
            mode = part["mode"].map(_MATSIM_MODES).astype("str").mask(part.drives, "car")
            legs = (
                '<leg mode="'
                + mode
                + '" trav_time="'
                + _clock((part.start - np.roll(part.end, 1)).clip(lower=0))
                + '"/>'
            )
            before = legs.mask(part["first"], _matsim_people(run, part.person[part["first"]]))
            after = (' end_time="' + _clock(part.end) + '"/>\n').mask(
                np.roll(part["first"], -1), "/></plan></person>\n"
            )
            file.writelines(
                (
                    before + '<activity type="' + part.activity.astype("str") + '" x="' + x + '" y="' + y + '"' + after
                ).tolist()
            )
        file.write("</population>\n")
    hours = 24 * run.info["days"] + 6
    (folder / "config.xml").write_text(_MATSIM_CONFIG.format(crs=utm_of(run), hours=hours, seconds=3600 * hours))


def sumo(run: Run, regions: Regions, folder: Path) -> None:
    """Car drivers' trips between coordinates, sorted by departure, a file a day."""
    with ExitStack() as stack:
        # Trips wait on disk by the hour, so that only an hour's are ever sorted in memory.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        days = run.info["days"]
        for part in visits(run):
            place = _text(part.lon) + "," + _text(part.lat)
            depart = np.roll(part.end, 1)
            lines = (
                _text(depart % 86_400).str.zfill(5)
                + '<trip id="'
                + _text(part.person)
                + "_"
                + _text(depart)
                + '" depart="'
            )
            lines += _text(depart % 86_400) + '" fromLonLat="' + place.shift(1) + '" toLonLat="' + place + '"/>\n'
            driven = (~part["first"] & (part["mode"] == "car") & part.drives).to_numpy()
            for hour, some in lines[driven].groupby(depart[driven] // 3600):
                with (scratch / str(hour)).open("a") as waiting:
                    waiting.writelines(some.tolist())
        for day in range(days):
            with (folder / f"day{day}.trips.xml").open("w") as file:
                file.write("<routes>\n")
                for hour_file in filter(Path.exists, (scratch / str(day * 24 + hour) for hour in range(24))):
                    file.writelines(line[5:] for line in sorted(hour_file.read_text().splitlines(keepends=True)))
                file.write("</routes>\n")


def _blocks(matrix: sparse.csr_array, side: int, top: int) -> list[tuple[tuple[int, int], bytes]]:
    """The corners and deflated values of a row of blocks. HDF5 reads those that are left out as zeros."""
    pairs = matrix[top : top + side].tocoo()
    blocks = np.zeros((matrix.shape[1] // side + 1, side, side), "<f4")
    blocks[pairs.col // side, pairs.row, pairs.col % side] = pairs.data
    return [((top, side * int(at)), zlib.compress(blocks[at].tobytes(), 1)) for at in np.unique(pairs.col // side)]


def omx(run: Run, regions: Regions, folder: Path) -> None:
    """A matrix of commuters, and one of trips for each period. Zones are numbered from 1."""
    import h5py

    size = len(regions)
    if size > MAX_OMX_ZONES:
        raise InputError(
            f"OMX is limited to {MAX_OMX_ZONES:,} zones, and this run has {size:,}. Sum it to zones or H3."
        )
    matrices = {"_".join(key): matrix for key, matrix in tables.period_matrices(run, regions).items()}
    side = min(size, _OMX_BLOCK)
    # HDF5 crashes the process if a write fails, so the file is made in memory, where it is small once compressed.
    with h5py.File(made := io.BytesIO(), "w") as file:
        file.attrs.update(OMX_VERSION=np.bytes_("0.2"), SHAPE=np.array([size, size], np.int32))
        file.create_dataset("lookup/zone", data=np.arange(1, size + 1, dtype=np.int32))
        for name, matrix in {"commuters": tables.commuting_matrix(run, regions), **matrices}.items():
            data = file.create_dataset(f"data/{name}", (size, size), "f4", chunks=(side, side), compression="gzip")
            for corner, packed in chain.from_iterable(in_threads(partial(_blocks, matrix, side), range(0, size, side))):
                data.id.write_direct_chunk(corner, packed)
    (folder / "od.omx").write_bytes(made.getbuffer())
    zones = {
        "zone": np.arange(1, size + 1),
        "id": regions.ids,
        "lon": regions.lonlat[:, 0],
        "lat": regions.lonlat[:, 1],
        **regions.named(np.arange(size)),
    }
    write_csv([pd.DataFrame(zones)], folder / "zones.csv")
