"""Background jobs. They belong to the server, not to a page, so they outlive clicks and reloads."""

import secrets
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol

from worldmove_core.errors import CancelledError
from worldmove_core.portal.jobs.rate_limits import BusyError
from worldmove_core.portal.messages import explain
from worldmove_core.progress import Progress

WORKERS = 2  # so that one long job does not hold up everyone
CAPACITY = 12  # jobs, running or waiting
REMEMBERED = 500  # finished jobs
REMEMBERED_SECONDS = 3600
WATCH_SECONDS = 2  # a visitor who asked after a job this recently still wants it
RELOAD_SECONDS = 10  # for which a job goes on once nobody asks, in case its page is loading again
RECHECK_SECONDS = 5  # a result is served for this long before it is checked again


class Work(Hashable, Protocol):
    """Something that takes a while."""

    def execute(self, progress: Progress) -> Any:
        """Do it, and return the result."""

    def lasts(self, result: Any) -> bool:
        """Whether an earlier result may still be served."""


@dataclass
class Job:
    """One request's progress and outcome: its `result`, or an `error` fit to show."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    stage: str = "Waiting for a free worker"
    share: float = 0.0
    result: Any = None
    error: str | None = None
    status: int = 200  # as HTTP would put it
    cancelled: bool = False
    ended_at: float = 0.0
    ended: threading.Event = field(default_factory=threading.Event)
    watchers: dict[str, float] = field(default_factory=dict)  # until when each visitor counts as waiting
    grace: float = RELOAD_SECONDS
    began_at: float = field(default_factory=time.monotonic)

    def is_wanted(self) -> bool:
        """Whether it should go on. Once it is not, it stays cancelled."""
        if not self.ended.is_set() and time.monotonic() > max([self.began_at, *self.watchers.values()]) + self.grace:
            self.cancelled = True
        return not self.cancelled

    def report(self, stage: str, share: float) -> None:
        """The job's progress callback, which is also where it stops."""
        if not self.is_wanted():
            raise CancelledError
        self.stage = stage
        self.share = share

    def watch(self, visitor: str, seconds: float = WATCH_SECONDS) -> None:
        """Note that a visitor is waiting, and will ask again within so long."""
        self.watchers[visitor] = time.monotonic() + seconds
        self.grace = RELOAD_SECONDS

    def leave(self, visitor: str) -> None:
        """Cancel the job, as soon as nobody else is waiting for it."""
        self.watchers.pop(visitor, None)
        self.grace = 0
        self.is_wanted()


class Queue:
    """A bounded queue in which equal requests share a job."""

    def __init__(self, workers: int = WORKERS, capacity: int = CAPACITY) -> None:
        self._pool = ThreadPoolExecutor(workers, "worldmove-job")
        self._capacity = capacity
        self._jobs: dict[Hashable, Job] = {}
        self._lock = threading.Lock()

    def submit(self, request: Work, admit: Callable[[], None] = lambda: None) -> Job:
        """The request's job, started if there is none and `admit` raises nothing."""
        old = self._jobs.get(key := getattr(request, "key_in_queue", request))
        ended = old is not None and old.ended.is_set()
        aged = old is not None and ended and time.monotonic() - old.ended_at > RECHECK_SECONDS
        stale = old is not None and ended and (old.error is not None or (aged and not request.lasts(old.result)))
        with self._lock:
            job = self._jobs.get(key)
            if job and job.is_wanted() and not (stale and job is old):
                return job
            if sum(not job.ended.is_set() and job.is_wanted() for job in self._jobs.values()) >= self._capacity:
                raise BusyError(f"The server's queue is full, with {self._capacity} jobs. Try again in a minute.", 503)
            admit()
            over = [done for done, job in self._jobs.items() if job.ended.is_set()]
            expired = [done for done in over if time.monotonic() - self._jobs[done].ended_at > REMEMBERED_SECONDS]
            for done in {*over[:-REMEMBERED], *expired}:
                del self._jobs[done]
            if old:  # whoever was given its id may still poll it
                self._jobs[old.id] = self._jobs.pop(key, old)
            job = self._jobs[key] = Job()
            self._pool.submit(_work, request, job)
            return job

    def find(self, job_id: str) -> Job | None:
        """A job by its id."""
        with self._lock:
            return next((job for job in self._jobs.values() if job.id == job_id), None)

    def close(self) -> None:
        """Cancel every job."""
        with self._lock:
            for job in self._jobs.values():
                job.cancelled = True


def _work(request: Work, job: Job) -> None:
    try:
        job.report("Starting", 0)
        job.result = request.execute(job.report)
    except CancelledError:
        job.error = "The job was cancelled."
        job.status = 503
    except Exception as error:
        job.error, job.status = explain(error)
    finally:
        job.ended_at = time.monotonic()
        job.ended.set()


QUEUE = Queue()
# A download that takes long waits apart, so that it holds up neither runs nor quick downloads.
DOWNLOADS = Queue()
LARGE_DOWNLOADS = Queue(workers=1, capacity=6)


def close_all() -> None:
    """Cancel the jobs of every queue."""
    for queue in (QUEUE, DOWNLOADS, LARGE_DOWNLOADS):
        queue.close()
