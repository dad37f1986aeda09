"""The JRC's GHS-POP population tiles: 1 km pixels in World Mollweide, 1,000 km a tile."""

import zipfile
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Transformer

from worldmove_core.errors import ServiceError
from worldmove_core.places import gazetteer
from worldmove_core.places.projection import wrap
from worldmove_core.progress import Progress
from worldmove_core.sources import web
from worldmove_core.sources.raster import whole_geotiff

SERVICE = web.Service("GHS-POP", "WORLDMOVE_GHS_URL", "https://jeodpp.jrc.ec.europa.eu")
YEAR = 2025
_PRODUCT = f"GHS_POP_E{YEAR}_GLOBE_R2023A_54009_1000"


def tiles_of(lonlat: NDArray) -> set[tuple[int, int]]:
    """The (row, column) tiles, from 1, of points in degrees, (n, 2)."""
    x, y = Transformer.from_crs("EPSG:4326", "ESRI:54009", always_xy=True).transform(wrap(lonlat[:, 0]), lonlat[:, 1])
    return {
        (int(row) + 1, int(column) + 1) for row, column in zip((9e6 - y) // 1e6, (x + 18_041_000) // 1e6, strict=True)
    }


def _unpacked(body: Path) -> Path:
    try:
        with zipfile.ZipFile(body) as archive:
            (member,) = (member for member in archive.infolist() if member.filename.endswith(".tif"))
            if member.file_size > web.MAX_BYTES:
                raise ValueError("the tile is too large")
            member.filename = "tile"
            return whole_geotiff(Path(archive.extract(member, body.parent)))
    except zipfile.BadZipFile as error:
        raise ValueError("not a whole zip") from error


def rasters(shape: shapely.Geometry, progress: Progress) -> web.Answers:
    """The tiles that cover an area."""
    places = gazetteer.within(shape.bounds)[["lon", "lat"]].to_numpy()
    settled = tiles_of(np.vstack([places, shapely.get_coordinates(shape.centroid)]))
    files = []
    for row, column in sorted(tiles_of(shapely.get_coordinates(shapely.segmentize(shape, 0.01)))):
        path = f"/ftp/jrc-opendata/GHSL/GHS_POP_GLOBE_R2023A/{_PRODUCT}/V1-0/tiles/{_PRODUCT}_V1_0_R{row}_C{column}.zip"
        try:
            files.append(web.fetch(SERVICE, path, _unpacked, progress))
        except ServiceError as error:
            if error.status != 404 or (row, column) in settled:  # a tile that is all sea has no file
                raise
    return web.Answers(files)
