"""What a judge hands on to be stored."""

from collections.abc import Sequence
from typing import NamedTuple

from doppel.visits.decisions import Decision
from doppeld import events
from doppeld.transport import wire


class Finding(NamedTuple):
    event: events.FaceEvent
    crops: Sequence[wire.Crop]
    """The best ones, best first."""
    decision: Decision


class Amendment(NamedTuple):
    """For an event that was raised before its visit was over. It alerts nobody."""

    event_id: str
    afterword: events.Afterword
    crops: Sequence[wire.Crop] | None
    """To take the place of the event's own, which None leaves as they are."""
