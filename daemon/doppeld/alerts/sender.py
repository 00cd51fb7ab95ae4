"""One destination's thread, so that a slow or dead one holds up nothing else."""

import contextlib
import logging
import random
import threading
import time

from doppeld import events, headlines
from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import DaemonView, Destination, SendError, open_destination
from doppeld.alerts.metrics import AlertMetrics
from doppeld.alerts.outbox import Outbox, Waiting
from doppeld.config.destinations import DestinationSettings
from doppeld.status import STALL_SECONDS
from doppeld.store.errors import StoreError

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
TEND_SECONDS = 1.0
PING_SECONDS = 10.0
MAX_DOUBTS = 3
"""How often an alert is sent that may have arrived already."""
LAST_DOUBT_TIMEOUTS = 4
"""The rest before the last of those, in the destination's timeouts."""

log = logging.getLogger(__name__)


class Sender(threading.Thread):
    def __init__(
        self,
        name: str,
        settings: DestinationSettings,
        late_after: float,
        view: DaemonView,
        outbox: Outbox,
        metrics: AlertMetrics,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.settings, self.late_after, self.view = settings, late_after, view
        self._outbox, self._metrics = outbox, metrics
        self._woken = threading.Event()
        self._stopping = self._leaving = False
        self._pause = self._retry_at = self._asked_to_wait_until = self._ping_due = 0.0
        self._free_at: float | None = None
        """When it was last free to take up a new alert."""
        self._failure = ""
        self._answered = False
        """Whether it took the last alert that was tried."""

    def problem(self) -> str:
        """Why an alert would not reach the destination now, if it would not."""
        if self._failure or self._free_at is None:
            return self._failure or "it has not answered yet"
        if (waited := max(time.monotonic() - self._free_at, self._outbox.longest_wait(self.name))) > STALL_SECONDS:
            return f"it is {headlines.duration(waited)} behind"
        return ""

    def wake(self) -> None:
        """A new alert is worth a try at once, even in the middle of a pause."""
        self._retry_at = 0
        self._woken.set()

    def resume(self) -> None:
        """Try again even if the destination asked to be left alone."""
        self._asked_to_wait_until = 0
        self.wake()

    def stop(self, *, leaving: bool = False) -> None:
        """``leaving``: it is no longer a destination."""
        self._leaving, self._stopping = leaving, True
        self._woken.set()

    def run(self) -> None:
        with contextlib.closing(open_destination(self.name, self.settings, self.view)) as destination:
            while not self._stopping:
                self._woken.clear()
                pause = max(self._retry_at, self._asked_to_wait_until) - time.monotonic()
                busy = pause <= 0 and self._work(destination)
                self._free_at = time.monotonic()
                if not busy:
                    self._woken.wait(min(pause, TEND_SECONDS) if pause > 0 else TEND_SECONDS)
            if self._leaving:
                try:
                    destination.leave()
                except (SendError, StoreError) as error:
                    log.warning("%s may still hold the names that it was sent: %s", self.name, error)

    def _work(self, destination: Destination) -> bool:
        """False if there was nothing to do."""
        try:
            destination.keep_up()
            if waiting := self._outbox.next(self.name):
                self._try(destination, waiting)
            elif time.monotonic() >= self._ping_due and not self._outbox.longest_wait(self.name):
                destination.ping()
                self._note_success()
            else:
                return False
        except SendError as error:
            self._note_failure(error)
            self._back_off()
        return True

    def _try(self, destination: Destination, waiting: Waiting) -> None:
        if waiting.doubts and not self._answered:
            destination.ping(in_doubt=True)  # a server that has frozen must not use up the alert's tries
        try:
            self._send(destination, waiting)
        except SendError as error:
            self._answered = False
            if not (error.refused or error.in_doubt):
                raise
            self._set_aside(waiting, error.in_doubt)
            if waiting.failures > 1:
                raise
            self._note_failure(error)  # with no pause yet: the fault may lie with this alert alone

    def _send(self, destination: Destination, waiting: Waiting) -> None:
        try:
            contents = self._outbox.contents(waiting)
        except StoreError as error:
            raise SendError(f"an alert cannot be read from the store: {error}", refused=True) from None
        if contents:
            event, snapshot = contents
            age = max(time.time() - events.unix_time(event), time.monotonic() - waiting.waiting_since)
            try:
                destination.send(Alert(event, snapshot, age > self.late_after, waiting.progress))
            except SendError:
                raise
            except Exception as error:  # noqa: BLE001 (or an alert that trips a library up would stop all the others)
                raise SendError(f"sending raised {type(error).__name__}", in_doubt=True) from None
            self._metrics.sent.labels(self.name).inc()
            self._metrics.delay.labels(self.name).observe(max(0, time.time() - waiting.queued_at))
            self._answered = True
            self._note_success()
        self._outbox.settle(self.name, [waiting])

    def _set_aside(self, waiting: Waiting, in_doubt: bool) -> None:
        waiting.failures += 1
        waiting.doubts += in_doubt
        rest = min(FIRST_PAUSE * 2 ** min(waiting.failures - 1, 10), LONGEST_PAUSE)
        if waiting.doubts == MAX_DOUBTS:
            self._metrics.count_expired(self.name, "unconfirmed", self._outbox.settle(self.name, [waiting]))
        elif in_doubt and waiting.doubts == MAX_DOUBTS - 1:
            rest = LAST_DOUBT_TIMEOUTS * self.settings.timeout_seconds
        waiting.rests_until = time.monotonic() + rest

    def _note_success(self) -> None:
        if self._failure:
            log.info("alerts to %s work again", self.name)
        self._failure, self._pause, self._ping_due = "", 0.0, time.monotonic() + PING_SECONDS

    def _note_failure(self, error: SendError) -> None:
        self._metrics.failures.labels(self.name).inc()
        if str(error) != self._failure:
            log.warning("alerts to %s are held and will be retried: %s", self.name, error)
        self._failure, self._ping_due = str(error), 0.0
        self._asked_to_wait_until = time.monotonic() + error.wait

    def _back_off(self) -> None:
        longest = LONGEST_PAUSE if self._outbox.longest_wait(self.name) else PING_SECONDS
        self._pause = min(max(2 * self._pause, FIRST_PAUSE), longest)
        if not self._woken.is_set():  # by an alert that came during the failed try
            self._retry_at = time.monotonic() + self._pause * random.uniform(0.7, 1)
