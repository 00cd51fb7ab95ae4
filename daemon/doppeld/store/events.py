"""The history of events, with their snapshots, ratings and holds."""

import heapq
import itertools
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from doppel.errors import DoppelError
from doppeld import events
from doppeld.events import Event
from doppeld.store import amendments, audit
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError, NotFoundError
from doppeld.store.people import name_of
from doppeld.store.text import clean, parse_time

if TYPE_CHECKING:
    from doppeld.config.console import Retention
    from doppeld.store.faces import StoredFace

RATINGS = {1: "Sure different", 2: "Think different", 3: "Don't know", 4: "Think the same", 5: "Sure the same"}
"""The scale of Lamba et al. (2011)."""

EVENTS_OF_PERSON = """
    SELECT id FROM events WHERE person_id = :person
    UNION ALL SELECT event_id FROM runners_up WHERE person_id = :person
"""
UNHELD_EVENTS_OF_PERSON = f"SELECT id FROM ({EVENTS_OF_PERSON}) WHERE id NOT IN (SELECT event_id FROM holds)"
HOLDS_OF_PERSON = """
    SELECT event_id FROM holds CROSS JOIN events ON events.id = event_id WHERE person_id = :person
    UNION ALL SELECT event_id FROM holds CROSS JOIN runners_up USING (event_id) WHERE person_id = :person
"""

_SELECT = """
    SELECT sequence, happened_at, body, person_id, rating, rated_by, holds.reason, held_by,
        (SELECT count(*) FROM snapshots WHERE event_id = events.id) AS snapshots
    FROM events LEFT JOIN ratings ON ratings.event_id = events.id LEFT JOIN holds ON holds.event_id = events.id
"""


@dataclass(frozen=True)
class Record:
    """An event, and what is known of it since."""

    event: Event
    """As it was sent, but with its people's current names."""
    cursor: str
    """Pass it as ``before`` to list older events."""
    person_id: str | None
    """Who matched, or a near miss's likeliest candidate."""
    snapshots: int
    rating: int | None
    rated_by: str | None
    hold: str | None
    """Why it is kept past its time, if it is."""
    held_by: str | None


@dataclass(frozen=True)
class Filter:
    person_id: str | None = None
    camera: str | None = None
    outcomes: Sequence[str] = ()
    since: float = -math.inf
    until: float = math.inf


def event_filter(
    person_id: str | None, camera: str | None, outcomes: Sequence[str], since: str | None, until: str | None
) -> Filter:
    """From what a user typed."""
    if unknown := set(outcomes) - set(events.KINDS):
        raise DoppelError(f"{min(unknown)!r} is not an outcome; choose from {', '.join(events.KINDS)}")
    start, end = parse_time(since) if since else -math.inf, parse_time(until) if until else math.inf
    return Filter(person_id, clean(camera, "the camera") if camera else None, outcomes, start, end)


