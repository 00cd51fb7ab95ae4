"""What each MQTT broker has been told, so that it can be kept true and taken back."""

import json
import time
from collections.abc import Iterable
from typing import NamedTuple

from doppeld import events
from doppeld.store.database import Store


class LastSeen(NamedTuple):
    person_id: str
    name: str
    group: str | None
    ever_seen: bool
    match: events.MatchEvent | None
    """The newest that a rule covered for the broker, until it expires."""


def last_seen(store: Store, destination: str, person_id: str | None = None) -> list[LastSeen]:
    """Of one person, or of everybody whose listing has not expired."""
    rows = store.db.execute(
        f"""SELECT people.id, name, group_name, destination NOT NULL, body FROM people
            LEFT JOIN mqtt_sightings ON mqtt_sightings.person_id = people.id AND destination = :destination
            LEFT JOIN events ON events.id = event_id
            WHERE (expires_at IS NULL OR expires_at > :now) {"AND people.id = :person" if person_id else ""}""",
        {"destination": destination, "person": person_id, "now": time.time()},
    )
    return [LastSeen(id, name, group, bool(seen), body and json.loads(body)) for id, name, group, seen, body in rows]


def note_sighting(store: Store, destination: str, match: events.Event) -> None:
    with store.write() as db:
        db.execute(
            # Cameras are judged independently, so this match may not be their latest.
            """INSERT INTO mqtt_sightings SELECT ?1, person_id, id FROM events WHERE id = ?2 AND person_id NOT NULL
               ON CONFLICT DO UPDATE SET event_id = ?2 WHERE NOT EXISTS (
                   SELECT 1 FROM events WHERE id = mqtt_sightings.event_id AND happened_at > ?3)""",
            (destination, match["id"], events.unix_time(match)),
        )


def sighted_after(store: Store, destination: str, sequence: int) -> list[str]:
    """The ids of the people last seen in an event that was stored after that one."""
    rows = store.db.execute(
        """SELECT events.person_id FROM events CROSS JOIN mqtt_sightings ON event_id = events.id
           WHERE sequence > ? AND destination = ?""",
        (sequence, destination),
    )
    return [person_id for (person_id,) in rows]


def retained_topics(store: Store) -> dict[str, set[str]]:
    """By destination, including those that have left the settings."""
    topics: dict[str, set[str]] = {}
    for destination, topic in store.db.execute("SELECT destination, topic FROM mqtt_retained"):
        topics.setdefault(destination, set()).add(topic)
    return topics


def note_retained(store: Store, destination: str, topics: Iterable[str]) -> None:
    with store.write() as db:
        db.executemany("INSERT OR IGNORE INTO mqtt_retained VALUES (?, ?)", [(destination, each) for each in topics])


def note_withdrawn(store: Store, destination: str, topics: Iterable[str]) -> None:
    """They stay on record while a broker that the destination used before may still have them."""
    with store.write() as db:
        if db.execute("SELECT count(*) <= 1 FROM mqtt_brokers WHERE destination = ?", (destination,)).fetchone()[0]:
            rows = [(destination, each) for each in topics]
            db.executemany("DELETE FROM mqtt_retained WHERE destination = ? AND topic = ?", rows)


def note_broker(store: Store, destination: str, address: str, used_at: float | None) -> None:
    """With no time, it retains no names any more."""
    with store.write() as db:
        if used_at is None:
            db.execute("DELETE FROM mqtt_brokers WHERE address = ?", (address,))
        else:
            db.execute("INSERT OR REPLACE INTO mqtt_brokers VALUES (?, ?, ?)", (address, destination, used_at))


def brokers_with_names(store: Store, used_since: float) -> set[str]:
    rows = store.db.execute("SELECT address FROM mqtt_brokers WHERE used_at > ?", (used_since,))
    return {address for (address,) in rows}
