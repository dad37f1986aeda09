"""Keep results the same whatever the number of cores."""

import threading
from contextlib import ContextDecorator

from threadpoolctl import threadpool_limits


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
