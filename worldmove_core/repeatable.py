"""Keep results the same whatever the number of cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from typing import TypeVar

from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Result = TypeVar("Result")
MOST_THREADS = 6  # more would only wait for the interpreter's lock


class _OneThread(ContextDecorator):
    """NumPy's BLAS rounds differently as it splits its work, so it keeps to one thread while any caller is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits = threadpool_limits(1, "blas")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.restore_original_limits()


one_thread = _OneThread()


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task], ahead: int = 0) -> Iterator[Result]:
    """The results in order, made on the cores at hand. Only one a core, or so many `ahead`, wait to be used.

    These threads sleep while they wait, where those of BLAS and OpenMP spin, so a busy computer slows them fairly.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with one_thread, ThreadPoolExecutor(threads) as pool:
        try:
            for task in tasks:
                pending.append(pool.submit(work, task))
                if len(pending) > max(threads, ahead):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
