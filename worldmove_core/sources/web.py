"""Every request to an outside service goes through here: identity, timeouts, retries, pacing and the cache."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from worldmove_core import __version__
from worldmove_core.environment import cache_dir, is_offline
from worldmove_core.errors import ServiceError
from worldmove_core.progress import Progress, silent
from worldmove_core.storage import cache_limit, checksum, evict, staged

USER_AGENT = f"WorldMove/{__version__} (synthetic mobility generator)"
ATTEMPTS = 3
CONNECT_SECONDS = 10
MAX_WAIT_SECONDS = 60  # a server that asks for a longer pause is given up on
_LONGEST_PAUSE_SECONDS = 3600
MAX_BYTES = 4e9
_BUSY = (429, 500, 502, 503, 504)

# Turns a reply's body into the file to keep, and raises ValueError if the body is not whole and sound.
type Digest = Callable[[Path], Path]


@dataclass(frozen=True)
class Service:
    """A service, and the manners that it asks for."""

    name: str
    variable: str  # the environment variable that moves it
    default: str
    stall_seconds: float = 30
    backoff_seconds: float = 1  # after it says that it is busy, unless it asks for longer
    gap_seconds: float = 0  # between requests
    keep_days: float = 3650

    @property
    def url(self) -> str:
        """Its address."""
        return (os.environ.get(self.variable) or self.default).rstrip("/")


class Answers(NamedTuple):
    """A service's files for an area; the shape in degrees of any `gaps` that they leave, and a sentence about those."""

    files: list[Path]
    gaps: Any = None
    note: str = ""


class _RetryError(Exception):
    def __init__(self, cause: str, wait: float = 1, status: int | None = None) -> None:
        super().__init__(cause)
        self.wait = wait
        self.status = status


def _pause(seconds: float, stage: str, progress: Progress) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        progress(stage, 1 - left / seconds)
        time.sleep(min(left, 0.2))


def _resumption(body: Path) -> dict[str, str]:
    """Headers that ask for the rest of a cut download, if the file is still the one that it began as."""
    version = body.with_name("version")
    if not (body.exists() and version.exists() and body.stat().st_size):
        return {}
    return {"Range": f"bytes={body.stat().st_size}-", "If-Range": version.read_text(), "Accept-Encoding": "identity"}


def _check(service: Service, reply: Any, body: Path) -> None:
    if reply.status_code in _BUSY:
        asked = reply.headers.get("Retry-After", "")
        wait = max(int(asked) if asked.isdecimal() else 0, service.backoff_seconds)
        raise _RetryError(f"is busy (HTTP {reply.status_code})", wait, reply.status_code)
    if reply.status_code in (206, 416) and body.exists():
        if not reply.headers.get("Content-Range", "").startswith(f"bytes {body.stat().st_size}-"):
            body.unlink()
            raise _RetryError("sent the wrong part of a file")
    elif reply.status_code != 200:
        raise ServiceError(f"{service.name} answered HTTP {reply.status_code}", reply.status_code)


def _download(
    service: Service, url: str, form: dict[str, str] | None, body: Path, stage: Callable[[float], None]
) -> None:
    """Write a reply to `body`, or its rest after what is there. A server may ignore the range and send it all."""
    import requests
    from urllib3.exceptions import MaxRetryError

    timeout = CONNECT_SECONDS, float(os.environ.get("WORLDMOVE_TIMEOUT") or service.stall_seconds)
    method = "POST" if form else "GET"
    headers = {"User-Agent": USER_AGENT, **_resumption(body)}
    try:
        with requests.request(method, url, data=form, headers=headers, timeout=timeout, stream=True) as reply:
            _check(service, reply, body)
            tag = reply.headers.get("ETag", "W/")
            version = reply.headers.get("Last-Modified") if tag.startswith("W/") else tag
            with body.open("ab" if reply.status_code == 206 else "wb") as file:
                body.with_name("version").unlink(missing_ok=True)
                if version and not form and "Content-Encoding" not in reply.headers:
                    body.with_name("version").write_text(version)
                size = file.tell() + int(reply.headers.get("Content-Length") or 0)
                for chunk in reply.iter_content(1 << 16):
                    file.write(chunk)
                    if max(size, file.tell()) > MAX_BYTES:
                        raise ServiceError(f"{service.name} sent more than the limit of {MAX_BYTES / 1e9:.0f} GB")
                    stage(min(file.tell() / size, 1) if size else 0)
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise ServiceError(f"{service.variable} is not a sound address") from error
        is_unreached = error.args and isinstance(error.args[0], MaxRetryError)
        raise _RetryError("could not be reached" if is_unreached else "stalled, or its reply was cut short") from error


