"""How each camera's visits ended, by the hour."""

from typing import NamedTuple

from doppeld.store.database import Store


class Tally(NamedTuple):
    camera: str
    type: str
    reason: str
    """Empty unless they were undetermined."""
    visits: int
    mean_face_height: float


def tallies_since(store: Store, since: float) -> list[Tally]:
    """By camera, commonest first."""
    rows = store.db.execute(
        "SELECT camera, type, reason, sum(visits), sum(summed_height) / sum(visits) FROM tallies WHERE hour >= ?"
        " GROUP BY camera, type, reason ORDER BY camera, sum(visits) DESC",
        (since // 3600,),
    )
    return [Tally(*row) for row in rows]
