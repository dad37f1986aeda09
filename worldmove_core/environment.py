"""Where the bundled files and the cache are, and whether the network may be used."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent
# A wheel carries these inside the package; a checkout keeps them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent
ASSETS = _ROOT / "assets"
PAGES = _ROOT / "pages"
STREAMLIT_CONFIG = _ROOT / ".streamlit" / "config.toml"


def cache_dir() -> Path:
    """The cache's folder: `WORLDMOVE_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("WORLDMOVE_CACHE") or user_cache_path("worldmove")).expanduser()


def is_offline() -> bool:
    """Whether `WORLDMOVE_OFFLINE` forbids every request off this computer."""
    return os.environ.get("WORLDMOVE_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")
