"""Build assets/world/settlement.tif: the JRC settlement classes, moved from triangles to 30 arc-second pixels.

python scripts/build_settlement.py
"""

import numba
import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window
from settlementcheck import SettlementCheck, _fastloc

from worldmove_core.places.patch import PIXELS_PER_DEGREE
from worldmove_core.places.settlement import PATH, Settlement

JRC_CODES = {
    11: Settlement.EMPTY,
    12: Settlement.RURAL,
    13: Settlement.VILLAGE,
    21: Settlement.SUBURB,
    22: Settlement.TOWN,
    23: Settlement.DENSE_TOWN,
    30: Settlement.CENTRE,
}
BLOCK = 512
# A triangle's four children, as rows into (corner 0, 1, 2, midpoint 01, 12, 20), in the package's order.
CHILDREN = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]])


@numba.njit(inline="always")
def holds(corners: NDArray, a: int, b: int, c: int, x: float, y: float, z: float) -> bool:
    """Whether a unit vector lies in the spherical triangle made of three rows of `corners`."""
    for i, j in ((a, b), (b, c), (c, a)):
        side = (
            (corners[i, 1] * corners[j, 2] - corners[i, 2] * corners[j, 1]) * x
            + (corners[i, 2] * corners[j, 0] - corners[i, 0] * corners[j, 2]) * y
            + (corners[i, 0] * corners[j, 1] - corners[i, 1] * corners[j, 0]) * z
        )
        if side < -1e-14:
            return False
    return True


@numba.njit(parallel=True)
def classify(lon: NDArray, lat: NDArray, faces: NDArray, ends: NDArray, classes: NDArray, depth: int) -> NDArray:
    """Class of each pixel, (lat, lon), given in radians.

    The package's own look-up would take hours for 933 million pixels. Neighbouring pixels share most of their
    path down the triangle tree, so this one keeps the path and stops at the first triangle of a single class.
    """
    out = np.zeros((len(lat), len(lon)), np.uint8)
    cos_lon = np.cos(lon)
    sin_lon = np.sin(lon)
    for row in numba.prange(len(lat)):
        path = np.zeros((depth + 1, 6, 3))
        index = np.zeros(depth + 1, np.int64)
        level = -1
        run = 0
        ring = np.cos(lat[row])
        z = np.sin(lat[row])
        for col in range(len(lon)):
            x = ring * cos_lon[col]
            y = ring * sin_lon[col]
            while level >= 0 and not holds(path[level], 0, 1, 2, x, y, z):
                level -= 1
            if level < 0:
                level = 0
                index[0] = 0
                while not holds(faces[index[0]], 0, 1, 2, x, y, z):
                    index[0] += 1
                path[0, :3] = faces[index[0]]
            while True:
                span = 1 << (2 * (depth - level))
                first = index[level] * span
                if not (ends[run - 1] <= first < ends[run]):
                    run = np.searchsorted(ends, first, side="right")
                if ends[run] >= first + span:
                    break
                here = path[level]
                for i in range(3):
                    length = 0.0
                    for axis in range(3):
                        here[3 + i, axis] = here[i, axis] + here[(i + 1) % 3, axis]
                        length += here[3 + i, axis] ** 2
                    for axis in range(3):
                        here[3 + i, axis] /= np.sqrt(length)
                k = 0
                while k < 3 and not holds(here, CHILDREN[k, 0], CHILDREN[k, 1], CHILDREN[k, 2], x, y, z):
                    k += 1
                level += 1
                index[level] = 4 * index[level - 1] + k
                for i in range(3):
                    for axis in range(3):
                        path[level, i, axis] = here[CHILDREN[k, i], axis]
            out[row, col] = classes[run]
    return out


def main() -> None:
    source = SettlementCheck()
    recode = np.full(256, Settlement.WATER, np.uint8)
    recode[list(JRC_CODES)] = list(JRC_CODES.values())
    tree = np.array(_fastloc._FACES), np.array(source._ends, np.int64), recode[list(source._codes)], source.level
    lon = (np.arange(360 * PIXELS_PER_DEGREE) + 0.5) / PIXELS_PER_DEGREE - 180
    lat = 90 - (np.arange(180 * PIXELS_PER_DEGREE) + 0.5) / PIXELS_PER_DEGREE
    transform = rasterio.transform.from_origin(-180, 90, 1 / PIXELS_PER_DEGREE, 1 / PIXELS_PER_DEGREE)
    layout = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "compress": "zstd", "zstd_level": 17}
    rng = np.random.default_rng(0)
    with rasterio.open(PATH, "w", "GTiff", len(lon), len(lat), 1, "EPSG:4326", transform, "uint8", **layout) as out:
        for top in range(0, len(lat), BLOCK):
            strip = classify(np.radians(lon), np.radians(lat[top : top + BLOCK]), *tree)
            for row, col in rng.integers(strip.shape, size=(200, 2)):
                if strip[row, col] != recode[source.class_code(lon[col], lat[top + row]) or 0]:
                    raise RuntimeError(f"The package gives another class at {lon[col]}, {lat[top + row]}.")
            out.write(strip, 1, window=Window(0, top, len(lon), len(strip)))


if __name__ == "__main__":
    main()
