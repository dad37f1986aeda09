"""A batch's output, served as ready-made runs. `WORLDMOVE_READY` names its location."""

import os
from pathlib import Path

from worldmove_core.errors import InputError
from worldmove_core.run import cache
from worldmove_core.run.folder import MANIFEST, Run


def fetch(city_id: int) -> Run | None:
    """A city's ready-made run, copied into the cache, if there is a whole one."""
    if not (location := os.environ.get("WORLDMOVE_READY")):
        return None
    from fsspec.core import url_to_fs

    store, root = url_to_fs(location)

    def copy(folder: Path) -> None:
        store.get_file(f"{root}/{city_id}/{MANIFEST}", str(folder / MANIFEST))
        for name in (run := Run(folder)).files:
            store.get_file(f"{root}/{city_id}/{name}", str(folder / name))
            run.path_of(name)

    try:
        return cache.fetch(cache.key_of(store.cat_file(f"{root}/{city_id}/{MANIFEST}").hex()), copy)
    except (OSError, InputError):
        return None
