"""The bundled world map of settlement classes (JRC GHS-WUP-DEGURBA, 2025), which `Patch.read` reads."""

from enum import IntEnum

from worldmove_core.environment import ASSETS

PATH = ASSETS / "world" / "settlement.tif"


class Settlement(IntEnum):
    """Degree of urbanisation, from none to an urban centre."""

    WATER = 0
    EMPTY = 1
    RURAL = 2
    VILLAGE = 3
    SUBURB = 4
    TOWN = 5
    DENSE_TOWN = 6
    CENTRE = 7
