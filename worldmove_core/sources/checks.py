"""Try each connector against its live service, on Luxembourg City, and past the cache."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from worldmove_core.environment import overridden
from worldmove_core.errors import InputError
from worldmove_core.places.boundary import Boundary
from worldmove_core.places.grid import cover
from worldmove_core.places.search import choose
from worldmove_core.progress import silent
from worldmove_core.sources import ghs, overpass, wof, worldpop
from worldmove_core.sources.raster import service_counts

BOX = (6.12, 49.60, 6.14, 49.62)


def check_all() -> Iterator[tuple[str, bool, str]]:
    """Each service's name, whether its answer makes sense, and that answer or the error."""
    area = Boundary.of_box(*BOX)

    def people(files: list[Path]) -> tuple[bool, str]:
        total = service_counts(files, cover(area.shape_km, area.projection)).sum()
        return 2000 < total < 100_000, f"{total:,.0f} people in the box"

    def pois() -> tuple[bool, str]:
        count = len(overpass.read(overpass.answers(area.shape, silent).files))
        return count > 100, f"{count:,} points of interest"

    def polygon() -> tuple[bool, str]:
        boundary = wof.boundary_of(choose("Luxembourg, LU")[0], silent)
        return boundary.status == "measured", boundary.source

    trials: dict[str, Callable[[], tuple[bool, str]]] = {
        "WorldPop 1 km": lambda: people([worldpop.raster_of("LUX", False, silent)]),
        "WorldPop 100 m": lambda: people([worldpop.raster_of("LUX", True, silent)]),
        "GHS-POP": lambda: people(ghs.rasters(area.shape, silent).files),
        "Overpass": pois,
        "Who's On First": polygon,
    }
    with tempfile.TemporaryDirectory() as scratch, overridden(WORLDMOVE_CACHE=scratch):
        for name, trial in trials.items():
            try:
                yield name, *trial()
            except InputError as error:
                yield name, False, str(error)
