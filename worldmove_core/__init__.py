"""WorldMove: a synthetic week of movement for any city on Earth.

>>> import worldmove_core as wm
>>> run = wm.generate("Nairobi", people=10_000)
>>> run.stays.head()
"""

from importlib import import_module
from typing import Any

from worldmove_core.errors import InputError

__version__ = "0.1.0"

# Loaded on first use, so that listing cities does not wait for pandas.
_HOMES = {
    "search": "places.search",
    "bars": "progress",
    "generate": "run.api",
    "make_profile": "run.api",
    "Run": "run.folder",
    "Settings": "run.settings",
    "batch": "run.batch",
    "open_published": "run.published",
    "export": "exports.formats",
    "validate": "analysis.validation",
    "finetune": "analysis.finetuning",
    "exposure": "analysis.exposure",
    "epidemic": "analysis.epidemic",
    "Disease": "analysis.epidemic",
    "emissions": "analysis.emissions",
    "Traffic": "analysis.emissions",
    "prediction": "analysis.prediction",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
