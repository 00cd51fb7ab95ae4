"""The list, by id, of what was erased or revoked, so that a restore cannot bring it back."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator

from doppel.errors import DoppelError
from doppeld.home import Home, replace_file
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.store.events import UNHELD_EVENTS_OF_PERSON

FILE = "erased.txt"
"""A file of its own, because a restore often follows the loss of the database."""
_HEADER = "doppeld erasures 1"


@contextlib.contextmanager
def noting(store: Store) -> Iterator[sqlite3.Connection]:
    """A transaction whose entries reach the file once it has committed, and never if it fails."""
    with store.write() as db:
        yield db
    with contextlib.suppress(StoreError, OSError):  # the change stands, and a sweep writes its entries later
        write_out(store)


def note(store: Store, *entries: str) -> None:
    """Call it inside the transaction that erases them."""
    store.db.executemany("INSERT INTO unwritten_erasures VALUES (?)", [(entry,) for entry in entries])


def write_out(store: Store) -> None:
    if store.db.in_transaction or not unwritten(store.db):
        return
    with (
        store.write() as db,
        open(store.home.path / FILE, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
    ):
        # The line break comes first, to end any line that a power cut left unfinished.
        file.write(("" if file.tell() else _HEADER) + "".join(f"\n{entry}" for entry in unwritten(db)))
        file.flush()
        os.fsync(file.fileno())
        db.execute("DELETE FROM unwritten_erasures")


def unwritten(db: sqlite3.Connection) -> list[str]:
    return [entry for (entry,) in db.execute("SELECT entry FROM unwritten_erasures ORDER BY rowid")]


def read(home: Home) -> list[str]:
    path = home.path / FILE
    header, *entries = (path.exists() and path.read_text("ascii", "replace").splitlines()) or [_HEADER]
    if header != _HEADER:
        raise DoppelError(f"{path} is not a list of erasures that this release can read")
    return entries


def replace(home: Home, entries: Iterable[str]) -> None:
    replace_file(home.path / FILE, "\n".join([_HEADER, *entries]).encode())


def apply(store: Store, entries: Iterable[str]) -> None:
    """To a database that is older than they are."""
    with store.write() as db:
        for entry in entries:
            match entry.split():
                case ["person", person_id]:
                    db.execute("DELETE FROM people WHERE id = ?", (person_id,))
                case ["expired", person_id]:
                    _expire_again(db, person_id)
                case ["photo", created_at, photo_id]:  # ids alone are used again after a restore
                    db.execute("DELETE FROM faces WHERE id = ? AND created_at = ?", (photo_id, float(created_at)))
                case ["event", event_id]:
                    db.execute("DELETE FROM events WHERE id = ?", (event_id,))
                case ["token", token_id]:
                    db.execute("DELETE FROM credentials WHERE id = ?", (token_id,))
                case ["key", public_key]:
                    db.execute("DELETE FROM node_keys WHERE public_key = ?", (public_key,))


def _expire_again(db: sqlite3.Connection, person_id: str) -> None:
    """They were kept for a hold. Their photos have entries of their own, so any left are of a later enrolment."""
    values = {"person": person_id, "now": time.time()}
    if not db.execute("SELECT 1 FROM faces WHERE person_id = :person", values).fetchone():
        db.execute("UPDATE people SET expires_at = min(ifnull(expires_at, :now), :now) WHERE id = :person", values)
        db.execute(f"DELETE FROM events WHERE id IN ({UNHELD_EVENTS_OF_PERSON})", values)
