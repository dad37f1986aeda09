"""Build the map's outside parts: assets/world/overview.parquet and lines.parquet, and Leaflet under assets/web/vendor.

python scripts/build_web.py
"""

import shutil

import pandas as pd
import shapely
from packages import natural_earth, npm

from worldmove_core.environment import ASSETS
from worldmove_core.portal.routes.basemap import LINES, OVERVIEW

VENDORED = {
    ("leaflet", "1.9.4"): ["LICENSE", "dist/leaflet.js", "dist/leaflet.css"],
    ("leaflet-draw", "1.0.4"): ["dist/leaflet.draw.js", "dist/leaflet.draw.css", "dist/images/spritesheet*"],
}


def write_overview() -> None:
    """Coarse land for small scales, and borders for all scales."""
    land = natural_earth("ne_50m_land").union_all() - natural_earth("ne_50m_lakes").make_valid().union_all()
    layers = {
        "land": land.simplify(0.02),
        "border": shapely.line_merge(natural_earth("ne_10m_admin_0_boundary_lines_land").union_all()).simplify(0.003),
    }
    rows = [
        (kind, part.wkb)
        for kind, shape in layers.items()
        for part in shapely.get_parts(shapely.set_precision(shape, 2**-9))
    ]
    pd.DataFrame(rows, columns=["kind", "wkb"]).to_parquet(OVERVIEW, compression="zstd", compression_level=19)


def write_lines() -> None:
    """Rivers, railways and main roads, without ferries, each with its box."""
    layers = {"river": "ne_10m_rivers_lake_centerlines", "railway": "ne_10m_railroads", "road": "ne_10m_roads"}
    tables = []
    for kind, layer in layers.items():
        lines = natural_earth(layer).query("not featurecla.str.contains('(?i)ferry|lake')").geometry.dropna()
        parts = shapely.get_parts(shapely.set_precision(lines.simplify(0.002).to_numpy(), 2**-10))
        parts = parts[~shapely.is_empty(parts)]
        boxes = pd.DataFrame(shapely.bounds(parts), columns=["west", "south", "east", "north"], dtype="float32")
        tables.append(boxes.assign(kind=kind, wkb=shapely.to_wkb(parts)))
    pd.concat(tables, ignore_index=True).to_parquet(LINES, compression="zstd", compression_level=19)


def vendor() -> None:
    for (name, version), patterns in VENDORED.items():
        package = npm(name, version)
        for source in (path for pattern in patterns for path in package.glob(pattern)):
            target = ASSETS / "web" / "vendor" / name / source.relative_to(package).as_posix().removeprefix("dist/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


if __name__ == "__main__":
    write_overview()
    write_lines()
    vendor()
