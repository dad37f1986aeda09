"""Keep results the same whatever the number of cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator

from threadpoolctl import threadpool_limits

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


def in_threads[Task, Result](work: Callable[[Task], Result], tasks: Sequence[Task], ahead: int = 0) -> Iterator[Result]:
    """The results in order, made on the cores at hand. Only one a core, or so many `ahead`, wait to be used.

    These threads sleep while they wait, where those of BLAS and OpenMP spin, so a busy computer slows them fairly.
    """
    threads = min(os.process_cpu_count() or 1, MOST_THREADS)
    with one_thread, ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, tasks, buffersize=max(threads, ahead))
