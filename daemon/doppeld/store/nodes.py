"""The public halves of the keys with which other hosts may join."""

import time

from doppel.errors import DoppelError
from doppeld.store import ledger
from doppeld.store.database import Store


def allow_key(store: Store, name: str, public_key: str) -> None:
    with store.write() as db:
        if name in allowed_keys(store).values():
            raise DoppelError(f"there is already a key named {name}; revoke it first")
        db.execute("INSERT INTO node_keys VALUES (?, ?, ?)", (name, public_key, time.time()))


def revoke_key(store: Store, name: str) -> None:
    with ledger.noting(store) as db:
        key = db.execute("SELECT public_key FROM node_keys WHERE name = ?", (name,)).fetchone()
        if not key:
            raise DoppelError(f"there is no key named {name}")
        db.execute("DELETE FROM node_keys WHERE name = ?", (name,))
        ledger.note(store, f"key {key['public_key']}")  # not by name, which a new key may take


def allowed_keys(store: Store) -> dict[str, str]:
    """Names by public key."""
    return dict(store.db.execute("SELECT public_key, name FROM node_keys ORDER BY name").fetchall())
