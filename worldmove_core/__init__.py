"""WorldMove: a synthetic week of movement for any city on Earth.

>>> import worldmove_core as wm
>>> run = wm.generate("Nairobi", people=10_000)
>>> run.stays.head()
"""

from importlib import import_module
from typing import TYPE_CHECKING

from worldmove_core.errors import InputError

if TYPE_CHECKING:
    from worldmove_core.places.search import search
    from worldmove_core.progress import bars
    from worldmove_core.run.api import generate, make_profile
    from worldmove_core.run.folder import Run

__version__ = "0.1.0"
__all__ = ["InputError", "Run", "bars", "generate", "make_profile", "search"]

# Loaded on first use, so that listing cities does not wait for pandas.
_HOMES = {
    "search": "places.search",
    "bars": "progress",
    "generate": "run.api",
    "make_profile": "run.api",
    "Run": "run.folder",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
