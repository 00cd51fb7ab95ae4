"""The descriptions of enrolled faces, which are computed again for each new pack, Library or algorithm."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from doppeld.store.database import Store
from doppeld.store.faces import StoredFace


class Described(NamedTuple):
    person_id: str
    is_correction: bool
    from_camera: bool
    description: bytes


def undescribed_faces(store: Store, fingerprint: str) -> Iterator[tuple[int, StoredFace]]:
    """With their ids. They are read one at a time, so that memory stays flat."""
    missing = store.db.execute(
        "SELECT id FROM faces WHERE NOT EXISTS (SELECT 1 FROM descriptions WHERE face_id = id AND fingerprint = ?)",
        (fingerprint,),
    ).fetchall()
    for (face_id,) in missing:
        for row in store.db.execute("SELECT geometry, jpeg FROM faces WHERE id = ?", (face_id,)).fetchall():
            yield face_id, StoredFace(*row)


def add_descriptions(store: Store, fingerprint: str, described: Iterable[tuple[int, bytes]]) -> None:
    with store.write() as db:
        db.executemany(  # a face may have been erased meanwhile
            "INSERT OR IGNORE INTO descriptions SELECT id, ?, ? FROM faces WHERE id = ?",
            [(fingerprint, description, face_id) for face_id, description in described],
        )


def keep_only(store: Store, fingerprint: str) -> None:
    with store.write() as db:
        db.execute("DELETE FROM descriptions WHERE fingerprint != ?", (fingerprint,))


def drop_superseded(store: Store, fingerprint: str) -> None:
    """Those of the same pack and Library from another release. Any others belong to a switch that is under way."""
    superseded = "fingerprint != ?1 AND substr(fingerprint, instr(fingerprint, ':')) = substr(?1, instr(?1, ':'))"
    if store.db.execute(f"SELECT 1 FROM descriptions WHERE {superseded} LIMIT 1", (fingerprint,)).fetchall():
        with store.write() as db:
            db.execute(f"DELETE FROM descriptions WHERE {superseded}", (fingerprint,))


def in_force(store: Store, fingerprint: str) -> Iterator[Described]:
    """Of every photo and correction that has not expired, oldest first."""
    rows = store.db.execute(
        """SELECT person_id, negative, camera NOT NULL, description
           FROM faces JOIN people ON people.id = person_id JOIN descriptions ON face_id = faces.id
           WHERE fingerprint = :fingerprint
             AND ifnull(faces.expires_at > :now, 1) AND ifnull(people.expires_at > :now, 1)
           ORDER BY faces.id""",
        {"fingerprint": fingerprint, "now": time.time()},
    )
    return (Described(person, bool(negative), bool(camera), encoded) for person, negative, camera, encoded in rows)
