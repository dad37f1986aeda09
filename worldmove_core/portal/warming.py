"""Load, while nobody is waiting, what the first visitor would otherwise wait for."""

import gc
from importlib import import_module

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load
from worldmove_core.places import land
from worldmove_core.places.search import search
from worldmove_core.portal import listing
from worldmove_core.portal.routes import basemap, layers
from worldmove_core.storage import checksum


def warm_up() -> None:
    """In the order in which a visit needs them."""
    layers.cities_json()
    listing.cities()
    for x in range(2):
        for y in range(2):
            basemap.tile(1, x, y)
    search("warm")
    land.polygons((0, 0, 1, 1))
    basemap.labels((0, 0, 1, 1), basemap.DETAIL_ZOOM)
    basemap.tile(8, 0, 0)
    load(BUNDLED_MODEL, checksum(BUNDLED_MODEL))
    for module in (
        "portal.views.settings",
        "portal.widgets.header",
        "portal.views.analyses",
        "portal.views.validation",
        "portal.views.what_if",
        "exports.formats",
    ):
        import_module(f"worldmove_core.{module}")
    gc.freeze()  # what is loaded by now stays, so later collections need not walk it
