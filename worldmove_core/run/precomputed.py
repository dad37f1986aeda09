"""A batch's output, served as ready-made runs. `WORLDMOVE_READY` names its location."""

import os
from pathlib import Path

from worldmove_core.errors import InputError
from worldmove_core.run import cache
from worldmove_core.run.batch import sound_manifest
from worldmove_core.run.folder import MANIFEST, Run, write_manifest


def fetch(city_id: int) -> Run | None:
    """A city's ready-made run, copied into the cache, if there is a whole one."""
    if not (location := os.environ.get("WORLDMOVE_READY")):
        return None
    from fsspec.core import url_to_fs

    store, root = url_to_fs(location)

    if (manifest := sound_manifest(location, city_id)) is None:
        return None

    def copy(folder: Path) -> None:
        (folder / MANIFEST).write_bytes(manifest)
        for name in (run := Run(folder)).files:
            store.get_file(f"{root}/{city_id}/{name}", str(folder / name))
            run.path_of(name)
        (folder / MANIFEST).unlink()
        write_manifest(folder, run.info)  # which seals one of 0.1.0

    try:
        return cache.fetch(cache.key_of(manifest.hex()), copy)
    except OSError, InputError:
        return None
