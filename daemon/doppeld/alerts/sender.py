"""One destination's thread, so that a slow or dead one holds up nothing else."""

import contextlib
import logging
import random
import threading
import time

from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import DaemonView, Destination, SendError, open_destination
from doppeld.alerts.metrics import AlertMetrics
from doppeld.config.destinations import DestinationSettings
from doppeld.store.errors import StoreError
from doppeld.store.outbox import Outbox, Waiting

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
SET_ASIDE_SECONDS = 60.0
TEND_SECONDS = 1.0

log = logging.getLogger(__name__)


class Sender(threading.Thread):
    def __init__(
        self, name: str, settings: DestinationSettings, late_after: float, view: DaemonView, metrics: AlertMetrics
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.settings = settings
        self.late_after = late_after
        self.view = view
        self._metrics = metrics
        self._outbox = Outbox(view.store)
        self._woken = threading.Event()
        self._stopping = False
        self._pause = 0.0
        self._retry_at = 0.0
        self._asked_to_wait_until = 0.0
        self._set_aside: dict[int, float] = {}
        self._taken: int | None = None
        self._problem = ""

    def wake(self) -> None:
        """A new alert is worth a try at once, even in the middle of a pause."""
        self._retry_at = 0
        self._woken.set()

    def resume(self) -> None:
        """Try again even if the destination asked to be left alone."""
        self._asked_to_wait_until = 0
        self.wake()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()

    def run(self) -> None:
        with contextlib.closing(open_destination(self.name, self.settings, self.view)) as destination:
            while not self._stopping:
                self._woken.clear()
                pause = max(self._retry_at, self._asked_to_wait_until) - time.monotonic()
                if pause > 0 or not self._work(destination):
                    self._woken.wait(min(pause, TEND_SECONDS) if pause > 0 else TEND_SECONDS)

    def _work(self, destination: Destination) -> bool:
        """False if there was nothing to do."""
        try:
            self._remove_sent()
            destination.keep_up()
            busy = self._send_newest(destination)
        except SendError as error:
            self._back_off(str(error), error.wait)
        except (StoreError, OSError) as error:
            self._back_off(f"the outbox cannot be used: {error}")
        else:
            if self._problem and not busy:
                log.info("alerts to %s work again", self.name)
                self._problem = ""
            self._pause = 0
            return busy
        return True

    def _send_newest(self, destination: Destination) -> bool:
        self._set_aside = {delivery: until for delivery, until in self._set_aside.items() if until > time.monotonic()}
        newest = self._outbox.newest(self.name, self._set_aside)
        if newest is None:
            return False
        try:
            self._send(destination, newest)
        except SendError as error:
            # A refusal may be meant for this alert alone. Trying another tells, and keeps it from blocking the rest.
            other = (
                error.refused and not error.wait and self._outbox.at_random(self.name, [newest.id, *self._set_aside])
            )
            if not other:
                raise
            self._send(destination, other)
            self._retry_or_set_aside(destination, newest)
        return True

    def _retry_or_set_aside(self, destination: Destination, waiting: Waiting) -> None:
        try:
            self._send(destination, waiting)
        except SendError as error:
            if not error.refused or error.wait:
                raise
            log.warning("%s takes other alerts but not event %s: %s", self.name, waiting.event["id"], error)
            self._set_aside[waiting.id] = time.monotonic() + SET_ASIDE_SECONDS

    def _send(self, destination: Destination, waiting: Waiting) -> None:
        late = time.time() - waiting.queued_at > self.late_after
        destination.send(Alert(waiting.event, waiting.snapshot, late))
        self._metrics.sent.labels(self.name).inc()
        self._metrics.delay.labels(self.name).observe(max(0, time.time() - waiting.queued_at))
        self._taken = waiting.id
        self._remove_sent()

    def _remove_sent(self) -> None:
        # Remembered until it succeeds, or a full disk would have the same alert sent over and over.
        if self._taken is not None:
            self._outbox.remove(self._taken)
            self._taken = None

    def _back_off(self, problem: str, wait: float = 0) -> None:
        self._metrics.failures.labels(self.name).inc()
        if problem != self._problem:
            log.warning("alerts to %s are held and will be retried: %s", self.name, problem)
            self._problem = problem
        self._pause = min(max(2 * self._pause, FIRST_PAUSE), LONGEST_PAUSE)
        self._retry_at = time.monotonic() + self._pause * random.uniform(0.7, 1)
        self._asked_to_wait_until = time.monotonic() + wait
