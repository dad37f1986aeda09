"""Write folders and files whole or not at all, and keep the cache's folders within a size."""

import errno
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from worldmove_core.errors import InputError

IN_USE_SECONDS = 600  # an entry used this recently may still be being read, so it is never evicted
_ABANDONED_SECONDS = 86_400
SCRATCH = ".worldmove-"  # begins the name of a folder of unfinished work
_FULL_BYTES = 1_000_000  # free, on a disk that is taken to be full
_LEAST_BYTES = 50_000  # an entry counts for at least this, so that tiny ones cannot pile up without end


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    stat = path.stat()
    # Hashing a country's extract takes seconds, so a large file is hashed again only once it has changed.
    digest = _digest if stat.st_size > 50e6 else _digest.__wrapped__
    return digest(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=64)
def _digest(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sweep(folder: Path) -> None:
    """Delete the unfinished work of killed processes, whose locks died with them."""
    for lock in folder.glob(f"{SCRATCH}*/held"):
        with suppress(OSError):  # as when its process still holds it
            FileLock(lock.with_name("lock"), timeout=0).acquire().lock.release()
            shutil.rmtree(lock.parent)


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    # On the same file system, and above any missing parents, this leaves no trace after a failure.
    _sweep(beside := next(path for path in (target, *target.absolute().parents) if path.is_dir()))
    with tempfile.TemporaryDirectory(dir=beside, prefix=SCRATCH) as scratch, FileLock(Path(scratch, "lock")):
        Path(scratch, "held").touch()
        (work := Path(scratch, "work")).mkdir()
        try:
            yield work
        except Exception as error:
            # Libraries report a full disk in many ways, most of which do not say so.
            if shutil.disk_usage(scratch).free < _FULL_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise
        finally:
            Path(scratch, "held").unlink()


@contextmanager
def staged(folder: Path, last: str = "") -> Iterator[Path]:
    """An empty folder to write in, whose files become `folder`'s only if the block succeeds; `last` moves last."""
    with _scratch(folder) as staging:
        yield staging
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not folder.exists():
            with suppress(OSError):  # another process made it meanwhile
                staging.rename(folder)
                return
        # The folder may be a mount or someone's working directory, so it stays.
        for path in sorted(staging.iterdir(), key=lambda path: path.name == last):
            path.replace(folder / path.name)


def check_new(file: Path) -> None:
    """Refuse to write over a file."""
    if file.exists():
        raise InputError(f"{file} exists. Name a new file, so that nothing is lost.")


def check_empty(folder: Path) -> None:
    """Refuse to write into anything but a new or empty folder."""
    if folder.exists() and (folder.is_file() or any(not path.name.startswith(SCRATCH) for path in folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder, so that nothing is lost.")


@contextmanager
def staged_file(file: Path) -> Iterator[Path]:
    """A path to write to, which becomes the new `file` only if the block succeeds."""
    check_new(file)
    with _scratch(file) as scratch:
        yield scratch / file.name
        file.parent.mkdir(parents=True, exist_ok=True)
        (scratch / file.name).replace(file)


def cache_limit() -> float:
    """Bytes that runs may take in the cache, and that downloads may take again: `WORLDMOVE_CACHE_GB`, or 5 GB."""
    try:
        return float(os.environ.get("WORLDMOVE_CACHE_GB") or 5) * 1e9
    except ValueError:
        raise InputError("WORLDMOVE_CACHE_GB must be a number of gigabytes.") from None


def evict(root: Path, room: float, grace: float = IN_USE_SECONDS) -> None:
    """Delete the least recently used folders of `root` above `room` bytes, and what killed processes left there."""
    entries = []
    now = time.time()
    for entry in os.scandir(root):
        with suppress(FileNotFoundError):  # another process is evicting too
            age = now - entry.stat().st_mtime
            if not entry.name.startswith("."):
                entries.append((age, entry.path, sum(file.stat().st_size for file in os.scandir(entry))))
            elif age > _ABANDONED_SECONDS and entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
    for age, path, size in sorted(entries):
        room -= max(size, _LEAST_BYTES)
        if room < 0 and age > grace:
            shutil.rmtree(path, ignore_errors=True)
