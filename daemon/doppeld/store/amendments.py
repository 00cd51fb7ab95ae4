"""Add to a stored event what was learnt after it was raised."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from doppeld import events
from doppeld.store import cooldowns
from doppeld.store.database import Store

if TYPE_CHECKING:
    from doppeld.store.faces import StoredFace


def amend_event(
    store: Store, event_id: str, afterword: events.Afterword, snapshots: Sequence["StoredFace"] | None
) -> None:
    """Snapshots take the place of the event's own. An event that keeps no pictures gains none."""
    with store.write() as db:
        row = db.execute("SELECT body FROM events WHERE id = ?", (event_id,)).fetchone()
        if not row:
            return
        event = json.loads(row["body"])
        if "superseded_by" in afterword and "superseded_by" not in event["data"] and events.is_visit(event):
            _uncount(store, event)
            cooldowns.end_those_of(store, event)
        event["data"] |= afterword
        body = json.dumps(event, separators=(",", ":"))
        db.execute("UPDATE events SET body = ? WHERE id = ?", (body, event_id))
        db.execute("UPDATE history_size SET bytes = bytes + ?", (len(body) - len(row["body"]),))
        if snapshots is not None and db.execute("DELETE FROM snapshots WHERE event_id = ?", (event_id,)).rowcount:
            rows = [(event_id, place, *face) for place, face in enumerate(snapshots)]
            db.executemany("INSERT INTO snapshots VALUES (?, ?, ?, ?)", rows)


def supersede(store: Store, unknown_id: str, match_id: str) -> None:
    """With the match itself, so that no crash can leave a picture of the person that their erasure would miss."""
    amend_event(store, unknown_id, {"superseded_by": match_id}, ())


def _uncount(store: Store, unknown: events.FaceEvent) -> None:
    """The visit counts once, as a match."""
    data, hour = unknown["data"], events.unix_time(unknown) // 3600
    store.db.execute(
        "UPDATE tallies SET visits = visits - 1, summed_height = summed_height - ?"
        " WHERE hour = ? AND camera = ? AND type = ?",
        (data["box"][3], hour, data["camera"], unknown["type"]),
    )
    store.db.execute("DELETE FROM tallies WHERE hour = ? AND visits <= 0", (hour,))
