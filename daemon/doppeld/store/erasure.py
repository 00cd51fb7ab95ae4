"""Erase people, photos and events."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence

from doppeld.events import timestamp
from doppeld.store import audit, ledger
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError, NotFoundError, StoreError
from doppeld.store.events import HOLDS_OF_PERSON, UNHELD_EVENTS_OF_PERSON, count_holds, get_event
from doppeld.store.people import FORGOTTEN
from doppeld.store.scrubbing import ask_for_scrub, scrub

log = logging.getLogger(__name__)

_EVENTS_PER_STEP = 20
_FIRST_STEPS = 10
"""Enough to erase most people whole in one transaction."""


def erase_people(store: Store, actor: str, person_ids: Sequence[str]) -> bool:
    """Their photos, signatures, corrections, events and queued alerts go with them, held or not.

    If it raises, nothing has changed. If it returns False, they are off the list, and a sweep clears the rest.
    """
    with ledger.noting(store) as db:
        for person_id in person_ids:
            values = {"person": person_id, "forgotten": FORGOTTEN}
            if db.execute(
                "UPDATE people SET name = id, group_name = NULL, reason = NULL, expires_at = :forgotten"
                " WHERE id = :person",
                values,
            ).rowcount:
                db.execute(f"DELETE FROM holds WHERE event_id IN ({HOLDS_OF_PERSON})", values)
                db.execute("DELETE FROM faces WHERE person_id = :person", values)
                audit.record(store, actor, "erased", person=person_id)
                _note(store, f"person {person_id}")
        list(itertools.islice(_steps(store, FORGOTTEN, []), _FIRST_STEPS))
    return finish(store)


def erase_expired_people(store: Store, now: float, seconds: float = math.inf, name: str | None = None) -> bool:
    """All of them, or only the one of that name. False if some may be left.

    Whoever has an event on hold keeps that event and their entry, until it is released.
    """
    news: list[str] = []
    is_done = store.write_in_turns(_steps(store, now, news, name), seconds)
    for line in news:
        log.info("%s", line)
    return is_done


def erase_photo(store: Store, actor: str, photo_id: int) -> None:
    with ledger.noting(store) as db:
        photo = db.execute("SELECT person_id, negative, created_at FROM faces WHERE id = ?", (photo_id,)).fetchone()
        if not photo:
            raise NotFoundError("there is no such photo")
        db.execute("DELETE FROM faces WHERE id = ?", (photo_id,))
        if not db.execute("SELECT 1 FROM faces WHERE person_id = ? AND negative = 0", photo[:1]).fetchone():
            raise ConflictError("this is their only photo: add another first, or erase the person")
        action = "erased a correction" if photo["negative"] else "erased a photo"
        audit.record(store, actor, action, person=photo["person_id"])
        _note(store, f"photo {photo['created_at']} {photo_id}")
    finish(store)


def erase_event(store: Store, actor: str, event_id: str) -> None:
    """With its snapshots and queued alerts: a false alert is a picture of somebody who was never enrolled."""
    with ledger.noting(store) as db:
        record = get_event(store, event_id)
        if record.hold:
            raise ConflictError("this event is on hold: release it first")
        db.execute("DELETE FROM events WHERE id = ?", (event_id,))
        audit.record(store, actor, "erased an event", person=record.person_id, event=event_id)
        _note(store, f"event {event_id}")
    finish(store)


def finish(store: Store) -> bool:
    """What follows an erasure's commit. It must not raise, since the caller would report that nothing was erased."""
    try:
        is_clean = erase_expired_people(store, FORGOTTEN) and scrub(store)
        ledger.write_out(store)
        return is_clean
    except (StoreError, OSError):
        return False


def _steps(store: Store, now: float, news: list[str], name: str | None = None) -> Iterator[None]:
    """Erases those expired by ``now`` a little at a time: a regular may have a hundred thousand events."""
    expired = "SELECT id, expires_at FROM people WHERE expires_at <= :now"
    values = {"now": now, "name": name}
    for person_id, expires_at in store.db.execute(expired + " AND name = :name" * bool(name), values).fetchall():
        # Asked again at each step, since another writer may have renewed or erased them.
        while store.db.execute(f"{expired} AND id = :person", values | {"person": person_id}).fetchone():
            if not _erase_some(store, person_id, expires_at, news):
                break
            yield


def _erase_some(store: Store, person_id: str, expires_at: float, news: list[str]) -> bool:
    """False once nothing is left but what is on hold."""
    db, values = store.db, {"person": person_id}
    some = f"{UNHELD_EVENTS_OF_PERSON} LIMIT {_EVENTS_PER_STEP}"
    if db.execute(f"DELETE FROM events WHERE id IN ({some})", values).rowcount:
        _note(store)
    elif not count_holds(store, person_id):
        db.execute("DELETE FROM people WHERE id = :person", values)
        _note(store)
        if expires_at != FORGOTTEN:
            _note(store, f"person {person_id}")
            audit.record(store, audit.RETENTION, "erased", person=person_id)
            news.append(f"Erased person {person_id}, whose listing expired at {timestamp(expires_at)}")
    elif faces := db.execute("DELETE FROM faces WHERE person_id = :person RETURNING created_at, id", values).fetchall():
        db.execute("DELETE FROM mqtt_sightings WHERE person_id = :person", values)
        _note(store, *(f"photo {float(created_at)} {id}" for created_at, id in faces), f"expired {person_id}")
        audit.record(store, audit.RETENTION, "expired", person=person_id, detail="kept for what is on hold")
        news.append(f"The listing of person {person_id} has expired: erased all but what is on hold")
    else:
        return False
    return True


def _note(store: Store, *entries: str) -> None:
    ledger.note(store, *entries)
    ask_for_scrub(store)
