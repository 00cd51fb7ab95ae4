"""Add to a stored event what was learnt after it was raised."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from doppeld import events
from doppeld.store import cooldowns
from doppeld.store.database import Store

if TYPE_CHECKING:
    from doppeld.store.faces import StoredFace


def amend_event(store: Store, event_id: str, afterword: events.Afterword, snapshots: Sequence["StoredFace"]) -> None:
    """The snapshots take the place of the event's own. An event that keeps no pictures gains none."""
    with store.write() as db:
        if not _add_to_body(store, event_id, afterword):
            return
        has_pictures = db.execute("SELECT 1 FROM snapshots WHERE event_id = ?", (event_id,)).fetchone()
        if has_pictures and snapshots:
            db.execute("DELETE FROM snapshots WHERE event_id = ?", (event_id,))
            rows = [(event_id, place, *face) for place, face in enumerate(snapshots)]
            db.executemany("INSERT INTO snapshots VALUES (?, ?, ?, ?)", rows)


def supersede(store: Store, unknown_id: str, match_id: str) -> None:
    """The visit counts once, as a match. The unknown's pictures go, or they would outlive the person's erasure."""
    with store.write() as db:
        unknown = _add_to_body(store, unknown_id, {"superseded_by": match_id})
        if not unknown:
            return
        db.execute("DELETE FROM snapshots WHERE event_id = ?", (unknown_id,))
        db.execute("DELETE FROM pictured_strangers WHERE event_id = ?", (unknown_id,))
        cooldowns.end_those_of(store, unknown)
        data, hour = unknown["data"], events.unix_time(unknown) // 3600
        db.execute(
            "UPDATE tallies SET visits = visits - 1, summed_height = summed_height - ?"
            " WHERE hour = ? AND camera = ? AND type = ?",
            (data["box"][3], hour, data["camera"], unknown["type"]),
        )
        db.execute("DELETE FROM tallies WHERE hour = ? AND visits <= 0", (hour,))


def _add_to_body(store: Store, event_id: str, afterword: events.Afterword) -> events.FaceEvent | None:
    """None if the event is no longer there."""
    row = store.db.execute("SELECT body FROM events WHERE id = ?", (event_id,)).fetchone()
    if not row:
        return None
    event = json.loads(row["body"])
    event["data"] |= afterword
    body = json.dumps(event, separators=(",", ":"))
    store.db.execute("UPDATE events SET body = ? WHERE id = ?", (body, event_id))
    store.db.execute("UPDATE history_size SET bytes = bytes + ?", (len(body) - len(row["body"]),))
    amended: events.FaceEvent = event
    return amended
