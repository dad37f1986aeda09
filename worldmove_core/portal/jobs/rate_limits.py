"""Limits on how fast one client may ask for costly things."""

import threading
import time
from collections import OrderedDict

from worldmove_core.errors import InputError

_CLIENTS = 10_000  # remembered


class BusyError(InputError):
    """A limit of rate or of capacity; trying again later will work."""

    def __init__(self, message: str, status: int = 429) -> None:
        super().__init__(message)
        self.status = status


class Allowance:
    """So many requests a minute for each client, which may all come at once."""

    def __init__(self, things: str, a_minute: int) -> None:
        self.things = things
        self.a_minute = a_minute
        self._lock = threading.Lock()
        self._clear_at: OrderedDict[str, float] = OrderedDict()

    def spend(self, client: str) -> None:
        """Count a request, or refuse it."""
        with self._lock:
            now = time.monotonic()
            clear_at = max(self._clear_at.get(client, 0), now) + 60 / self.a_minute
            if clear_at > now + 60.001:
                raise BusyError(f"The limit is {self.a_minute} {self.things} a minute. Wait a few seconds.")
            self._clear_at[client] = clear_at
            self._clear_at.move_to_end(client)
            if len(self._clear_at) > _CLIENTS:
                self._clear_at.popitem(last=False)


RUNS = Allowance("new runs", 60)
DOWNLOADS = Allowance("downloads", 120)
QUERIES = Allowance("queries", 1200)
