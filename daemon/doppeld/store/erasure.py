"""Erase people, photos and events, and note by id what is gone, so that a restore cannot bring it back."""

import math
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from doppel.errors import DoppelError
from doppeld.store import audit
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError, NotFoundError
from doppeld.store.events import get_event

LEDGER = "erased.txt"
"""A file of its own, because a restore often follows the loss of the database."""
HEADER = "doppeld erasures 1"
WORKSPACE = ".workspace"
"""Where a backup or a restore keeps its copy of the database."""
QUICK_REBUILD_BYTES = 200_000_000
_UNSCRUBBED, _REBUILT_AT = "unscrubbed", "rebuilt_at"


def erase_people(store: Store, actor: str, person_ids: Sequence[str]) -> bool:
    """Their photos, signatures, corrections, events and queued alerts go with them. Returns as ``scrub`` does."""
    with store.write() as db:
        for person_id in person_ids:
            if db.execute("DELETE FROM people WHERE id = ?", (person_id,)).rowcount:
                audit.record(store, actor, "erased", person=person_id)
        _note_erased(store, (f"person {person_id}" for person_id in person_ids))
    return scrub(store)


def erase_expired_people(store: Store, now: float | None = None) -> None:
    rows = store.db.execute("SELECT id FROM people WHERE expires_at <= ?", (now or time.time(),)).fetchall()
    if rows:
        erase_people(store, audit.RETENTION, [row["id"] for row in rows])


def erase_photo(store: Store, actor: str, photo_id: int) -> None:
    with store.write() as db:
        photo = db.execute("SELECT person_id, negative, created_at FROM faces WHERE id = ?", (photo_id,)).fetchone()
        if not photo:
            raise NotFoundError("there is no such photo")
        db.execute("DELETE FROM faces WHERE id = ?", (photo_id,))
        if not db.execute("SELECT 1 FROM faces WHERE person_id = ? AND negative = 0", photo[:1]).fetchone():
            raise ConflictError("this is their only photo: add another first, or erase the person")
        action = "erased a correction" if photo["negative"] else "erased a photo"
        audit.record(store, actor, action, person=photo["person_id"])
        _note_erased(store, [f"photo {photo['created_at']} {photo_id}"])
    scrub(store)


def erase_event(store: Store, actor: str, event_id: str) -> None:
    """With its snapshots and queued alerts: a false alert is a picture of somebody who was never enrolled."""
    with store.write() as db:
        record = get_event(store, event_id)
        if record.hold:
            raise ConflictError("this event is on hold: release it first")
        db.execute("DELETE FROM events WHERE id = ?", (event_id,))
        audit.record(store, actor, "erased an event", person=record.person_id, event=event_id)
        _note_erased(store, [f"event {event_id}"])
    scrub(store)


def note_revoked(store: Store, token_ids: Iterable[str]) -> None:
    _append(store, (f"token {token_id}" for token_id in token_ids))


def note_revoked_key(store: Store, public_key: str) -> None:
    """Not by name, which a new key may take."""
    _append(store, [f"key {public_key}"])


def read_ledger(path: Path) -> list[str]:
    header, *entries = (path.exists() and path.read_text("ascii", "replace").splitlines()) or [HEADER]
    if header != HEADER:
        raise DoppelError(f"{path} is not a list of erasures that this release can read")
    return entries


def erase_again(store: Store, entries: Iterable[str]) -> None:
    """Apply a ledger to a database that is older than it."""
    with store.write() as db:
        for entry in entries:
            match entry.split():
                case ["person", person_id]:
                    db.execute("DELETE FROM people WHERE id = ?", (person_id,))
                case ["photo", created_at, photo_id]:  # ids alone are used again after a restore
                    db.execute("DELETE FROM faces WHERE id = ? AND created_at = ?", (photo_id, float(created_at)))
                case ["event", event_id]:
                    db.execute("DELETE FROM events WHERE id = ?", (event_id,))
                case ["token", token_id]:
                    db.execute("DELETE FROM credentials WHERE id = ?", (token_id,))
                case ["key", public_key]:
                    db.execute("DELETE FROM node_keys WHERE public_key = ?", (public_key,))


def scrub(store: Store, spacing: float = math.inf) -> bool:
    """Clear what erasures left in the files. False if some may be left, for a later sweep to clear.

    Deleting zeroes a row, but not the stray copy that SQLite sometimes leaves in a page; only a rebuild does. New
    events wait while that runs, so a large store is rebuilt only if it has not been for ``spacing`` seconds.
    """
    if (store.home.path / WORKSPACE).exists():
        try:
            with store.home.exclusive("change", "a backup is under way"):  # else one was killed, and left its copy
                shutil.rmtree(store.home.path / WORKSPACE, ignore_errors=True)
        except DoppelError:
            return False
    if erasure := store.setting(_UNSCRUBBED):
        size = store.home.database.stat().st_size
        is_due = size <= QUICK_REBUILD_BYTES or abs(time.time() - float(store.setting(_REBUILT_AT) or 0)) >= spacing
        if is_due and shutil.disk_usage(store.home.path).free > 2 * size:
            store.set_setting(_REBUILT_AT, repr(time.time()))  # first, so that one which fails is spaced out too
            store.rebuild()
            with store.write() as db:  # unless another erasure has come since
                db.execute("DELETE FROM settings WHERE name = ? AND value = ?", (_UNSCRUBBED, erasure))
    return store.checkpoint() and not store.setting(_UNSCRUBBED)


def _note_erased(store: Store, entries: Iterable[str]) -> None:
    store.set_setting(_UNSCRUBBED, uuid.uuid4().hex)
    _append(store, entries)


def _append(store: Store, entries: Iterable[str]) -> None:
    """Called inside the transaction that erases them, which keeps other writers away."""
    with open(store.home.path / LEDGER, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as ledger:
        # The line break comes first, to end any line that a power cut left unfinished.
        ledger.write(("" if ledger.tell() else HEADER) + "".join(f"\n{entry}" for entry in entries))
        ledger.flush()
        os.fsync(ledger.fileno())
