"""Profiles and runs, kept under a hash of everything that they were made from."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from worldmove_core.environment import ASSETS, cache_dir
from worldmove_core.errors import InputError
from worldmove_core.run.folder import Run, is_sealed
from worldmove_core.storage import cache_limit, evict, staged

_PACKAGES = ("files", "places", "sources", "profile", "model", "run")


@cache
def _release() -> str:
    """A hash of the code and bundled data behind a result, so that an upgrade is never served an old one."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    code = [path for part in _PACKAGES for path in (package / part).rglob("*.py")]
    for path in sorted(
        [*code, package / "perceptron.py", *ASSETS.rglob("*.csv"), *(ASSETS / "models").glob("*.safetensors")]
    ):
        digest.update(path.read_bytes())
    digest.update(str([path.stat().st_size for path in sorted((ASSETS / "world").iterdir())]).encode())
    return digest.hexdigest()


def key_of(*ingredients: object) -> str:
    """The name of the entry made from some JSON values."""
    return hashlib.sha256(json.dumps([_release(), *ingredients]).encode()).hexdigest()[:32]


def _root() -> Path:
    return cache_dir() / "runs"


def _lock(key: str) -> FileLock:
    """Entries share a few thousand lock files, which are never deleted."""
    _root().mkdir(parents=True, exist_ok=True)
    return FileLock(_root() / f".{key[:3]}.lock")


def touch(key: str) -> bool:
    """Mark an entry as just used, and say whether it is there."""
    with suppress(FileNotFoundError):
        if re.fullmatch("[0-9a-f]{32}", key):
            os.utime(_root() / key)
            return True
    return False


def find(key: str) -> Run | None:
    """An entry, if it is there and whole."""
    if not touch(key):
        return None
    try:
        run = Run(_root() / key)
        for name in run.files:
            run.path_of(name)
    except InputError, FileNotFoundError:
        return None
    return run if is_sealed(run.info) else None


def require(key: str) -> Run:
    """An entry that a visitor was given."""
    if (run := find(key)) is None:
        raise InputError("This run is no longer on the server. Open its page again to remake it.")
    return run


def fetch(key: str, write: Callable[[Path], None]) -> Run:
    """An entry, which `write` first makes in an empty folder if need be. Only one process makes it; others wait."""
    with _lock(key):
        if run := find(key):
            return run
        shutil.rmtree(_root() / key, ignore_errors=True)
        with staged(_root() / key) as staging:
            write(staging)
    evict(_root(), cache_limit())
    return Run(_root() / key)
