"""The deliveries that destinations have yet to take."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass

from doppeld.events import Event
from doppeld.store.database import Store


@dataclass(frozen=True)
class Waiting:
    id: int
    queued_at: float
    event: Event
    snapshot: bytes | None


@dataclass(frozen=True)
class Backlog:
    size: int
    oldest: float
    """When its oldest delivery was queued, in Unix time."""


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, event: Event, destinations: Iterable[str]) -> None:
        with self._store.write() as db:
            db.executemany(
                "INSERT OR IGNORE INTO deliveries (destination, event_id, queued_at) VALUES (?, ?, ?)",
                [(destination, event["id"], time.time()) for destination in destinations],
            )

    def newest(self, destination: str, besides: Iterable[int]) -> Waiting | None:
        return self._first("id DESC", destination, besides)

    def at_random(self, destination: str, besides: Iterable[int]) -> Waiting | None:
        return self._first("random()", destination, besides)

    def remove(self, delivery: int) -> None:
        with self._store.write() as db:
            db.execute("DELETE FROM deliveries WHERE id = ?", (delivery,))

    def backlogs(self) -> dict[str, Backlog]:
        rows = self._store.db.execute("SELECT destination, count(*), min(queued_at) FROM deliveries GROUP BY 1")
        return {destination: Backlog(size, oldest) for destination, size, oldest in rows}

    def drop_older(self, destination: str, than: float) -> int:
        with self._store.write() as db:
            return db.execute(
                "DELETE FROM deliveries WHERE destination = ? AND queued_at < ?", (destination, than)
            ).rowcount

    def keep_newest(self, destination: str, count: int) -> int:
        """Returns how many were dropped."""
        with self._store.write() as db:
            return db.execute(
                """DELETE FROM deliveries
                   WHERE id IN (SELECT id FROM deliveries WHERE destination = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                (destination, count),
            ).rowcount

    def take_erased(self) -> dict[str, int]:
        """How many deliveries have gone with their events since the last call, by destination."""
        if not self._store.db.execute("SELECT 1 FROM erased_deliveries").fetchone():
            return {}
        with self._store.write() as db:
            return dict(db.execute("DELETE FROM erased_deliveries RETURNING destination, count").fetchall())

    def _first(self, order: str, destination: str, besides: Iterable[int]) -> Waiting | None:
        row = self._store.db.execute(
            f"""SELECT deliveries.id, queued_at, body,
                       (SELECT jpeg FROM snapshots WHERE event_id = events.id ORDER BY place LIMIT 1) AS jpeg
                FROM deliveries JOIN events ON events.id = deliveries.event_id
                WHERE deliveries.id = (
                    SELECT id FROM deliveries WHERE destination = ? AND id NOT IN (SELECT value FROM json_each(?))
                    ORDER BY {order} LIMIT 1)""",
            (destination, json.dumps(list(besides))),
        ).fetchone()
        return Waiting(row["id"], row["queued_at"], json.loads(row["body"]), row["jpeg"]) if row else None
