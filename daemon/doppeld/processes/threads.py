"""Threads that last as long as their process, and keeping watch over them."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

from doppel.errors import DoppelError

STUCK_SECONDS = 60.0


class ThreadWatch:
    """A thread cannot be killed or revived, so one that fails ends the process, which is then restarted."""

    def __init__(self, threads: Sequence[threading.Thread]) -> None:
        self._threads = threads
        self._reviewed_at = self._watching_since = time.monotonic()

    def review(self, worked_at: Mapping[str, float]) -> None:
        """``worked_at`` is when those that can tell, by name, last turned their loops."""
        now = time.monotonic()
        if now - self._reviewed_at > STUCK_SECONDS / 2:  # the whole process was held up
            self._watching_since = now
        self._reviewed_at = now
        for thread in self._threads:
            if not thread.is_alive():
                raise DoppelError(f"the {thread.name} thread has died")
            if now - max(worked_at.get(thread.name, now), self._watching_since) > STUCK_SECONDS:
                raise DoppelError(f"the {thread.name} thread is stuck")


class Repeater(threading.Thread):
    """Does one chore again and again."""

    def __init__(self, name: str, chore: Callable[[], object], pause: float) -> None:
        super().__init__(name=name, daemon=True)
        self._chore, self._pause = chore, pause
        self._woken = threading.Event()
        self._stopping = False

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()

    def run(self) -> None:
        while not self._stopping:
            self._chore()
            self._woken.wait(self._pause)
            self._woken.clear()
