"""A long-running process's dealings with whoever started it: systemd, `doppeld run` or a terminal."""

import contextlib
import os
import signal
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from doppeld.processes.output import unblock_standard_error

WATCHDOG_INTERVAL = 0.5


class Lifecycle:
    """Turns SIGTERM and SIGINT into a request to stop, and speaks sd_notify if ``$NOTIFY_SOCKET`` is set.

    For a container's probe, it also keeps touching the file ``$DOPPELD_ALIVE_FILE``.
    """

    def __init__(self) -> None:
        unblock_standard_error()
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._due = 0.0
        self._stopping = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stop())

    @property
    def is_managed(self) -> bool:
        """Whether systemd or a container's runtime started it, and so may be restarting it."""
        return bool(self._address) or os.getpid() == 1

    def running(self) -> bool:
        """The work loop's condition. It feeds the watchdog, so a stuck loop goes silent."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + WATCHDOG_INTERVAL
            self._notify("WATCHDOG=1")
            if alive_file := os.environ.get("DOPPELD_ALIVE_FILE"):
                Path(alive_file).touch()
        return not self._stopping

    def ready(self) -> None:
        self._notify("READY=1")

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """Around slow work that leaves the process ready."""
        self._notify("RELOADING=1")
        yield
        self.ready()

    def stop(self) -> None:
        self._stopping = True
        self._notify("STOPPING=1")

    def _notify(self, state: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
                channel.sendto(state.encode(), socket.MSG_DONTWAIT, address)
