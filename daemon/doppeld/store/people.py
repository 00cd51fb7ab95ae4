"""The enrolled people."""

import difflib
import json
import math
import sqlite3
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from doppel.errors import DoppelError
from doppeld.events import NamedPerson, timestamp
from doppeld.store import audit
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError, NotFoundError
from doppeld.store.text import clean, parse_time

EXPIRY_WARNING_DAYS = 14
FORGOTTEN = 0.0
"""The expiry of somebody who has been erased, while the last of their events go. Their entry has lost its name."""
_PEOPLE = f"(SELECT * FROM people WHERE expires_at IS NOT {FORGOTTEN}) AS people"

_SELECT = f"""
    SELECT *,
        (SELECT count(*) FROM faces WHERE person_id = people.id AND negative = 0) AS photos,
        (SELECT min(id) FROM faces WHERE person_id = people.id AND negative = 0) AS portrait,
        (SELECT max(happened_at) FROM events WHERE person_id = people.id) AS last_event_at
    FROM {_PEOPLE}
"""


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    group: str | None
    reason: str | None
    """Why they are listed."""
    created: str
    expires: str | None
    expires_soon: bool
    expired: bool
    """They are no longer named. Their entry stays for as long as an event of theirs is on hold."""
    photos: int
    portrait: int | None
    """The id of their first photo."""
    last_event: str | None


def list_people(store: Store, *, search: str = "", after: str = "", limit: int = -1) -> list[Person]:
    """In order of name, starting after that name. ``search`` is any part of a name or group, in any case."""
    wanted = clean(search, "the search").casefold() if search.strip() else ""
    store.db.create_function("is_wanted", 1, lambda text: wanted in (text or "").casefold())
    rows = store.db.execute(
        f"{_SELECT} WHERE name COLLATE NOCASE >= :after AND (name COLLATE NOCASE > :after OR name > :after)"
        " AND (is_wanted(name) OR is_wanted(group_name)) ORDER BY name COLLATE NOCASE, name LIMIT :limit",
        {"after": after, "limit": limit},
    )
    return [_person(row) for row in rows]


def count_people(store: Store) -> int:
    return int(store.db.execute(f"SELECT count(*) FROM {_PEOPLE}").fetchone()[0])


def count_by_group(store: Store) -> dict[str, int]:
    return dict(store.db.execute("SELECT group_name, count(*) FROM people WHERE group_name NOTNULL GROUP BY 1"))


def groups_of_listed(store: Store) -> list[str | None]:
    """One for each person whose listing has not expired."""
    rows = store.db.execute("SELECT group_name FROM people WHERE ifnull(expires_at > ?, 1)", (time.time(),))
    return [group for (group,) in rows]


def as_in_events(store: Store) -> dict[str, NamedPerson]:
    """Everybody, by id."""
    rows = store.db.execute(f"SELECT id, name, group_name FROM {_PEOPLE}")
    return {id: {"id": id, "name": name, "group": group} for id, name, group in rows}


def name_of(store: Store, person_id: str | None) -> str | None:
    row = store.db.execute(f"SELECT name FROM {_PEOPLE} WHERE id = ?", (person_id,)).fetchone()
    return str(row["name"]) if row else None


def next_expiry(store: Store, after: float) -> float:
    """When a listing or a correction next lapses, or infinity."""
    (soonest,) = store.db.execute(
        "SELECT min(expires_at) FROM (SELECT expires_at FROM people UNION ALL SELECT expires_at FROM faces)"
        " WHERE expires_at > ?",
        (after,),
    ).fetchone()
    return soonest or math.inf


def expiring_soon(store: Store, limit: int) -> list[Person]:
    rows = store.db.execute(
        f"{_SELECT} WHERE expires_at BETWEEN ? AND ? ORDER BY expires_at LIMIT ?", (time.time(), _warning_time(), limit)
    )
    return [_person(row) for row in rows]


def is_expired(store: Store, name: str) -> bool:
    query = "SELECT 1 FROM people WHERE name = ? AND expires_at <= ?"
    return bool(store.db.execute(query, (name, time.time())).fetchone())


def get_person(store: Store, person_id: str) -> Person:
    row = store.db.execute(f"{_SELECT} WHERE id = ?", (person_id,)).fetchone()
    if not row:
        raise NotFoundError("that person is not on the watchlist")
    return _person(row)