def _kept(folder: Path) -> Path | None:
    """An entry's file, which is named by its checksum."""
    with suppress(FileNotFoundError):
        os.utime(folder)
        return next((file for file in folder.iterdir() if file.stem == checksum(file)), None)
    return None


def _acquire(lock: FileLock, stage: str, progress: Progress) -> None:
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=0.3)
            return
        progress(stage, 0)


def fetch(
    service: Service, path: str, digest: Digest, progress: Progress = silent, form: dict[str, str] | None = None
) -> Path:
    """The digested reply to a request, from the cache if it is there. A `form` makes it a POST."""
    url = service.url + path
    root = cache_dir() / "downloads"
    folder = root / hashlib.sha256(repr((url, form)).encode()).hexdigest()[:32]

    def fresh() -> Path | None:
        file = _kept(folder)
        return (
            file if file and (is_offline() or time.time() - file.stat().st_mtime < service.keep_days * 86_400) else None
        )

    if file := fresh():
        return file
    if is_offline():
        raise ServiceError(f"{service.name} cannot be used offline")
    root.mkdir(parents=True, exist_ok=True)
    # One request at a time to each service, from all threads and processes that share the cache.
    lock = FileLock(root / f".{service.variable}.lock")
    _acquire(lock, f"Waiting for {service.name}", progress)
    try:
        if not (file := fresh()):
            shutil.rmtree(folder, ignore_errors=True)
            _store(service, url, form, digest, folder, progress)
            file = _kept(folder)
    finally:
        lock.release()
    assert file is not None
    evict(root, cache_limit())
    return file


def _keep(body: Path, digest: Digest, folder: Path) -> None:
    with staged(folder) as staging:
        try:
            made = digest(body.replace(staging / "body"))
        except ServiceError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise _RetryError("sent a damaged reply") from error
        made.rename(staging / f"{checksum(made)}{made.suffix}")
        (staging / "body").unlink(missing_ok=True)
    shutil.rmtree(body.parent)


def _store(
    service: Service, url: str, form: dict[str, str] | None, digest: Digest, folder: Path, progress: Progress
) -> None:
    (unfinished := folder.with_name(f".{folder.name}")).mkdir(exist_ok=True)
    # This file's time is when the service may next be asked, by any process.
    turn = folder.with_name(f".{service.variable}.turn")
    for attempt in range(1, ATTEMPTS + 1):
        if (wait := turn.stat().st_mtime - time.time() if turn.exists() else 0) > MAX_WAIT_SECONDS:
            raise ServiceError(f"{service.name} has asked for a pause of another {wait:.0f} s", 429)
        _pause(wait, f"Waiting for {service.name}", progress)
        try:
            wait = service.gap_seconds
            _download(service, url, form, unfinished / "body", partial(progress, f"Fetching from {service.name}"))
            return _keep(unfinished / "body", digest, folder)
        except _RetryError as error:
            if (wait := min(error.wait, _LONGEST_PAUSE_SECONDS)) > MAX_WAIT_SECONDS or attempt == ATTEMPTS:
                raise ServiceError(f"{service.name} {error}", error.status) from error
        finally:
            turn.touch()
            os.utime(turn, (time.time() + wait,) * 2)
    return None
