"""Remove what has outlived its time, or does not fit under the disk cap."""

import math
import sqlite3
import time
from collections.abc import Iterator

from doppeld.config.console import Retention
from doppeld.store import erasure, ledger
from doppeld.store.database import Store
from doppeld.store.upkeep import start_upkeep

_BATCH = 20
_SECONDS = 0.1
"""For each of a sweep's three parts."""
_UNHELD = "NOT IN (SELECT event_id FROM holds)"


def sweep(store: Store, retention: Retention, now: float | None = None) -> bool:
    """Works in short transactions, and returns within a fraction of a second. False if more is left."""
    now = now or time.time()
    people_done = erasure.erase_expired_people(store, now, _SECONDS)
    rest_done = store.write_in_turns(_removals(store.db, retention, now), _SECONDS)
    if people_done:
        start_upkeep(store).join(_SECONDS)
    ledger.write_out(store)
    return people_done and rest_done


def _removals(db: sqlite3.Connection, retention: Retention, now: float) -> Iterator[None]:
    events_end = now - retention.event_days * 86400
    db.execute("DELETE FROM faces WHERE expires_at <= ?", (now,))
    db.execute("DELETE FROM tallies WHERE hour < ?", (events_end // 3600,))
    while drop_strangers(db, time.time() - retention.unknown_face_hours * 3600, _BATCH):  # better early than late
        yield
    while _drop_events(db, events_end, _BATCH) + _drop_audit(db, now - retention.audit_days * 86400):
        yield
    while db.execute("SELECT bytes FROM history_size").fetchone()[0] > retention.max_megabytes * 1e6 and (
        drop_strangers(db, math.inf, 1) or _drop_events(db, math.inf, 1)
    ):
        yield


def _drop_audit(db: sqlite3.Connection, before: float) -> int:
    query = "DELETE FROM audit WHERE sequence IN (SELECT sequence FROM audit WHERE happened_at < ? LIMIT ?)"
    return db.execute(query, (before, _BATCH)).rowcount


def drop_strangers(db: sqlite3.Connection, before: float, limit: int, *, even_held: bool = False) -> int:
    """Remove the oldest snapshots of people who are not enrolled. Their anonymous events stay."""
    oldest = db.execute(
        f"SELECT event_id FROM pictured_strangers WHERE happened_at < ? AND (? OR event_id {_UNHELD})"
        " ORDER BY happened_at LIMIT ?",
        (before, even_held, limit),
    ).fetchall()
    db.executemany("DELETE FROM snapshots WHERE event_id = ?", oldest)
    db.executemany("DELETE FROM pictured_strangers WHERE event_id = ?", oldest)
    return len(oldest)


def _drop_events(db: sqlite3.Connection, before: float, limit: int) -> int:
    return db.execute(
        "DELETE FROM events WHERE sequence IN"
        f" (SELECT sequence FROM events WHERE happened_at < ? AND id {_UNHELD} ORDER BY happened_at LIMIT ?)",
        (before, limit),
    ).rowcount
