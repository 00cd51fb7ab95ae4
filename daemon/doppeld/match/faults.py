"""One event when the store or a destination fails, and one when it works again."""

import contextlib
import time
from collections.abc import Callable, Collection

from doppeld import events
from doppeld.config.alerts import Alerts
from doppeld.status import STALL_SECONDS, Status
from doppeld.store.changes import new_events
from doppeld.store.errors import StoreError
from doppeld.store.events import Filter, cameras_left_down, list_events
from doppeld.store.writer import Writer

KINDS = ("degraded", "recovered")
STEADY_SECONDS = 5.0
"""How long a part must work before it has recovered, so that one which falters does not alert each time."""
STORE = None
"""Stands for the store among the destinations' names."""


class Faults:
    def __init__(self, writer: Writer, status: Status, record: Callable[[events.Event], object]) -> None:
        self._status, self._record = status, record
        self._said: set[str | None] = set()
        self._failing_since: dict[str | None, float] = {}
        self._failed_at = dict.fromkeys(_left_failing(writer), time.monotonic())
        """Of the parts that are owed a ``recovered``."""

    def review(self, settings: Alerts) -> None:
        now = time.monotonic()
        failing: dict[str | None, str] = {STORE: self._status.store_problem} if self._status.store_problem else {}
        failing.update(self._status.failing_destinations().items())
        self._failing_since = {part: self._failing_since.get(part, now) for part in failing}
        for part, detail in failing.items():
            patience = 0 if part is STORE else max(settings.late_after_seconds, STALL_SECONDS)
            if part not in self._said and now - self._failing_since[part] >= patience:
                self._said.add(part)
                data: events.DegradedData = {**_named(part), "detail": detail}
                self._record({**events.envelope(time.time()), "type": "doppeld.degraded", "data": data})
            if part in self._said or part in self._failed_at:
                self._failed_at[part] = now
        for part in [part for part, failed_at in self._failed_at.items() if now - failed_at > STEADY_SECONDS]:
            del self._failed_at[part]
            self._said.discard(part)
            if part is STORE or part in settings.destinations:
                self._record({**events.envelope(time.time()), "type": "doppeld.recovered", "data": _named(part)})


def left_down(writer: Writer, cameras: Collection[str]) -> list[str]:
    """The cameras that an earlier run reported down, and never up, whether or not it could store that."""
    is_down: dict[str | None, bool] = {}
    with contextlib.suppress(StoreError):  # a damaged history must not keep the cameras from being watched
        is_down |= dict.fromkeys(cameras_left_down(writer.store, cameras), True)
    for event in new_events(writer.waiting()):
        if (kind := events.kind_of(event)) in ("camera.down", "camera.up"):
            is_down[events.camera_of(event)] = kind == "camera.down"
    return [camera for camera in cameras if is_down.get(camera)]


def _left_failing(writer: Writer) -> list[str | None]:
    """The parts that an earlier run reported degraded, and never recovered."""
    earlier = new_events(writer.waiting())
    with contextlib.suppress(StoreError):
        records = list_events(writer.store, Filter(outcomes=KINDS), limit=500)
        earlier[:0] = [record.event for record in reversed(records)]
    last = {events.destination_of(event): events.kind_of(event) for event in earlier if events.kind_of(event) in KINDS}
    return [part for part, kind in last.items() if kind == "degraded"]


def _named(part: str | None) -> events.PartData:
    return {"part": "store"} if part is None else {"part": "destination", "destination": part}
