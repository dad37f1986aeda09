"""Downloads as jobs. A large one has a queue of its own, and a process of its own that can be stopped at once."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from worldmove_core.analysis.regions import zones_file
from worldmove_core.environment import IMPORT_ROOT, cache_dir
from worldmove_core.errors import InputError
from worldmove_core.exports.formats import export, file_name
from worldmove_core.files.user_file import File
from worldmove_core.portal import uploads
from worldmove_core.progress import Progress
from worldmove_core.run import cache
from worldmove_core.storage import evict, staged

MAX_GIGABYTES = 2  # of finished files, which are kept for a repeated click
LARGE_PERSON_DAYS = 100_000
LARGE_CELLS = 5000
_ALWAYS_SMALL = ("zip", "people.csv", "people.parquet", "cells.csv", "cells.parquet")
_UNSENT_SECONDS = 60  # a file this new may not have been opened for sending yet


def zones_of(token: str) -> File | None:
    """A resolution of H3, or an upload."""
    return uploads.file_of(token, "zones") if token and zones_file(token) else token or None


@dataclass(frozen=True)
class Download:
    """A cached run in a format, by any zones."""

    key: str
    name: str
    zones: str = ""

    def is_large(self) -> bool:
        """Whether it would keep a worker for more than a second or two."""
        run = cache.require(self.key)
        file_name(run, self.name)  # refuses an unknown format before it takes a place in a queue
        is_big = run.info["people"] * run.info["days"] > LARGE_PERSON_DAYS or run.info["cells"] > LARGE_CELLS
        return self.name not in _ALWAYS_SMALL and (is_big or self.name in ("gpkg", "geopackage", "presence.gpkg"))

    def write(self, folder: Path) -> None:
        """Make the file."""
        run = cache.require(self.key)
        export(run, self.name, folder / file_name(run, self.name, self.zones), zones_of(self.zones))

    def _write_apart(self, folder: Path, progress: Progress) -> None:
        command = [sys.executable, "-m", __name__, json.dumps([*astuple(self), str(folder.absolute())])]
        options = {
            "cwd": IMPORT_ROOT,
            "env": os.environ | {"WORLDMOVE_CACHE": str(cache_dir().absolute())},
        }
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:  # type: ignore[call-overload]
            try:
                while process.poll() is None:
                    progress("Writing the file", 0)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.1)
            finally:
                process.kill()
            if process.returncode:
                number, message = json.loads(process.stdout.read() or '[0, "The export died"]')
                raise InputError(message) if number is None else OSError(number, message)

    def execute(self, progress: Progress) -> Path:
        """The finished file."""
        (root := cache_dir() / "exports").mkdir(parents=True, exist_ok=True)
        evict(root, MAX_GIGABYTES * 1e9, _UNSENT_SECONDS)
        with staged(folder := root / secrets.token_hex(16)) as staging:
            self._write_apart(staging, progress) if self.is_large() else self.write(staging)
        return next(folder.iterdir())

    def lasts(self, result: Path) -> bool:
        """Whether the file is still there."""
        with suppress(FileNotFoundError):
            os.utime(result.parent)
        return result.is_file()


if __name__ == "__main__":
    *order, out = json.loads(sys.argv[1])
    try:
        Download(*order).write(Path(out))
    except (InputError, OSError) as failure:
        print(json.dumps([(failure.errno or 0) if isinstance(failure, OSError) else None, str(failure)[:2000]]))
        sys.exit(1)
