"""Standard error for a daemon, which a paused terminal or a full pipe must not hold up."""

import atexit
import contextlib
import io
import logging
import os
import queue
import sys
import threading

MAX_QUEUED = 2000
DRAIN_SECONDS = 1.0


class _Outlet(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._overflowed = False
        self._thread = threading.Thread(target=self._pass_on, name="log", daemon=True)
        self._thread.start()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, content: bytes) -> int:  # type: ignore[override]
        if self._queue.qsize() < MAX_QUEUED:
            self._queue.put(bytes(content))
        else:
            self._overflowed = True
        return len(content)

    def drain(self) -> None:
        self._queue.put(None)
        self._thread.join(DRAIN_SECONDS)

    def _pass_on(self) -> None:
        while (content := self._queue.get()) is not None:
            if self._overflowed and self._queue.empty():
                self._overflowed = False
                content += b"Some lines are missing from this log, since nothing was reading it\n"
            with contextlib.suppress(OSError):  # nobody reads it any more, or its disk is full
                while content:
                    content = content[os.write(self._descriptor, content) :]


def unblock_standard_error() -> None:
    """Log lines, warnings and tracebacks all go through a thread of their own from now on."""
    # A descriptor of its own, since the process's is muted for a moment whenever LiteRT loads a network.
    outlet = _Outlet(os.dup(sys.stderr.fileno()))
    sys.stderr = io.TextIOWrapper(outlet, sys.stderr.encoding, sys.stderr.errors, line_buffering=True)
    logging.basicConfig(format="%(message)s", force=True)
    atexit.register(outlet.drain)
