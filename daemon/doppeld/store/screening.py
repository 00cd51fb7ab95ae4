"""Blur the bystanders in photos that were stored whole, before version 2. Those with nobody else stay as they are."""

import functools
from pathlib import Path

from doppel.faces.detections import Detector
from doppel.models.packs import find_pack
from doppel.models.runtime import CPU
from doppeld.store.bystanders import find_bystanders
from doppeld.store.database import Store
from doppeld.store.faces import pack_snapshot, unpack_face
from doppeld.store.scrubbing import ask_for_scrub, scrub


def screen_old_photos(store: Store, *, person_id: str | None = None, photo_id: int | None = None) -> None:
    """All that are left, or only those that are about to be shown."""
    waiting = store.db.execute(
        "SELECT id FROM unscreened_faces CROSS JOIN faces ON id = face_id"
        " WHERE person_id = ifnull(?, person_id) AND id = ifnull(?, id)",
        (person_id, photo_id),
    ).fetchall()
    if sum(_screen(store, face_id) for (face_id,) in waiting):
        scrub(store, patience=0)


def _screen(store: Store, face_id: int) -> bool:
    """Whether it was changed. Its digest and descriptions stay: it is still the same photo of the same face."""
    stored = store.db.execute("SELECT geometry, jpeg FROM faces WHERE id = ?", (face_id,)).fetchone()
    if not stored:
        return False
    face = unpack_face(*stored)
    bystanders = find_bystanders(face, _detector(store.setting("pack") or "", store.home.models))
    blurred = pack_snapshot(face, bystanders).jpeg if bystanders else None
    with store.write() as db:
        if not (db.execute("DELETE FROM unscreened_faces WHERE face_id = ?", (face_id,)).rowcount and blurred):
            return False
        db.execute("UPDATE faces SET jpeg = ? WHERE id = ?", (blurred, face_id))
        ask_for_scrub(store)
    return True


@functools.lru_cache(1)
def _detector(pack: str, models: Path) -> Detector:
    return find_pack(pack, models).load_detector(models, CPU)
