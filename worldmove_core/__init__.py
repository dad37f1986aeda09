"""WorldMove: a synthetic week of movement for any city on Earth.

>>> import worldmove_core as wm
>>> run = wm.generate("Nairobi", people=10_000)
>>> run.stays.head()
"""

# Before rasterio, whose GDAL loads the system's expat, which may be too old for this Python's XML parser.
import pyexpat  # noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING

from worldmove_core.errors import InputError

__version__ = "0.1.0"

if TYPE_CHECKING:
    from worldmove_core.analysis.comparison import compare
    from worldmove_core.analysis.emissions import Traffic, emissions
    from worldmove_core.analysis.epidemic import epidemic
    from worldmove_core.analysis.exposure import exposure
    from worldmove_core.analysis.finetuning import finetune
    from worldmove_core.analysis.prediction import prediction
    from worldmove_core.analysis.seir import Disease
    from worldmove_core.analysis.validation import validate
    from worldmove_core.exports.arrays import to_array
    from worldmove_core.exports.formats import export
    from worldmove_core.places.search import search
    from worldmove_core.progress import bars
    from worldmove_core.run.api import generate, make_profile
    from worldmove_core.run.batch import batch
    from worldmove_core.run.folder import Run
    from worldmove_core.run.published import open_published
    from worldmove_core.run.scenarios.making import scenario
    from worldmove_core.run.settings import Settings
else:
    # Loaded on first use, so that listing cities does not wait for pandas.
    _MODULES = {
        "analysis.comparison": ("compare",),
        "analysis.emissions": ("Traffic", "emissions"),
        "analysis.epidemic": ("epidemic",),
        "analysis.exposure": ("exposure",),
        "analysis.finetuning": ("finetune",),
        "analysis.prediction": ("prediction",),
        "analysis.seir": ("Disease",),
        "analysis.validation": ("validate",),
        "exports.arrays": ("to_array",),
        "exports.formats": ("export",),
        "places.search": ("search",),
        "progress": ("bars",),
        "run.api": ("generate", "make_profile"),
        "run.batch": ("batch",),
        "run.folder": ("Run",),
        "run.published": ("open_published",),
        "run.scenarios.making": ("scenario",),
        "run.settings": ("Settings",),
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Disease",
    "InputError",
    "Run",
    "Settings",
    "Traffic",
    "bars",
    "batch",
    "compare",
    "emissions",
    "epidemic",
    "export",
    "exposure",
    "finetune",
    "generate",
    "make_profile",
    "open_published",
    "prediction",
    "scenario",
    "search",
    "to_array",
    "validate",
]


def __dir__() -> list[str]:
    return __all__
