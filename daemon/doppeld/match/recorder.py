"""Take events off the matcher's loop, and hand them to the store and to the alerts, which do not wait long for it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from doppel.faces.face import Face
from doppeld import codec, events
from doppeld.alerts.delivery import Delivery
from doppeld.match.findings import Amendment
from doppeld.match.metrics import Metrics
from doppeld.status import Status
from doppeld.store.changes import Amended, Watched, naming_erased_people, new_events
from doppeld.store.faces import StoredFace, pack_snapshot
from doppeld.store.writer import Writer
from doppeld.transport import wire

MAX_PICTURED = 300
"""With this many events waiting in memory, new ones go without pictures."""
BATCH = 100
MARK_INTERVAL = 5.0
STOP_SECONDS = 3.0


class _Entry(NamedTuple):
    event: events.Event
    crops: Sequence[wire.Crop]
    queued: float
    age: float | None
    """How long before it was queued the deciding frame arrived."""


class Recorder(threading.Thread):
    def __init__(
        self,
        writer: Writer,
        delivery: Delivery,
        status: Status,
        metrics: Metrics,
        show: Callable[[events.Event], object],
    ) -> None:
        super().__init__(name="recorder", daemon=True)
        self._writer, self._delivery, self._status, self._metrics, self._show = writer, delivery, status, metrics, show
        self._waiting: deque[_Entry] = deque()
        self._amendments: deque[Amendment] = deque(maxlen=MAX_PICTURED)
        self._woken = threading.Event()
        self._stopping = False
        self._mark_due = 0.0
        marks = [change.until for change in writer.waiting() if isinstance(change, Watched)]
        if watched_until := marks[0] if marks else writer.store.setting("watched_until"):
            self.record(events.unwatched(float(watched_until), time.time()))

    def record(self, event: events.Event, crops: Sequence[wire.Crop] = (), age: float | None = None) -> None:
        pictured = events.people_named(event) or self._writer.retention.unknown_face_hours
        self._waiting.append(_Entry(event, crops if pictured else (), time.monotonic(), age))
        self._woken.set()

    def amend(self, amendment: Amendment) -> None:
        self._amendments.append(amendment)
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()
        self.join(STOP_SECONDS)
        if not self.is_alive():  # if it died, it may have left some
            self._finish()

    def run(self) -> None:
        while not self._stopping:
            self._woken.clear()
            self._status.recorded_at = time.monotonic()
            if not self._turn():
                self._woken.wait(0.5)

    def _finish(self) -> None:
        self._mark_due = 0.0
        while self._turn():
            pass

    def _turn(self) -> bool:
        """False if there was nothing to do. An amendment needs its event first, and may hold up no alert."""
        amendments = len(self._amendments)  # first, so that the events of these are in the queue by now
        if self._waiting or time.monotonic() >= self._mark_due:
            self._raise([self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))])
        elif amendments:
            event_id, afterword, crops = self._amendments.popleft()
            self._writer.submit(Amended(event_id, afterword, None if crops is None else self._snapshots(crops)))
        else:
            return False
        return True

    def _raise(self, batch: list[_Entry]) -> None:
        raised = [self._delivery.route(entry.event, self._snapshots(entry.crops), time.time()) for entry in batch]
        self._mark_due = time.monotonic() + MARK_INTERVAL
        self._writer.submit(*raised, Watched(time.time(), self._status.clock.saved()))
        if not batch:
            return
        self._writer.flush()
        erased = naming_erased_people(self._writer.store, new_events(raised))
        for entry, new in zip(batch, raised, strict=True):
            if new.event_id not in erased:
                self._delivery.release(new)
                self._show(new.event)
                if entry.age is not None and entry.event["type"] == "doppeld.match":
                    self._metrics.latency.labels("alert").observe(entry.age + time.monotonic() - entry.queued)

    def _snapshots(self, crops: Sequence[wire.Crop]) -> list[StoredFace]:
        if self._writer.waiting_events >= MAX_PICTURED:
            return []
        return [pack_snapshot(codec.decode(crop.face, Face)) for crop in crops]
