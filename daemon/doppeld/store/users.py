"""The console's users, their logins and their API tokens."""

import hashlib
import secrets
import threading
import time
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias, get_args

import argon2

from doppel.errors import DoppelError
from doppeld.events import timestamp
from doppeld.store import audit, ledger
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError, NotFoundError
from doppeld.store.text import clean

Role: TypeAlias = Literal["viewer", "operator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each can do all that the one before can."""

SHORTEST_PASSWORD = 10
TOKEN_PREFIX = "doppeld_"

_hasher = argon2.PasswordHasher()
_hashing = threading.Lock()  # each hash takes 64 MB, so a burst of logins must queue


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    disabled: bool = False

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


@dataclass(frozen=True)
class Token:
    id: str
    user: str
    label: str
    role: Role
    created: str


def list_users(store: Store) -> list[User]:
    rows = store.db.execute("SELECT name, role, disabled FROM users ORDER BY name")
    return [User(name, role, bool(disabled)) for name, role, disabled in rows]


def get_user(store: Store, name: str) -> User:
    row = store.db.execute("SELECT * FROM users WHERE name = ?", (clean(name, "the user name"),)).fetchone()
    if not row:
        raise NotFoundError(f"there is no user called {name!r}")
    return User(row["name"], row["role"], bool(row["disabled"]))


def add_user(store: Store, actor: str, name: str, role: Role, password: str) -> User:
    name = clean(name, "the user name", 64)
    if not name[0].isalnum() or not all(c.isalnum() or c in ".-_@" or unicodedata.category(c)[0] == "M" for c in name):
        raise DoppelError("a user name starts with a letter or digit, and may also have . - _ and @")
    hashed = _hash_password(password)
    with store.write() as db:
        if not db.execute("INSERT OR IGNORE INTO users VALUES (?, ?, ?, 0)", (name, role, hashed)).rowcount:
            raise ConflictError(f"there is a user called {name!r} already")
        audit.record(store, actor, "added a user", detail=f"{name}, {role}")
    return User(name, role)


def update_user(
    store: Store,
    actor: str,
    name: str,
    *,
    role: Role | None = None,
    password: str | None = None,
    disabled: bool | None = None,
) -> User:
    """A new password ends their logins. Disabling ends their tokens too, for good."""
    name = get_user(store, name).name
    hashed = None if password is None else _hash_password(password)
    changes = [role, hashed and "new password", {True: "disabled", False: "enabled", None: None}[disabled]]
    with ledger.noting(store) as db:
        db.execute(
            "UPDATE users SET role = ifnull(?, role), password_hash = ifnull(?, password_hash),"
            " disabled = ifnull(?, disabled) WHERE name = ?",
            (role, hashed, disabled, name),
        )
        if disabled:
            ledger.note(store, *(f"token {token.id}" for token in list_tokens(store, name)))
            db.execute("DELETE FROM credentials WHERE user = ?", (name,))
        elif hashed:
            db.execute("DELETE FROM credentials WHERE user = ? AND label IS NULL", (name,))
        audit.record(store, actor, "changed a user", detail=", ".join(filter(None, [name, *changes])))
    return get_user(store, name)


def check_password(store: Store, name: str, password: str) -> User | None:
    """It takes as long whether or not the user exists."""
    query = "SELECT * FROM users WHERE name = ? AND NOT disabled"
    row = store.db.execute(query, (clean(name, "the user name"),)).fetchone()
    with _hashing:
        try:
            _hasher.verify(row["password_hash"] if row else _dummy_hash(), _password_bytes(password))
        except argon2.exceptions.VerifyMismatchError:
            return None
    return User(row["name"], row["role"])


def start_login(store: Store, user: User, hours: float) -> str:
    """Returns the secret for the cookie."""
    with store.write() as db:
        db.execute("DELETE FROM credentials WHERE expires_at < ?", (time.time(),))
        audit.record(store, user.name, "logged in")
        return _issue(store, user.name, None, None, time.time() + hours * 3600)[1]


def end_login(store: Store, secret: str) -> None:
    with store.write() as db:
        db.execute("DELETE FROM credentials WHERE secret_hash = ? AND label IS NULL", (_hash_secret(secret),))


def add_token(store: Store, actor: str, name: str, label: str, role: Role | None) -> tuple[str, str]:
    """Its id, and its secret, which cannot be had again."""
    with store.write():
        user = get_user(store, name)
        if user.disabled:
            raise ConflictError(f"{user.name} is disabled")
        if role and not user.may(role):
            raise DoppelError(f"a token cannot do more than its user, whose role is {user.role}")
        token_id, secret = _issue(store, user.name, clean(label, "the label", 100), role or user.role, None)
        audit.record(store, actor, "made a token", detail=f"{token_id}, for {user.name}")
    return token_id, secret


def list_tokens(store: Store, name: str | None = None) -> list[Token]:
    rows = store.db.execute(
        "SELECT id, user, label, role, created_at FROM credentials"
        " WHERE label IS NOT NULL AND user = ifnull(?, user) ORDER BY created_at",
        (name,),
    )
    return [Token(id, user, label, role, timestamp(created_at)) for id, user, label, role, created_at in rows]


def revoke_token(store: Store, actor: str, token_id: str, owner: str | None = None) -> None:
    """With ``owner``, only if it is theirs."""
    with ledger.noting(store) as db:
        if token_id not in {token.id for token in list_tokens(store, owner)}:
            raise NotFoundError("there is no such token")
        db.execute("DELETE FROM credentials WHERE id = ?", (token_id,))
        ledger.note(store, f"token {token_id}")
        audit.record(store, actor, "revoked a token", detail=token_id)


def identify(store: Store, secret: str) -> User | None:
    """Whose login or token this is, with the lesser of its role and theirs."""
    row = store.db.execute(
        "SELECT name, users.role, ifnull(credentials.role, users.role) FROM credentials JOIN users ON name = user"
        " WHERE secret_hash = ? AND NOT disabled AND ifnull(expires_at > ?, 1)",
        (_hash_secret(secret), time.time()),
    ).fetchone()
    return User(row[0], min(row[1], row[2], key=ROLES.index)) if row else None


def _issue(store: Store, name: str, label: str | None, role: Role | None, expires_at: float | None) -> tuple[str, str]:
    credential_id, secret = secrets.token_hex(6), (TOKEN_PREFIX if label else "login_") + secrets.token_urlsafe(32)
    store.db.execute(
        "INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?, ?)",
        (credential_id, _hash_secret(secret), name, label, role, time.time(), expires_at),
    )
    return credential_id, secret


def _hash_secret(secret: str) -> bytes:
    """Secrets are 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise DoppelError(f"a password needs at least {SHORTEST_PASSWORD} characters")
    with _hashing:
        return _hasher.hash(_password_bytes(password))


def _password_bytes(password: str) -> bytes:
    return unicodedata.normalize("NFC", password).encode(errors="surrogatepass")


@cache
def _dummy_hash() -> str:
    return _hasher.hash(secrets.token_bytes())
