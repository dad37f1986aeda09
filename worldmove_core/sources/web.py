"""Every request to an outside service goes through here: identity, timeouts, retries, pacing and the cache."""

import hashlib
import os
import shutil
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from worldmove_core import __version__
from worldmove_core.environment import cache_dir, is_offline
from worldmove_core.errors import ServiceError
from worldmove_core.progress import Progress, silent
from worldmove_core.storage import cache_limit, checksum, evict, staged

USER_AGENT = f"WorldMove/{__version__} (synthetic mobility generator)"
ATTEMPTS = 3
CONNECT_SECONDS = 2.0  # so that a run with no network goes ahead within three
MAX_WAIT_SECONDS = 60  # a server that asks for a longer pause is given up on
MAX_BYTES = 4e9
_BUSY = (429, 500, 502, 503, 504)

# Turns a reply's body into the file to keep, and raises ValueError if the body is not whole and sound.
Digest = Callable[[Path], Path]


@dataclass(frozen=True)
class Service:
    """A service, and the manners that it asks for."""

    name: str
    variable: str  # the environment variable that moves it
    default: str
    stall_seconds: float = 30
    backoff_seconds: float = 1  # after it says that it is busy, unless it names a time
    gap_seconds: float = 0  # between requests
    keep_days: float = 3650

    @property
    def url(self) -> str:
        """Its address."""
        return (os.environ.get(self.variable) or self.default).rstrip("/")


class _RetryError(Exception):
    def __init__(self, cause: str, wait: float = 1, status: int | None = None) -> None:
        super().__init__(cause)
        self.wait, self.status = wait, status


def _pause(seconds: float, stage: str, progress: Progress) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        progress(stage, 1 - left / seconds)
        time.sleep(min(left, 0.2))


def _name_server_answers(url: str) -> bool:
    """A name lookup has no timeout of its own. One that fails is left to the request, which may have a proxy."""

    def look_up() -> None:
        with suppress(OSError, UnicodeError):
            socket.getaddrinfo(urlsplit(url).hostname, None)

    lookup = threading.Thread(target=look_up, daemon=True)
    lookup.start()
    lookup.join(CONNECT_SECONDS)
    return not lookup.is_alive()


def _download(
    service: Service, url: str, form: dict[str, str] | None, body: Path, stage: Callable[[float], None]
) -> None:
    import requests
    from urllib3.exceptions import MaxRetryError

    if not _name_server_answers(url):
        raise ServiceError(f"{service.name} could not be reached")
    timeout = CONNECT_SECONDS, float(os.environ.get("WORLDMOVE_TIMEOUT") or service.stall_seconds)
    method, headers = "POST" if form else "GET", {"User-Agent": USER_AGENT}
    try:
        with requests.request(method, url, data=form, headers=headers, timeout=timeout, stream=True) as reply:
            if reply.status_code in _BUSY:
                asked = reply.headers.get("Retry-After", "")
                wait = int(asked) if asked.isdecimal() else service.backoff_seconds
                raise _RetryError(f"is busy (HTTP {reply.status_code})", wait, reply.status_code)
            if reply.status_code != 200:
                raise ServiceError(f"{service.name} answered HTTP {reply.status_code}", reply.status_code)
            size = int(reply.headers.get("Content-Length") or 0)
            with body.open("wb") as file:
                for chunk in reply.iter_content(1 << 16):
                    file.write(chunk)
                    if max(size, file.tell()) > MAX_BYTES:
                        raise ServiceError(f"{service.name} sent more than the limit of {MAX_BYTES / 1e9:.0f} GB")
                    stage(min(file.tell() / size, 1) if size else 0)
    except requests.RequestException as error:
        # Only a connection that was once made is worth another try.
        if isinstance(error, ValueError) or (error.args and isinstance(error.args[0], MaxRetryError)):
            raise ServiceError(f"{service.name} could not be reached") from error
        raise _RetryError("stalled, or its reply was cut short") from error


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
    url, root = service.url + path, cache_dir() / "downloads"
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


_last_request: dict[str, float] = {}


def _store(
    service: Service, url: str, form: dict[str, str] | None, digest: Digest, folder: Path, progress: Progress
) -> None:
    wait = _last_request.get(url, -1e9) + service.gap_seconds - time.monotonic()
    for attempt in range(1, ATTEMPTS + 1):
        _pause(wait, f"Waiting for {service.name}", progress)
        try:
            with staged(folder) as staging:
                _download(
                    service, url, form, staging / "body", lambda done: progress(f"Fetching from {service.name}", done)
                )
                try:
                    made = digest(staging / "body")
                except ServiceError:
                    raise
                except (ValueError, KeyError, TypeError) as error:
                    raise _RetryError("sent a damaged reply") from error
                made.rename(staging / f"{checksum(made)}{made.suffix}")
                (staging / "body").unlink(missing_ok=True)
            return
        except _RetryError as error:
            if attempt == ATTEMPTS or error.wait > MAX_WAIT_SECONDS:
                raise ServiceError(f"{service.name} {error}", error.status) from error
            wait = error.wait
        finally:
            _last_request[url] = time.monotonic()
