"""What a matcher writes to the store, as values that can wait. Applying one twice does no harm."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

from doppeld import events
from doppeld.config.console import Retention
from doppeld.store import cooldowns, frigate, mqtt, outbox
from doppeld.store.amendments import amend_event
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.store.events import add_event
from doppeld.store.faces import StoredFace
from doppeld.store.people import name_of

if TYPE_CHECKING:
    _Event: TypeAlias = events.Event
else:
    _Event = dict[str, Any]  # msgspec cannot decode a union of TypedDicts


class Route(msgspec.Struct):
    """What the rules made of an event."""

    destinations: set[str] = set()
    sighted_by: set[str] = set()
    """The destinations whose "last seen" it moves, even during a cooldown."""
    started: list[cooldowns.Cooldown] = []


class NewEvent(msgspec.Struct, tag=True):
    event: _Event
    snapshots: Sequence[StoredFace]
    route: Route
    raised_at: float

    @property
    def event_id(self) -> str:
        return self.event["id"]


class Amended(msgspec.Struct, tag=True):
    event_id: str
    afterword: events.Afterword
    snapshots: Sequence[StoredFace] | None


class Settled(msgspec.Struct, tag=True):
    """A delivery was made, or given up."""

    event_id: str
    destination: str


class Retaining(msgspec.Struct, tag=True):
    """Whether a broker may hold these topics."""

    destination: str
    topics: list[str]
    held: bool


class BrokerUsed(msgspec.Struct, tag=True):
    """When a broker was last given names to retain, or None once they have been taken off it."""

    destination: str
    address: str
    used_at: float | None


class Paired(msgspec.Struct, tag=True):
    """The match, if any, whose name one of Frigate's events is to bear."""

    frigate_id: str
    event_id: str | None


class Watched(msgspec.Struct, tag=True):
    until: float
    expiry_clock: str


Change: TypeAlias = NewEvent | Amended | Settled | Retaining | BrokerUsed | Paired | Watched


def apply(store: Store, change: Change, retention: Retention) -> None:
    """Call it inside a transaction."""
    match change:
        case NewEvent(event, snapshots, route, raised_at):
            if add_event(store, event, snapshots, retention):
                outbox.add(store, event["id"], route.destinations, raised_at)
                for cooldown in route.started:
                    cooldowns.start(store, cooldown, events.unix_time(event))
                for destination in route.sighted_by:
                    mqtt.note_sighting(store, destination, event)
        case Amended():
            amend_event(store, change.event_id, change.afterword, change.snapshots)
        case Settled():
            outbox.remove(store, change.event_id, change.destination)
        case Retaining():
            (mqtt.note_retained if change.held else mqtt.note_withdrawn)(store, change.destination, change.topics)
        case BrokerUsed():
            mqtt.note_broker(store, change.destination, change.address, change.used_at)
        case Paired():
            frigate.pair(store, change.frigate_id, change.event_id)
        case Watched():
            store.set_setting("watched_until", repr(change.until))
            store.set_setting("expiry_clock", change.expiry_clock)


def event_id_of(change: Change) -> str | None:
    return change.event_id if isinstance(change, NewEvent | Amended | Settled) else None


def new_events(changes: Iterable[Change]) -> list[events.Event]:
    return [change.event for change in changes if isinstance(change, NewEvent)]


def naming_erased_people(store: Store, raised: Iterable[events.Event]) -> set[str]:
    """The ids of the events that name somebody who has been erased."""
    named = [(event["id"], person["id"]) for event in raised for person in events.people_named(event)]
    try:
        erased = {person for person in {person for _, person in named} if name_of(store, person) is None}
    except StoreError:
        return set()  # nobody can be erased from a watchlist that cannot be read
    return {event_id for event_id, person in named if person in erased}
