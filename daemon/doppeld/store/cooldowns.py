"""When each rule last alerted, so that it can stay quiet for a while."""

from typing import NamedTuple

from doppeld import events
from doppeld.store.database import Store


class Cooldown(NamedTuple):
    person_id: str | None
    rule: str
    type: str
    camera: str
    zone: str


def started(store: Store) -> dict[Cooldown, float]:
    """When each last began."""
    rows = store.db.execute("SELECT person_id, rule, type, camera, zone, alerted_at FROM cooldowns ORDER BY rowid")
    return {Cooldown(*row[:-1]): row["alerted_at"] for row in rows}


def start(store: Store, cooldown: Cooldown, seen_at: float) -> None:
    with store.write() as db:
        db.execute(
            # A candidate may have been erased since the event was made.
            """INSERT INTO cooldowns (person_id, rule, type, camera, zone, alerted_at) SELECT ?1, ?2, ?3, ?4, ?5, ?6
               WHERE ?1 IS NULL OR EXISTS (SELECT 1 FROM people WHERE id = ?1)""",
            (*cooldown, seen_at),
        )


def end_those_of(store: Store, event: events.Event) -> None:
    with store.write() as db:
        db.execute(
            "DELETE FROM cooldowns WHERE type = ? AND camera = ? AND alerted_at = ?",
            (event["type"], events.camera_of(event), events.unix_time(event)),
        )


def drop_older(store: Store, than: float) -> None:
    if store.db.execute("SELECT 1 FROM cooldowns WHERE alerted_at < ?", (than,)).fetchone():
        with store.write() as db:
            db.execute("DELETE FROM cooldowns WHERE alerted_at < ?", (than,))
