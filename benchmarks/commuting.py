"""Commuting against observed flows, each place left out of the fit, under the reference data's score_flows.py.

python benchmarks/commuting.py

Cities are profiled from their boundary alone, through the product's own path. The US counties are given their tracts'
population and POI counts.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from surveys import DATA, ROOT, record

from worldmove_core.places.boundary import resolve
from worldmove_core.profile import commuting, jobs
from worldmove_core.profile.build import build
from worldmove_core.profile.inputs import Choices, gather
from worldmove_core.profile.land_use import LandUse
from worldmove_core.sources import centres

sys.path.append(str(ROOT / "scripts"))
import score_flows
from commuting_areas import CITIES, REGIONS, Area, read_counties, read_places
from fit_commuting import fit, without_table

FLOWS = DATA / "commuting"
TRUTHS = {name: (name,) for name in CITIES} | {
    "sydney": ("australia", "Greater Sydney"),
    "adelaide": ("australia", "Greater Adelaide"),
    "melbourne": ("australia", "Greater Melbourne"),
    "melbourne with its towns": ("australia", "Greater Melbourne", "Around Melbourne"),
    "são paulo": ("sao_paulo",),
}


def city_scores(name: str, weights: dict) -> dict[str, object]:
    zones, truth = score_flows.read_truth(FLOWS / TRUTHS[name][0], TRUTHS[name][1:])
    inputs = gather(resolve(score_flows.boundary(zones)), Choices())
    row = {"place": name.title()}
    for suffix, table in (("", centres.world()), (" without the table", without_table())):
        with (
            patch.object(commuting, "bundled_weights", lambda: weights),
            patch.object(centres, "world", lambda table=table: table),
            tempfile.TemporaryDirectory() as folder,
        ):
            profile = build(inputs)
            profile.cells.to_parquet(Path(folder, "cells.parquet"))
            profile.od.to_parquet(Path(folder, "od.parquet"))
            figures = score_flows.compare(score_flows.read_run(Path(folder), zones), truth, zones)
        figures["commute error"] = round(figures.pop("mean_km") / figures.pop("true_mean_km") - 1, 3)
        row |= {f"{measure}{suffix}": value for measure, value in figures.items()}
    return row


def county_cpc(area: Area, land_use: LandUse, weights: dict) -> float:
    od = commuting.flows(land_use, jobs.modelled(land_use, weights), weights)
    cells = sparse.csr_array((od.commuters.to_numpy(float), (od.origin, od.destination)), (len(land_use.xy),) * 2)
    flows = (area.home_shares @ cells @ area.cell_shares.T).toarray()
    return np.minimum(flows / flows.sum(), area.observed).sum()


def fold(position: int) -> tuple[dict, list[dict]]:
    """The scores of one city and of a share of the counties, under weights that saw none of them."""
    cities = read_places(FLOWS, CITIES)
    counties = read_counties(FLOWS)
    bare = without_table()
    held = np.array_split(np.random.default_rng(0).permutation(len(counties)), len(cities))[position]
    left_out = cities.pop(position).name
    weights = fit(cities, read_places(FLOWS, REGIONS), [area for i, area in enumerate(counties) if i not in held])
    changes = {"with POIs": {}, "without POIs": {"pois": None}, "with POIs, without the table": {"known_centres": bare}}
    return city_scores(left_out, weights), [
        {
            name: county_cpc(counties[i], replace(counties[i].census, **change), weights)
            for name, change in changes.items()
        }
        for i in held
    ]


def main() -> None:
    with ProcessPoolExecutor() as pool:
        cities, counties = zip(*pool.map(fold, range(len(CITIES))), strict=True)
    melbourne, *others = (city_scores(name, commuting.bundled_weights()) for name in TRUTHS if name not in CITIES)
    seven = pd.DataFrame([*cities, melbourne]).set_index("place")
    record("commuting", [*cities, melbourne, {"place": "Mean", **seven.abs().mean().round(3)}, *others])
    record("counties", [pd.DataFrame([row for rows in counties for row in rows]).mean().round(3).to_dict()])


if __name__ == "__main__":
    main()