def add_event(store: Store, event: Event, snapshots: Sequence["StoredFace"], retention: "Retention") -> bool:
    """False, with nothing stored, if it is there already or names somebody who has been erased."""
    happened_at, camera = events.unix_time(event), events.camera_of(event)
    named = [person["id"] for person in events.people_named(event)]
    with store.write() as db:
        if not all(name_of(store, person) for person in named):
            return False
        body = json.dumps(event, separators=(",", ":"))
        added = db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
            (event["id"], event["type"], happened_at, camera, named[0] if named else None, body),
        )
        if not added.rowcount:
            return False
        db.executemany("INSERT INTO runners_up VALUES (?, ?)", [(event["id"], person) for person in named[1:]])
        if snapshots and (named or retention.unknown_face_hours):
            rows = [(event["id"], place, *face) for place, face in enumerate(snapshots)]
            db.executemany("INSERT INTO snapshots VALUES (?, ?, ?, ?)", rows)
            if not named:
                db.execute("INSERT INTO pictured_strangers VALUES (?, ?)", (event["id"], happened_at))
        if unknown_id := events.superseded_id(event):
            amendments.supersede(store, unknown_id, event["id"])
        if events.shows_face(event) and events.is_visit(event):
            reason, height = events.reason_of(event) or "", event["data"]["box"][3]
            db.execute(
                "INSERT INTO tallies VALUES (?, ?, ?, ?, 1, ?) ON CONFLICT DO UPDATE"
                " SET visits = visits + 1, summed_height = summed_height + excluded.summed_height",
                (happened_at // 3600, camera, event["type"], reason, height),
            )
    return True


def list_events(store: Store, wanted: Filter, *, before: str | None = None, limit: int) -> list[Record]:
    """Newest first. The cost depends on the limit, not on how many events there are."""
    time, sequence = min(_parse_cursor(before), (wanted.until, 0))
    values = {**vars(wanted), "time": time, "sequence": sequence, "limit": limit}
    index = "person" if wanted.person_id else "camera" if wanted.camera else "type"
    narrowed = "".join(f" AND {column} = :{column}" for column in ("person_id", "camera") if values[column])
    # One ordered walk of an index for each type, merged here: with `type IN (...)`, SQLite would sort them all.
    walks = [
        store.db.execute(
            f"SELECT happened_at, sequence FROM events INDEXED BY events_by_{index} WHERE type = :type{narrowed}"
            " AND happened_at BETWEEN :since AND :time AND (happened_at < :time OR sequence < :sequence)"
            " ORDER BY happened_at DESC, sequence DESC LIMIT :limit",
            {**values, "type": events.PREFIX + kind},
        ).fetchall()
        for kind in (("match", "possible") if wanted.person_id else events.KINDS)
        if not wanted.outcomes or kind in wanted.outcomes
    ]
    newest = [row["sequence"] for row in itertools.islice(heapq.merge(*walks, key=tuple, reverse=True), limit)]
    rows = store.db.execute(
        f"{_SELECT} WHERE sequence IN (SELECT value FROM json_each(?)) ORDER BY happened_at DESC, sequence DESC",
        (json.dumps(newest),),
    )
    return [_record(store, row) for row in rows.fetchall()]


def all_events(store: Store, wanted: Filter) -> Iterator[Record]:
    """A page at a time, so that a slow reader holds neither much memory nor a transaction."""
    before = None
    while page := list_events(store, wanted, before=before, limit=500):
        yield from page
        before = page[-1].cursor


def events_after(store: Store, sequence: int, limit: int) -> dict[int, Record]:
    """By sequence number: the order in which they were stored."""
    rows = store.db.execute(f"{_SELECT} WHERE sequence > ? ORDER BY sequence LIMIT ?", (sequence, limit))
    return {row["sequence"]: _record(store, row) for row in rows.fetchall()}


def last_sequence(store: Store) -> int:
    return int(store.db.execute("SELECT coalesce(max(sequence), 0) FROM events").fetchone()[0])


def get_event(store: Store, event_id: str) -> Record:
    row = store.db.execute(f"{_SELECT} WHERE events.id = ?", (event_id,)).fetchone()
    if not row:
        raise NotFoundError("there is no such event; it may have expired or been erased")
    return _record(store, row)


def get_snapshot(store: Store, event_id: str, place: int) -> tuple[bytes, bytes]:
    """Its geometry and its JPEG."""
    query = "SELECT geometry, jpeg FROM snapshots WHERE event_id = ? AND place = ?"
    row = store.db.execute(query, (event_id, place)).fetchone()
    if not row:
        raise NotFoundError("no such picture is kept of this event")
    return row["geometry"], row["jpeg"]


def rate_event(store: Store, actor: str, event_id: str, rating: int) -> Record:
    """A rating is only a record: nothing is learnt from it."""
    with store.write() as db:
        person_id = get_event(store, event_id).person_id
        if not person_id:
            raise ConflictError("this event names nobody, so there is nothing to rate")
        db.execute("INSERT OR REPLACE INTO ratings VALUES (?, ?, ?)", (event_id, rating, actor))
        audit.record(store, actor, "rated", person=person_id, event=event_id, detail=RATINGS[rating].lower())
        return get_event(store, event_id)


def hold_event(store: Store, actor: str, event_id: str, reason: str | None) -> Record:
    """Keep an event past its time, or with no reason, stop doing so."""
    with store.write() as db:
        person_id = get_event(store, event_id).person_id
        db.execute("DELETE FROM holds WHERE event_id = ?", (event_id,))
        if reason is not None:
            db.execute("INSERT INTO holds VALUES (?, ?, ?)", (event_id, clean(reason, "the reason", 1000), actor))
        audit.record(store, actor, "released" if reason is None else "held", person=person_id, event=event_id)
        return get_event(store, event_id)


def count_holds(store: Store, person_id: str) -> int:
    return int(store.db.execute(f"SELECT count(*) FROM ({HOLDS_OF_PERSON})", {"person": person_id}).fetchone()[0])


def _parse_cursor(cursor: str | None) -> tuple[float, int]:
    if not cursor:
        return math.inf, 0
    try:
        time, sequence = cursor.split("_")
        return float(time), int(sequence[:18])
    except ValueError:
        raise DoppelError("`before` must be the cursor of a listed event") from None


def _record(store: Store, row: sqlite3.Row) -> Record:
    sequence, happened_at, body, *since = row
    event = json.loads(body)
    for person in events.people_named(event):
        for (name,) in store.db.execute("SELECT name FROM people WHERE id = ?", (person["id"],)).fetchall():
            person["name"] = name
    person_id, rating, rated_by, hold, held_by, snapshots = since
    return Record(event, f"{happened_at}_{sequence}", person_id, snapshots, rating, rated_by, hold, held_by)


def cameras_left_down(store: Store, cameras: Iterable[str]) -> list[str]:
    def last(camera: str, kind: str) -> float:
        query = "SELECT max(happened_at) FROM events WHERE camera = ? AND type = ?"
        return store.db.execute(query, (camera, kind)).fetchone()[0] or 0.0

    return [camera for camera in cameras if last(camera, "doppeld.camera.down") > last(camera, "doppeld.camera.up")]
