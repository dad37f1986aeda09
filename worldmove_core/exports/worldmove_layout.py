"""WorldMove's own city folder: as its site publishes it, and as its paper describes it."""

import json
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from worldmove_core.analysis.regions import Regions
from worldmove_core.errors import InputError
from worldmove_core.exports.arrays import by_slot, write_array
from worldmove_core.exports.simulators import utm_of
from worldmove_core.model.day import SLOTS
from worldmove_core.places.names import fold
from worldmove_core.places.projection import wrap
from worldmove_core.run.folder import Run
from worldmove_core.sources.categories import POI_COLUMNS

MAX_DENSE_CELLS = 10_000  # for a matrix of 400 MB


def _key(run: Run) -> str:
    name = "_".join("".join(filter(str.isalnum, word)).title() for word in fold(run.name).split())
    return f"{run.info['place']['id'] or 0}_{run.info['place']['country_code']}_{name}"


def _slots(run: Run, index: NDArray) -> Iterator[NDArray]:
    """Each person-day's cell in each slot, (n, 48), in parts."""
    return (index[part].reshape(-1, SLOTS) for part in by_slot(run))


def _write_boundary(run: Run, folder: Path) -> None:
    folder.mkdir()
    gpd.GeoDataFrame({"locations": [0]}, geometry=[run.boundary.shape], crs="EPSG:4326").to_crs(utm_of(run)).to_file(
        folder / "regions.shp"
    )


def published(run: Run, regions: Regions, folder: Path) -> None:
    """The grid JSON and .npy arrays, over the whole rectangle from its north-west corner."""
    if run.info["grid"] != "square":
        raise InputError("WorldMove's published layout needs square cells. Generate the run on the square grid.")
    x = run.cells.x_km.to_numpy()
    y = run.cells.y_km.to_numpy()
    key = _key(run)
    row = (y.max() - y).round().astype(int)
    column = (x - x.min()).round().astype(int)
    shape = row.max() + 1, column.max() + 1
    index = row * shape[1] + column
    rows, columns = np.indices(shape).reshape(2, -1)
    lon, lat = run.projection.to_degrees(np.column_stack([x.min() + columns, y.max() - rows])).T
    for name in ("grid", "pop", "poi", "traj"):
        (folder / name).mkdir()
    (folder / "grid" / f"{key}.json").write_text(
        json.dumps(dict(enumerate(np.column_stack([wrap(lon), lat]).round(6).tolist())))
    )
    np.save(folder / "pop" / f"{key}.npy", np.bincount(index, run.cells.population, len(lon)).reshape(shape))
    pois = np.zeros((len(lon), len(POI_COLUMNS)), np.float32)
    np.add.at(pois, index, run.cells.reindex(columns=POI_COLUMNS, fill_value=0).to_numpy())
    np.save(folder / "poi" / f"{key}.npy", pois.reshape(*shape, -1))
    write_array(
        folder / "traj" / f"{key}.npy", (run.info["people"] * run.info["days"], SLOTS), _slots(run, index), "<i8"
    )
    _write_boundary(run, folder / key)


def described(run: Run, regions: Regions, folder: Path) -> None:
    """The paper's dictionaries as JSON, a boundary shapefile, POI counts and the OD matrix."""
    cells = run.cells
    pois = cells.reindex(columns=POI_COLUMNS, fill_value=0).to_numpy()
    _write_boundary(run, folder / "boundary")
    (folder / "cell_index.json").write_text(json.dumps(dict(enumerate(cells[["lon", "lat"]].to_numpy().tolist()))))
    profiles = cells[["population", "popularity", "local_x", "local_y", "inside"]].assign(poi=pois.tolist())
    (folder / "profiles.json").write_text(profiles.to_json(orient="index"))
    np.save(folder / "poi.npy", pois.astype(np.float32))
    od = sparse.csr_array((run.od.commuters.to_numpy(float), (run.od.origin, run.od.destination)), (len(cells),) * 2)
    if len(cells) <= MAX_DENSE_CELLS:
        write_array(
            folder / "od.npy",
            (len(cells), len(cells)),
            (od[at : at + 500].toarray() for at in range(0, len(cells), 500)),
            "<f4",
        )
    else:
        sparse.save_npz(folder / "od.npz", od)
    with (folder / "trajectories.json").open("w") as file:
        weeks = (week for part in by_slot(run) for week in part)
        file.writelines(f'{"," if person else "{"}"{person}":{week.tolist()}\n' for person, week in enumerate(weeks))
        file.write("}\n")
