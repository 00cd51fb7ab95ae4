"""Every event as it happens, for programs on this host. Best effort: nothing here is stored or retried."""

import contextlib
import logging
import os
import queue
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import zmq

from doppeld.alerts.alert import encode
from doppeld.config.alerts import Feeds
from doppeld.events import Event

MAX_QUEUED = 1000

Write = Callable[[Event], object]
log = logging.getLogger(__name__)


class Feed(threading.Thread):
    def __init__(self, name: str, outlet: contextlib.AbstractContextManager[Write], limit: int = MAX_QUEUED) -> None:
        super().__init__(name=name, daemon=True)
        self._outlet, self._limit = outlet, limit
        self.is_off = self._overflowed = False
        self._queue: queue.SimpleQueue[Event | None] = queue.SimpleQueue()

    def offer(self, event: Event) -> None:
        if self._queue.qsize() < self._limit:
            self._queue.put(event)
        else:
            self._overflowed = True  # not logged here: the log may go to the same stalled terminal

    def stop(self) -> None:
        self._queue.put(None)

    def run(self) -> None:
        try:
            with self._outlet as write:
                while event := self._queue.get():
                    write(event)
                    if self._overflowed and self._queue.qsize() <= 1:
                        self._overflowed = False
                        log.warning("the %s feed fell behind, and events are missing from it", self.name)
        except zmq.ZMQError as error:
            self.is_off = True
            log.warning("the %s feed is off until the settings are reloaded: %s", self.name, error)


def start_feeds(settings: Feeds) -> list[Feed]:
    feeds = []
    if settings.zeromq:
        feeds.append(Feed("zeromq", _publisher(settings.zeromq)))
    if settings.json_lines:
        feeds.append(Feed("json_lines", contextlib.nullcontext(_Appender(settings.json_lines))))
    for feed in feeds:
        feed.start()
    return feeds


@contextlib.contextmanager
def _publisher(address: str) -> Iterator[Write]:
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.linger = 200
        socket.maxmsgsize = 1024  # subscribers send only the prefixes they want
        socket.bind(address)
        yield lambda event: socket.send_multipart([event["type"].encode(), encode(event)])


class _Appender:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._failing = False

    def __call__(self, event: Event) -> None:
        try:  # opened for each line, so that the file can be rotated without telling anybody
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(encode(event) + b"\n")
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("events are missing from %s: %s", self._path, error.strerror)
            self._failing = True
