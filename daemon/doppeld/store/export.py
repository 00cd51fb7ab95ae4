"""All that is held on one person, as a ZIP file."""

import dataclasses
import json
import zipfile
from typing import IO, Any

import numpy as np

from doppeld import codec
from doppeld.store import audit, events, people, photos
from doppeld.store.database import Store
from doppeld.store.faces import unpack_face
from doppeld.store.screening import screen_old_photos

VERSION = 1


def export_person(store: Store, actor: str, person_id: str, destination: IO[bytes]) -> None:
    """What belongs to others is left out: a near miss's other candidates, and faces that may not be theirs."""
    person = people.get_person(store, person_id)
    audit.record(store, actor, "exported", person=person_id)
    screen_old_photos(store, person_id=person_id)
    with zipfile.ZipFile(destination, "w") as archive:
        contents = {
            "version": VERSION,
            "person": person,
            "photos": [_photo(store, archive, photo) for photo in photos.list_photos(store, person_id)],
            "events": [_event(store, archive, event_id, person_id) for event_id in _event_ids(store, person_id)],
            "audit": audit.list_entries(store, person=person_id),
        }
        text = json.dumps(contents, ensure_ascii=False, default=_plain)
        archive.writestr("person.json", text, zipfile.ZIP_DEFLATED)


def _photo(store: Store, archive: zipfile.ZipFile, photo: photos.PhotoRecord) -> dict[str, Any]:
    if photo.correction:
        return vars(photo)
    rows = store.db.execute("SELECT fingerprint, description FROM descriptions WHERE face_id = ?", (photo.id,))
    signatures = {fingerprint: _signature(encoded) for fingerprint, encoded in rows.fetchall()}
    face = _face(archive, f"photos/{photo.id}.jpg", *photos.get_photo(store, photo.id))
    return {**vars(photo), **face, "signatures": signatures}


def _signature(encoded: bytes) -> Any:
    """With whatever fields it was stored with: an older fingerprint's are not today's."""
    try:
        return codec.decode(encoded, Any)
    except ValueError:
        return encoded


def _event_ids(store: Store, person_id: str) -> list[str]:
    query = f"SELECT id FROM events WHERE id IN ({events.EVENTS_OF_PERSON}) ORDER BY happened_at"
    rows = store.db.execute(query, {"person": person_id})
    return [event_id for (event_id,) in rows]


def _event(store: Store, archive: zipfile.ZipFile, event_id: str, person_id: str) -> dict[str, Any]:
    record = events.get_event(store, event_id)
    if record.event["type"] == "doppeld.possible":
        data = record.event["data"]
        data["candidates"] = [candidate for candidate in data["candidates"] if candidate["id"] == person_id]
    if record.person_id != person_id:
        return {"event": record.event}
    crops = _own_crops(store, record, person_id)
    snapshots = [_face(archive, f"events/{event_id}-{place}.jpg", *crop) for place, crop in enumerate(crops)]
    review = {key: getattr(record, key) for key in ("rating", "rated_by", "hold", "held_by")}
    return {"event": record.event, "snapshots": snapshots, **review}


def _own_crops(store: Store, record: events.Record, person_id: str) -> list[tuple[bytes, bytes]]:
    """None of a near miss, or of an alert that an operator rejected or corrected: those may show a stranger."""
    if record.event["type"] != "doppeld.match" or record.rating in (1, 2):
        return []
    crops = [events.get_snapshot(store, record.event["id"], place) for place in range(record.snapshots)]
    return [] if any(photos.is_correction(store, person_id, jpeg) for _, jpeg in crops) else crops


def _face(archive: zipfile.ZipFile, name: str, geometry: bytes, jpeg: bytes) -> dict[str, Any]:
    archive.writestr(name, jpeg)
    archive.writestr(name.replace(".jpg", ".mesh.json"), json.dumps(unpack_face(geometry, jpeg).mesh.tolist()))
    return {"file": name}


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    return value.tolist() if isinstance(value, np.ndarray) else dataclasses.asdict(value)
