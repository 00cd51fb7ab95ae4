"""The thread that makes a matcher's changes, in order, so that nothing else waits for a store that fails."""

import contextlib
import itertools
import logging
import threading
import time
from collections.abc import Callable, Collection, Hashable

from doppeld.config.console import Retention
from doppeld.events import superseded_id
from doppeld.store import spool
from doppeld.store.changes import Change, NewEvent, Watched, apply, event_id_of, naming_erased_people, new_events
from doppeld.store.database import Store
from doppeld.store.errors import StoreError

log = logging.getLogger(__name__)

MAX_EVENTS = 10_000
"""Held in memory while the store cannot be written. Past this, the oldest go, and matches last."""
BATCH = 100
PROMPT_SECONDS = 0.3
"""How long anything waits for a commit. After that, the changes go to the spool."""
LOCK_SECONDS = 3.0
"""A lock that is held for longer is a problem."""
RETRY_SECONDS = 0.5
SILENT_DISK_SECONDS = 10.0
STOP_SECONDS = 1.0


class Writer(threading.Thread):
    def __init__(self, store: Store, retention: Retention) -> None:
        super().__init__(name="writer", daemon=True)
        self.store, self.retention = store, retention
        self.on_stored: Callable[[NewEvent], object] = lambda new: None
        self.waiting_events = self.dropped_events = 0
        self._waiting: dict[Hashable, Change] = {}
        """In order. A new event's key is its id, and only the newest ``Watched`` is kept."""
        self._changed, self._spooling = threading.Condition(), threading.Lock()
        self._progress_at = time.monotonic()
        self._failure = ""
        self._stopping = False
        self._spooled = spool.read(store.home)
        self._spool_due = 0.0
        self.submit(*self._spooled)

    def submit(self, *changes: Change) -> None:
        with self._changed:
            if not self._waiting:
                self._progress_at = time.monotonic()
            for change in changes:
                if isinstance(change, NewEvent):
                    self._make_room()
                    if unknown := self.unstored(superseded_id(change.event)):
                        unknown.snapshots = ()  # as in the store, where they would outlive the person's erasure
                    self._waiting[change.event_id] = change
                    self.waiting_events += 1
                else:
                    self._waiting[Watched if isinstance(change, Watched) else object()] = change
            self._changed.notify_all()

    def flush(self, patience: float = PROMPT_SECONDS) -> bool:
        """Whether everything is stored. It does not wait for a store that is already that far behind."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, patience - self._stalled_for())

    def waiting(self) -> list[Change]:
        with self._changed:
            return list(self._waiting.values())

    def unstored(self, event_id: str | None) -> NewEvent | None:
        change = self._waiting.get(event_id)
        return change if isinstance(change, NewEvent) else None

    def problem(self) -> str:
        """Why nothing can be stored, if that is so."""
        return self._failure or ("its disk does not answer" if self._stalled_for() > SILENT_DISK_SECONDS else "")

    def keep_spool(self) -> None:
        """Call it often, from a thread that may wait for the disk."""
        with self._spooling:
            if self._stopping or (not self._spooled and self._stalled_for() < PROMPT_SECONDS):
                return
            erased = self._discard_erased()
            changes = self.waiting()
            if changes != self._spooled and (erased or not changes or time.monotonic() >= self._spool_due):
                self._spool_due = time.monotonic() + len(changes) / 100  # a long one is written seldom
                with contextlib.suppress(OSError):  # the store's own failure tells of a full disk
                    spool.write(self.store.home, changes)
                    self._spooled = changes

    def stop(self) -> None:
        self.flush(STOP_SECONDS)
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._discard_erased()
        try:
            with self._spooling:
                spool.write_finally(self.store.home, self.waiting())
        except OSError as error:
            log.error("%d events could not be stored, and are lost: %s", self.waiting_events, error.strerror)
        else:
            if self.waiting_events:
                log.warning("%d events could not be stored yet, and are saved for the next start", self.waiting_events)

    def run(self) -> None:
        spool.reserve_room(self.store.home)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                batch = dict(itertools.islice(self._waiting.items(), BATCH))
            try:
                self._commit(batch)
            except (StoreError, OSError) as error:
                self._failure = str(error)
                time.sleep(RETRY_SECONDS)

    def _commit(self, batch: dict[Hashable, Change]) -> None:
        with self.store.write(LOCK_SECONDS):
            for change in batch.values():
                apply(self.store, change, self.retention)
        with self._changed:
            self._remove([key for key, change in batch.items() if self._waiting.get(key) is change])
            self._failure, self._progress_at = "", time.monotonic()
        for change in batch.values():
            if isinstance(change, NewEvent):
                self.on_stored(change)

    def _stalled_for(self) -> float:
        return time.monotonic() - self._progress_at if self._waiting else 0.0

    def _make_room(self) -> None:
        if self.waiting_events >= MAX_EVENTS:
            new = new_events(self._waiting.values())
            self._discard({next((event for event in new if event["type"] != "doppeld.match"), new[0])["id"]})
            self.dropped_events += 1

    def _discard_erased(self) -> bool:
        self._discard(erased := naming_erased_people(self.store, new_events(self.waiting())))
        return bool(erased)

    def _discard(self, event_ids: Collection[str]) -> None:
        if event_ids:
            with self._changed:
                self._remove([key for key, change in self._waiting.items() if event_id_of(change) in event_ids])

    def _remove(self, keys: list[Hashable]) -> None:
        for key in keys:
            self.waiting_events -= isinstance(self._waiting.pop(key), NewEvent)
        self._changed.notify_all()
