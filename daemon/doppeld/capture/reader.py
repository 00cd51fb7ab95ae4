"""Keep reading a live source, whatever happens to it, and however far behind the decoding is."""

import contextlib
import queue
import threading
import time
from typing import TypeAlias

from doppeld.capture.source import Arrival, SourceError, VideoSource
from doppeld.transport.wire import CameraPlan

MAX_QUEUED_PACKETS = 600
RETRY_SECONDS = 1.0
WRONG_PASSWORD_RETRY_SECONDS = 30.0
"""Cameras lock an account after a few quick failures."""

Received: TypeAlias = VideoSource | Arrival | SourceError | None
"""A new connection, one of its packets, its failure, or the end of a file."""


class Reader(threading.Thread):
    def __init__(self, plan: CameraPlan, stopping: threading.Event) -> None:
        super().__init__(name=f"reader of {plan.name}", daemon=True)
        self.deliveries: queue.Queue[Received] = queue.Queue(MAX_QUEUED_PACKETS)
        self._plan, self._stopping = plan, stopping

    def run(self) -> None:
        began, failures, seconds = time.monotonic(), 0, 0.0
        while not self._stopping.is_set():
            try:
                with contextlib.closing(VideoSource(self._plan, seconds)) as source:
                    self._deliver(source)
                    zero = time.monotonic() - seconds
                    for arrival in source.packets():
                        if source.is_file:  # play it in real time
                            self._stopping.wait(zero + arrival.seconds - time.monotonic())
                            arrival = arrival._replace(seen_at=time.time(), received=time.monotonic())
                        if self._stopping.is_set():
                            return
                        self._deliver(arrival)
                        failures, seconds = 0, max(seconds, arrival.seconds)
                if not self._plan.loop:
                    self._deliver(None)
                    return
                self._stopping.wait(0.1)
            except SourceError as error:
                self._deliver(error)
                failures += 1
                refused = error.reason == "wrong_password" and failures > 1
                self._stopping.wait(WRONG_PASSWORD_RETRY_SECONDS if refused else RETRY_SECONDS)
            seconds = max(seconds + 0.1, time.monotonic() - began)

    def _deliver(self, delivery: Received) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(queue.Full):
                return self.deliveries.put(delivery, timeout=0.5)
        return None
