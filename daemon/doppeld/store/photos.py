"""A person's enrolled photos, and the corrections that say who is not them."""

import hashlib
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from doppeld.events import timestamp
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError, NotFoundError

if TYPE_CHECKING:
    from doppeld.store.faces import StoredFace


@dataclass(frozen=True)
class PhotoRecord:
    id: int
    correction: bool
    """It shows somebody who was mistaken for the person."""
    created: str
    expires: str | None
    camera: str | None
    """Where it was seen, if it was taken from an event."""


def add_photo(
    store: Store,
    person_id: str,
    face: "StoredFace",
    fingerprint: str,
    description: bytes,
    lapses: float | None = None,
    *,
    camera: str | None = None,
    original: bytes | None = None,
) -> int | None:
    """Its id, or None if the person has it already. With a time when it ``lapses``, it is a correction.

    A repeat is known by the ``original`` JPEG, from before any blurring, of which only a digest is kept.
    """
    digest, negative = _digest(original or face.jpeg), lapses is not None
    with store.write() as db:
        known = db.execute("SELECT negative FROM faces WHERE person_id = ? AND digest = ?", (person_id, digest))
        if row := known.fetchone():
            if row["negative"] != negative:
                kind = 'a "not this person" example' if row["negative"] else "one of their photos"
                raise ConflictError(f"this face is already {kind}; remove that first")
            return None
        face_id = db.execute(
            "INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (person_id, negative, time.time(), lapses, face.geometry, face.jpeg, digest, camera),
        ).lastrowid
        db.execute("INSERT INTO descriptions VALUES (?, ?, ?)", (face_id, fingerprint, description))
        return face_id


def enrolled_as(store: Store, jpeg: bytes) -> list[str]:
    """The names of those who have this very picture among their photos."""
    query = "SELECT name FROM faces JOIN people ON people.id = person_id WHERE digest = ? AND negative = 0"
    return [name for (name,) in store.db.execute(query, (_digest(jpeg),))]


def is_correction(store: Store, person_id: str, jpeg: bytes) -> bool:
    query = "SELECT 1 FROM faces WHERE person_id = ? AND digest = ? AND negative = 1"
    return bool(store.db.execute(query, (person_id, _digest(jpeg))).fetchone())


def count_faces(store: Store) -> int:
    """Everybody's photos and corrections."""
    return int(store.db.execute("SELECT count(*) FROM faces").fetchone()[0])


def list_photos(store: Store, person_id: str) -> list[PhotoRecord]:
    rows = store.db.execute(
        "SELECT id, negative, created_at, expires_at, camera FROM faces WHERE person_id = ? ORDER BY id", (person_id,)
    )
    return [
        PhotoRecord(id, bool(negative), timestamp(made), end and timestamp(end), camera)
        for id, negative, made, end, camera in rows
    ]


def get_photo(store: Store, photo_id: int) -> tuple[bytes, bytes]:
    """Its geometry and its JPEG."""
    row = store.db.execute("SELECT geometry, jpeg FROM faces WHERE id = ?", (photo_id,)).fetchone()
    if not row:
        raise NotFoundError("there is no such photo")
    return row["geometry"], row["jpeg"]


def encoded_descriptions(store: Store, person_id: str, fingerprint: str, limit: int) -> dict[int, bytes]:
    """Those of a person's first photos, by photo id."""
    rows = store.db.execute(
        "SELECT id, description FROM faces JOIN descriptions ON face_id = id"
        " WHERE person_id = ? AND negative = 0 AND fingerprint = ? ORDER BY id LIMIT ?",
        (person_id, fingerprint, limit),
    )
    return dict(rows.fetchall())


def _digest(jpeg: bytes) -> bytes:
    return hashlib.sha256(jpeg).digest()