def get_people(store: Store, person_ids: Iterable[str]) -> list[Person]:
    """Those of them who are still on the list."""
    rows = store.db.execute(f"{_SELECT} WHERE id IN (SELECT value FROM json_each(?))", (json.dumps(list(person_ids)),))
    return [_person(row) for row in rows]


def find_person(store: Store, name: str) -> Person:
    """By exact name or id. A near miss is only suggested, since the caller may be about to erase them."""
    name = clean(name, "the name")
    row = store.db.execute(f"{_SELECT} WHERE name = ?1 OR id = ?1 ORDER BY name != ?1", (name,)).fetchone()
    if row:
        return _person(row)
    neighbours = (
        f"SELECT name FROM people WHERE name COLLATE NOCASE {side} ? ORDER BY name COLLATE NOCASE {order} LIMIT 200"
        for side, order in ((">=", "ASC"), ("<", "DESC"))
    )
    names = {known.casefold(): known for query in neighbours for (known,) in store.db.execute(query, (name,))}
    hint = "".join(f"; did you mean {names[near]!r}?" for near in difflib.get_close_matches(name.casefold(), names, 1))
    raise NotFoundError(f"nobody called {name!r} is enrolled{hint}")


def ensure_person(store: Store, name: str) -> str:
    """The id of the person of that name, who is added if they are new."""
    name = clean(name, "the name")
    with store.write() as db:
        db.execute(
            "INSERT INTO people (id, name, created_at) VALUES (?, ?, ?) ON CONFLICT (name) DO NOTHING",
            (uuid.uuid4().hex, name, time.time()),
        )
        return str(db.execute("SELECT id FROM people WHERE name = ?", (name,)).fetchone()[0])


def start_listing(store: Store, person_id: str) -> bool:
    """False if they have photos. Else their entry is new, or outlasted its expiry for a hold, and is cleared."""
    with store.write() as db:
        return bool(
            db.execute(
                "UPDATE people SET group_name = NULL, reason = NULL, expires_at = NULL"
                " WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM faces WHERE person_id = ?1)",
                (person_id,),
            ).rowcount
        )


def check_details(details: Mapping[str, str | None]) -> dict[str, str | float | None]:
    """Columns and values for any of ``name``, ``group``, ``reason`` and ``expires``. An empty one is cleared."""
    columns: dict[str, str | float | None] = {}
    if "name" in details:
        columns["name"] = clean(details["name"] or "", "the name")
    for key, column, longest in (("group", "group_name", 100), ("reason", "reason", 1000)):
        if key in details:
            text = (details[key] or "").strip()
            columns[column] = clean(text, f"the {key}", longest) if text else None
    if "expires" in details:
        text = details["expires"] or ""
        columns["expires_at"] = expires_at = parse_time(text, future=True) if text else None
        if expires_at is not None and expires_at <= time.time():
            raise DoppelError(f"the expiry {text} is in the past, and would erase them at once")
    return columns


def update_person(store: Store, actor: str, person_id: str, details: Mapping[str, str | None]) -> Person:
    columns = check_details(details)
    with store.write() as db:
        person = get_person(store, person_id)
        if "expires_at" in columns and person.expired and not person.photos:
            raise ConflictError("their listing has expired, and their photos are erased: enrol them again")
        if db.execute("SELECT 1 FROM people WHERE name = ? AND id != ?", (columns.get("name"), person_id)).fetchone():
            raise ConflictError(f"somebody else is already called {columns['name']!r}")
        if columns:
            assignments = ", ".join(f"{column} = :{column}" for column in columns)
            db.execute(f"UPDATE people SET {assignments} WHERE id = :id", {**columns, "id": person_id})
            audit.record(store, actor, "edited", person=person_id, detail=", ".join(details))
        return get_person(store, person_id)


def _warning_time() -> float:
    return time.time() + EXPIRY_WARNING_DAYS * 86400


def _person(row: sqlite3.Row) -> Person:
    expires_at, last_event_at = row["expires_at"], row["last_event_at"]
    return Person(
        id=row["id"],
        name=row["name"],
        group=row["group_name"],
        reason=row["reason"],
        created=timestamp(row["created_at"]),
        expires=expires_at and timestamp(expires_at),
        expires_soon=expires_at is not None and time.time() < expires_at < _warning_time(),
        expired=expires_at is not None and expires_at <= time.time(),
        photos=row["photos"],
        portrait=row["portrait"],
        last_event=last_event_at and timestamp(last_event_at),
    )
