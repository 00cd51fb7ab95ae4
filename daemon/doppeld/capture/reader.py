"""Keep reading a live source, whatever happens to it, and however far behind the decoding is."""

import contextlib
import queue
import threading
import time
from typing import TypeAlias

from doppeld.capture.errors import SourceError
from doppeld.capture.source import LONG_TIMEOUT, TIMEOUT, Arrival, VideoSource
from doppeld.transport.wire import CameraPlan

MAX_QUEUED_PACKETS = 600
RETRY_SECONDS = 1.0
WRONG_PASSWORD_RETRY_SECONDS = 30.0
"""Cameras lock an account after a few quick failures."""
SLOW_FRAME_SECONDS = 1.0
"""A connection that took this long for each packet, on average, is followed by a more patient one."""

Received: TypeAlias = VideoSource | Arrival | SourceError | None
"""A new connection, one of its packets, its failure, or the end of a file."""


class Reader(threading.Thread):
    def __init__(self, plan: CameraPlan, stopping: threading.Event) -> None:
        super().__init__(name=f"reader of {plan.name}", daemon=True)
        self.deliveries: queue.Queue[Received] = queue.Queue(MAX_QUEUED_PACKETS)
        self._plan, self._stopping = plan, stopping
        self._newest: Arrival | None = None
        self._packets = 0
        """Of this connection."""
        self._start_timeout, self._packet_timeout = LONG_TIMEOUT, TIMEOUT

    def run(self) -> None:
        refusals = 0
        while not self._stopping.is_set():
            try:
                self._read()
                if not self._plan.loop:
                    self._deliver(None)
                    return
                self._stopping.wait(0.1)
            except SourceError as error:
                self._deliver(error)
                refusals = refusals + 1 if error.reason == "wrong_password" else 0
                self._stopping.wait(WRONG_PASSWORD_RETRY_SECONDS if refusals > 1 else RETRY_SECONDS)

    def _read(self) -> None:
        """One connection. FFmpeg's timeouts are fixed as it opens, so each sets those of the next."""
        began, timeouts = time.monotonic(), (self._start_timeout, self._packet_timeout)
        self._start_timeout, self._packets = LONG_TIMEOUT, 0
        try:
            source = VideoSource(self._plan, timeouts)
        except SourceError as error:
            if error.reason == "stalled" and time.monotonic() - began < timeouts[0]:  # it answered, but with no frame
                self._packet_timeout = LONG_TIMEOUT
            raise
        took_to_start = time.monotonic() - began
        try:
            self._pass_on(source)
        finally:
            source.close()
            is_slow = time.monotonic() - began > self._packets * SLOW_FRAME_SECONDS
            self._packet_timeout = LONG_TIMEOUT if is_slow else TIMEOUT
            # A camera that has hung is found out soon, unless it was slow before.
            self._start_timeout = min(took_to_start + self._packet_timeout, LONG_TIMEOUT)

    def _pass_on(self, source: VideoSource) -> None:
        self._deliver(source)
        zero = None
        for arrival in source.packets(self._newest):
            if source.is_file:  # play it in real time
                zero = zero or arrival.received - arrival.seconds
                self._stopping.wait(zero + arrival.seconds - time.monotonic())
                arrival = arrival._replace(seen_at=time.time(), received=time.monotonic())
            if self._stopping.is_set():
                return
            self._deliver(arrival)
            self._packets += 1
            if not self._newest or arrival.seconds > self._newest.seconds:
                self._newest = arrival

    def _deliver(self, delivery: Received) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(queue.Full):
                return self.deliveries.put(delivery, timeout=0.5)
        return None
