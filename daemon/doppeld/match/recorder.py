"""Commit events, with their deliveries, off the matcher's loop; and note how long the matcher has watched."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from doppel.faces.face import Face
from doppeld import codec, events
from doppeld.alerts.delivery import Delivery
from doppeld.config.console import Retention
from doppeld.match.findings import Amendment
from doppeld.match.metrics import Metrics
from doppeld.status import Status
from doppeld.store.amendments import amend_event
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.store.events import add_event
from doppeld.store.faces import StoredFace, pack_snapshot
from doppeld.store.retention import sweep
from doppeld.transport import wire

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
"""Events held in memory while the store cannot be written. Past this, the oldest that name nobody go."""
MAX_WAITING_WITH_CROPS = 300
BATCH = 100
MARK_INTERVAL = 5.0
SWEEP_INTERVAL = 60.0


class _Entry(NamedTuple):
    event: events.Event
    crops: Sequence[wire.Crop]
    queued: float
    age: float | None
    """How long before it was queued the deciding frame arrived."""


class Recorder(threading.Thread):
    def __init__(
        self,
        store: Store,
        retention: Retention,
        delivery: Delivery,
        status: Status,
        metrics: Metrics,
        listeners: Sequence[Callable[[events.Event], object]],
    ) -> None:
        super().__init__(name="recorder", daemon=True)
        self.retention = retention
        self._store, self._delivery, self._status, self._metrics = store, delivery, status, metrics
        self._listeners = [delivery.announce, *listeners]
        self._waiting: deque[_Entry] = deque()
        self._amendments: deque[Amendment] = deque(maxlen=MAX_WAITING_WITH_CROPS)
        self._changed = threading.Condition()
        self._stopping = False
        self._mark_due = self._sweep_due = 0.0
        if watched_until := store.setting("watched_until"):
            self.record(events.unwatched(float(watched_until), time.time()))

    def record(self, event: events.Event, crops: Sequence[wire.Crop] = (), age: float | None = None) -> None:
        named = event["type"] in ("doppeld.match", "doppeld.possible")
        pictured = (named or self.retention.unknown_face_hours) and len(self._waiting) < MAX_WAITING_WITH_CROPS
        with self._changed:
            if len(self._waiting) >= MAX_WAITING:
                spare = next((e for e in self._waiting if e.event["type"] != "doppeld.match"), self._waiting[0])
                self._waiting.remove(spare)
                self._metrics.dropped_events.inc()
            self._waiting.append(_Entry(event, crops if pictured else (), time.monotonic(), age))
            self._changed.notify()

    def amend(self, amendment: Amendment) -> None:
        with self._changed:
            self._amendments.append(amendment)
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self.join(5)
        if self._waiting:
            log.error("%d events could not be stored", len(self._waiting))

    def run(self) -> None:
        while self._waiting or self._amendments or not self._stopping:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._amendments or self._stopping, 1.0)
                batch = [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
            try:
                self._commit(batch)
                batch = []
                self._commit_amendments()
                if time.monotonic() >= self._sweep_due and not self._stopping:
                    done = sweep(self._store, self.retention, self._status.clock.now())
                    self._sweep_due = time.monotonic() + (SWEEP_INTERVAL if done else 1)
            except (StoreError, OSError) as error:
                with self._changed:
                    self._waiting.extendleft(reversed(batch))
                if not self._status.store_problem:
                    log.error("Cannot write to the store (%s); events wait in memory until that is mended", error)
                self._status.store_problem, self._mark_due = str(error), 0.0
                time.sleep(1)
            self._status.queued_events = len(self._waiting)

    def _commit_amendments(self) -> None:
        """Only while no event waits: each needs its own event stored first, and none may hold up an alert."""
        while True:
            with self._changed:
                if self._waiting or not self._amendments:
                    return
                event_id, afterword, crops = self._amendments.popleft()
            amend_event(self._store, event_id, afterword, _snapshots(crops))

    def _commit(self, batch: list[_Entry]) -> None:
        if not batch and time.monotonic() < self._mark_due and not self._stopping:
            return
        snapshots = [_snapshots(entry.crops) for entry in batch]
        stored = []
        with self._store.write():
            for entry, faces in zip(batch, snapshots, strict=True):
                if add_event(self._store, entry.event, faces, self.retention):
                    self._delivery.enqueue(entry.event)
                    stored.append(entry)
            self._store.set_setting("watched_until", repr(time.time()))
            self._store.set_setting("expiry_clock", self._status.clock.saved())
        self._status.store_problem, self._mark_due = "", time.monotonic() + MARK_INTERVAL
        for entry in stored:
            waited = time.monotonic() - entry.queued
            self._metrics.latency.labels("store").observe(waited)
            if entry.age is not None and entry.event["type"] == "doppeld.match":
                self._metrics.latency.labels("alert").observe(entry.age + waited)
            for listener in self._listeners:
                listener(entry.event)


def _snapshots(crops: Sequence[wire.Crop]) -> list[StoredFace]:
    return [pack_snapshot(codec.decode(crop.face, Face)) for crop in crops]
