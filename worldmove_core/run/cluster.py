"""A Dask cluster for a batch: the user's own, or one on this computer."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from worldmove_core.environment import IMPORT_ROOT
from worldmove_core.errors import InputError

WORKER_BYTES = 1.5e9  # the peak of a megacity's run
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def default_workers() -> int:
    """One a core, as far as the memory of this computer or container allows."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(min(CPU_COUNT, int(MEMORY_LIMIT / WORKER_BYTES) - 1), 1)


@contextmanager
def _local(workers: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=0, silence_logs=logging.CRITICAL, **options) as cluster, Client(cluster) as client:
        # Workers that the cluster spawned itself would each run the user's script again from its top.
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--nworkers", str(workers)]
        command += ["--nthreads", "1", "--memory-limit", "0", "--death-timeout", "30", *_LOOPBACK]
        with subprocess.Popen(command, cwd=IMPORT_ROOT, stderr=subprocess.DEVNULL) as process:
            try:
                client.wait_for_workers(1, timeout=120)
                yield client
            finally:
                process.terminate()


@contextmanager
def connected(scheduler: str | None, workers: int) -> Iterator[Any]:
    """A client of the scheduler at an address, or else of so many local workers."""
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10) if scheduler else _local(workers)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    with client as opened:
        yield opened
