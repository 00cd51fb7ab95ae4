"""The deliveries that destinations have yet to take."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from doppeld.events import Event
from doppeld.store.database import Store
from doppeld.store.errors import StoreError


class Backlog(NamedTuple):
    size: int
    oldest: float
    """When its oldest delivery was queued, in Unix time."""


class Contents(NamedTuple):
    event: Event
    snapshot: bytes | None


def add(store: Store, event_id: str, destinations: Iterable[str], queued_at: float) -> None:
    with store.write() as db:
        db.executemany(
            "INSERT OR IGNORE INTO deliveries (destination, event_id, queued_at) VALUES (?, ?, ?)",
            [(destination, event_id, queued_at) for destination in destinations],
        )


def remove(store: Store, event_id: str, destination: str) -> None:
    with store.write() as db:
        db.execute("DELETE FROM deliveries WHERE event_id = ? AND destination = ?", (event_id, destination))


def deliveries(store: Store) -> Iterator[tuple[str, float, Event]]:
    """Each one's destination, time of queueing and event, oldest first."""
    rows = store.db.execute(
        "SELECT destination, queued_at, body FROM deliveries JOIN events ON events.id = event_id ORDER BY deliveries.id"
    )
    return ((destination, queued_at, json.loads(body)) for destination, queued_at, body in rows)


def event_ids(store: Store) -> set[str]:
    return {event_id for (event_id,) in store.db.execute("SELECT event_id FROM deliveries")}


def contents(store: Store, event_id: str) -> Contents | None:
    """The event and its best snapshot, unless it has been erased."""
    row = store.db.execute("SELECT body FROM events WHERE id = ?", (event_id,)).fetchone()
    snapshot = None
    with contextlib.suppress(StoreError):  # a damaged picture must not hold back its alert
        query = "SELECT jpeg FROM snapshots WHERE event_id = ? ORDER BY place LIMIT 1"
        snapshot = store.db.execute(query, (event_id,)).fetchone()
    return Contents(json.loads(row["body"]), snapshot and snapshot["jpeg"]) if row else None


def backlogs(store: Store) -> dict[str, Backlog]:
    rows = store.db.execute("SELECT destination, count(*), min(queued_at) FROM deliveries GROUP BY 1")
    return {destination: Backlog(size, oldest) for destination, size, oldest in rows}


def take_erased(store: Store) -> dict[str, int]:
    """How many deliveries have gone with their events since the last call, by destination."""
    if not store.db.execute("SELECT 1 FROM erased_deliveries").fetchone():
        return {}
    with store.write() as db:
        return dict(db.execute("DELETE FROM erased_deliveries RETURNING destination, count").fetchall())
