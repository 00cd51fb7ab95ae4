"""Which of Frigate's events are to bear which name. Triggers mark a label as due whenever that may have changed."""

from typing import NamedTuple

from doppeld.store.database import Store
from doppeld.store.people import name_of

_PERSON = """
    SELECT person_id FROM frigate_labels JOIN events AS named ON named.id = event_id
    WHERE frigate_id = ? AND NOT EXISTS (
        SELECT 1 FROM ratings CROSS JOIN events AS rated ON rated.id = ratings.event_id
        WHERE rating <= 2 AND (rated.person_id, rated.camera, rated.type) = (named.person_id, named.camera, named.type)
            AND json_extract(rated.body, '$.data.track') = json_extract(named.body, '$.data.track')
    )
"""
"""Who matched, unless any match of that visit is rated as somebody else."""


class Label(NamedTuple):
    frigate_id: str
    name: str
    """Empty if it is to be cleared."""


def pair(store: Store, frigate_id: str, event_id: str | None) -> None:
    """With no event, the label is taken back."""
    with store.write() as db:
        db.execute(
            "INSERT INTO frigate_labels (frigate_id, event_id) VALUES (?, (SELECT id FROM events WHERE id = ?))"
            " ON CONFLICT DO UPDATE SET event_id = excluded.event_id",
            (frigate_id, event_id),
        )


def next_due(store: Store) -> Label | None:
    """The newest, since Frigate's ids begin with the time. Its notification may still be on its way."""
    row = store.db.execute("SELECT max(frigate_id) FROM frigate_labels WHERE is_due").fetchone()
    return _label(store, row[0]) if row[0] else None


def note_written(store: Store, label: Label) -> None:
    """It stays due if it has changed meanwhile."""
    with store.write() as db:
        if _label(store, label.frigate_id) == label:
            db.execute("UPDATE frigate_labels SET is_due = 0 WHERE frigate_id = ?", (label.frigate_id,))
            db.execute("DELETE FROM frigate_labels WHERE frigate_id = ? AND event_id IS NULL", (label.frigate_id,))


def _label(store: Store, frigate_id: str) -> Label:
    row = store.db.execute(_PERSON, (frigate_id,)).fetchone()
    return Label(frigate_id, (row and name_of(store, row["person_id"])) or "")
