"""What each MQTT broker has been told, so that it can be kept true and taken back."""

import json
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
    """The newest that the broker was sent, until it expires."""


def last_seen(store: Store, destination: str, person_id: str | None = None) -> list[LastSeen]:
    """Of one person, or of everybody."""
    rows = store.db.execute(
        f"""SELECT people.id, name, group_name, destination NOT NULL, body FROM people
            LEFT JOIN mqtt_sightings ON mqtt_sightings.person_id = people.id AND destination = :destination
            LEFT JOIN events ON events.id = event_id {"WHERE people.id = :person" if person_id else ""}""",
        {"destination": destination, "person": person_id},
    )
    return [LastSeen(id, name, group, bool(seen), body and json.loads(body)) for id, name, group, seen, body in rows]


def note_sighting(store: Store, destination: str, match: events.MatchEvent) -> None:
    with store.write() as db:
        db.execute(
            # A backlog is sent newest first, so this match may not be their latest.
            """INSERT INTO mqtt_sightings SELECT ?1, person_id, id FROM events WHERE id = ?2 AND person_id NOT NULL
               ON CONFLICT DO UPDATE SET event_id = ?2 WHERE NOT EXISTS (
                   SELECT 1 FROM events WHERE id = mqtt_sightings.event_id AND happened_at > ?3)""",
            (destination, match["id"], events.unix_time(match)),
        )


def retained_topics(store: Store, destination: str) -> list[str]:
    rows = store.db.execute("SELECT topic FROM mqtt_retained WHERE destination = ?", (destination,))
    return [row["topic"] for row in rows]


def note_retained(store: Store, destination: str, topics: Iterable[str]) -> None:
    with store.write() as db:
        db.executemany("INSERT OR IGNORE INTO mqtt_retained VALUES (?, ?)", [(destination, each) for each in topics])


def note_withdrawn(store: Store, destination: str, topic: str) -> None:
    with store.write() as db:
        db.execute("DELETE FROM mqtt_retained WHERE destination = ? AND topic = ?", (destination, topic))
