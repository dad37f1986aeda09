"""Where the bundled files and the cache are, and whether the network may be used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent
IMPORT_ROOT = _PACKAGE.parent  # where a child process finds this very package, installed or not
# A wheel carries these inside the package; a checkout keeps them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent
ASSETS = _ROOT / "assets"
BUNDLED_MODEL = ASSETS / "models" / "worldmove.safetensors"
PAGES = _ROOT / "pages"
STREAMLIT_CONFIG = _ROOT / ".streamlit" / "config.toml"
_OVERRIDES: ContextVar[dict[str, str]] = ContextVar("overrides")


def setting(name: str) -> str:
    """A variable of the environment, or what overrides it; empty if there is none."""
    return _OVERRIDES.get({}).get(name, os.environ.get(name, ""))


@contextmanager
def overridden(**variables: str) -> Iterator[None]:
    """Other values of `setting` for this thread alone, since a server or a worker is shared."""
    token = _OVERRIDES.set(_OVERRIDES.get({}) | variables)
    try:
        yield
    finally:
        _OVERRIDES.reset(token)


def cache_dir() -> Path:
    """The cache's folder: `WORLDMOVE_CACHE`, or the user's cache folder."""
    return Path(setting("WORLDMOVE_CACHE") or user_cache_path("worldmove")).expanduser()


def is_offline() -> bool:
    """Whether `WORLDMOVE_OFFLINE` forbids every request off this computer."""
    return setting("WORLDMOVE_OFFLINE").strip().lower() not in ("", "0", "false", "no")
