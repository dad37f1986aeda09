"""Build the map's outside parts: assets/world/overview.parquet and lines.parquet, and assets/web/vendor.

python scripts/build_web.py
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import shapely
from packages import BUILD, natural_earth, npm

from worldmove_core.environment import ASSETS
from worldmove_core.portal.routes.basemap import LINES, OVERVIEW

VENDORED = {
    ("leaflet", "1.9.4"): ["LICENSE", "dist/leaflet.js", "dist/leaflet.css"],
    ("leaflet-draw", "1.0.4"): ["dist/leaflet.draw.js", "dist/leaflet.draw.css", "dist/images/spritesheet*"],
}
DECK_VERSION, ESBUILD_VERSION = "10.0.0", "0.28.2"
# A browser runs all of a bundle before it draws, so this one holds only what the maps use.
DECK_CLASSES = {
    "core": "Deck, WebMercatorViewport",
    "geo-layers": "TileLayer",
    "layers": "BitmapLayer, LineLayer, PathLayer, PolygonLayer, ScatterplotLayer, SolidPolygonLayer",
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


def _licence(package: Path) -> str:
    about = json.loads((package / "package.json").read_text())
    texts = [path.read_text() for pattern in ("LICENSE*", "NOTICE*") for path in package.glob(pattern)]
    return "\n\n".join([f"== {about['name']} {about['version']}: {about['license']}", *texts])


def bundle_deck() -> None:
    """deck.gl for WebGL as one module, with the licence of each package in it."""
    (folder := BUILD / "deck.gl").mkdir(parents=True, exist_ok=True)
    target = ASSETS / "web" / "vendor" / "deck.gl"
    packages = [f"@deck.gl/{name}@{DECK_VERSION}" for name in DECK_CLASSES]
    subprocess.run(["npm", "install", "--prefix", folder, *packages, f"esbuild@{ESBUILD_VERSION}"], check=True)
    exports = "".join(f'export {{ {classes} }} from "@deck.gl/{name}";' for name, classes in DECK_CLASSES.items())
    options = ["--bundle", "--minify", "--format=esm", "--conditions=visgl:webgl-only", "--metafile=meta.json"]
    subprocess.run(
        ["npx", "esbuild", *options, f"--outfile={target / 'deck.js'}"], input=exports.encode(), cwd=folder, check=True
    )
    [output] = json.loads((folder / "meta.json").read_text())["outputs"].values()
    used = {found[0] for path in output["inputs"] if (found := re.match(r".*node_modules/(@[^/]+/)?[^/]+", path))}
    (target / "LICENSE").write_text("\n\n".join(_licence(folder / package) for package in sorted(used)))


if __name__ == "__main__":
    write_overview()
    write_lines()
    vendor()
    bundle_deck()
