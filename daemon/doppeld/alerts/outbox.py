"""The alerts that wait, and which goes next. It is held in memory and written through to the store when that allows."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from doppeld import events
from doppeld.events import Event
from doppeld.store import outbox
from doppeld.store.changes import NewEvent, Settled, naming_erased_people
from doppeld.store.outbox import Backlog
from doppeld.store.writer import Writer


@dataclass(eq=False)
class Waiting:
    event_id: str
    queued_at: float
    subject: tuple[object, ...] | None
    """For a change of state, what changed. One subject's alerts keep their order."""
    supersedes: str | None
    waiting_since: float
    """``queued_at`` on the monotonic clock."""
    failures: int = 0
    doubts: int = 0
    """Those of the failures after which it may have arrived."""
    rests_until: float = 0.0
    progress: dict[str, object] = field(default_factory=dict)

    @classmethod
    def of(cls, event: Event, queued_at: float) -> "Waiting":
        subject = (events.camera_of(event), events.destination_of(event), event["data"].get("part"))
        return cls(
            event_id=event["id"],
            queued_at=queued_at,
            subject=None if events.shows_face(event) else subject,
            supersedes=events.superseded_id(event),
            waiting_since=time.monotonic() - max(0, time.time() - queued_at),
        )


class Outbox:
    """Safe to share between threads."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._store = writer, writer.store
        self._lock = threading.Lock()
        self._waiting: dict[str, dict[str, Waiting]] = defaultdict(dict)
        """By destination and event, oldest first."""
        self._faces_turn: dict[str, bool] = {}

    def load(self) -> None:
        """Take up what an earlier run left. What it could not store is taken up even if the store cannot be read."""
        unstored = self._writer.waiting()
        try:
            for destination, queued_at, event in outbox.deliveries(self._store):
                self._waiting[destination][event["id"]] = Waiting.of(event, queued_at)
        finally:
            for change in unstored:
                if isinstance(change, NewEvent):
                    self.add(change)
                elif isinstance(change, Settled):
                    self._waiting[change.destination].pop(change.event_id, None)

    def add(self, new: NewEvent) -> None:
        with self._lock:
            for destination in new.route.destinations:
                self._waiting[destination][new.event_id] = Waiting.of(new.event, new.raised_at)

    def next(self, destination: str) -> Waiting | None:
        """Faces and changes of state take turns, so that neither waits for a backlog of the other."""
        with self._lock:
            waiting = self._waiting[destination]
            faces_turn = self._faces_turn[destination] = not self._faces_turn.get(destination)
            first, second = (_next_face, _next_change) if faces_turn else (_next_change, _next_face)
            return first(waiting) or second(waiting)

    def contents(self, waiting: Waiting) -> outbox.Contents | None:
        """Its event and snapshot, unless they have been erased."""
        if new := self._writer.unstored(waiting.event_id):
            found: outbox.Contents | None = outbox.Contents(new.event, new.snapshots[0].jpeg if new.snapshots else None)
        else:
            found = outbox.contents(self._store, waiting.event_id)
        return found if found and not naming_erased_people(self._store, [found.event]) else None

    def settle(self, destination: str, settled: Iterable[Waiting]) -> int:
        """Returns how many were still waiting."""
        with self._lock:
            found = [each for each in settled if self._waiting[destination].pop(each.event_id, None)]
        for waiting in found:
            self._writer.submit(Settled(waiting.event_id, destination))
        return len(found)

    def drop_older(self, destination: str, than: float) -> int:
        return self.settle(destination, [each for each in self._listed(destination) if each.queued_at < than])

    def keep_newest(self, destination: str, count: int) -> int:
        return self.settle(destination, self._listed(destination)[:-count])

    def drop_erased(self) -> dict[str, int]:
        """Returns how many went with their events, by destination."""
        erased = outbox.take_erased(self._store)
        for destination in erased:
            # In this order, so that one which is being stored meanwhile is found in one place or the other.
            stored = [each for each in self._listed(destination) if not self._writer.unstored(each.event_id)]
            left = outbox.event_ids(self._store)
            self.settle(destination, [each for each in stored if each.event_id not in left])
        return erased

    def backlogs(self) -> dict[str, Backlog]:
        with self._lock:
            return {
                destination: Backlog(len(waiting), min(each.queued_at for each in waiting.values()))
                for destination, waiting in self._waiting.items()
                if waiting
            }

    def longest_wait(self, destination: str) -> float:
        with self._lock:
            oldest = next(iter(self._waiting[destination].values()), None)
        return time.monotonic() - oldest.waiting_since if oldest else 0.0

    def _listed(self, destination: str) -> list[Waiting]:
        with self._lock:
            return list(self._waiting[destination].values())


def _next_face(waiting: dict[str, Waiting]) -> Waiting | None:
    """The newest, but an unknown goes before the match that supersedes it."""
    chosen = _least_tried(each for each in reversed(waiting.values()) if not each.subject)
    earlier = waiting.get(chosen.supersedes) if chosen and chosen.supersedes else None
    return earlier if earlier and not earlier.failures else chosen


def _next_change(waiting: dict[str, Waiting]) -> Waiting | None:
    oldest: dict[object, Waiting] = {}
    return _least_tried(
        each for each in waiting.values() if each.subject and oldest.setdefault(each.subject, each) is each
    )


def _least_tried(candidates: Iterable[Waiting]) -> Waiting | None:
    """The first of those that are not resting."""
    now, chosen = time.monotonic(), None
    for candidate in candidates:
        if not candidate.failures:
            return candidate
        if candidate.rests_until <= now and (chosen is None or candidate.failures < chosen.failures):
            chosen = candidate
    return chosen
