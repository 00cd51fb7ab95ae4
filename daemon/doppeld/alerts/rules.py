"""Which destinations hear of an event."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass

from doppeld import events
from doppeld.config import Config
from doppeld.config.alerts import Alerts, Rule
from doppeld.events import Event
from doppeld.store import cooldowns
from doppeld.store.changes import Route
from doppeld.store.cooldowns import Cooldown
from doppeld.store.database import Store

_REMEMBERED_UNKNOWNS = 1000


@dataclass(frozen=True)
class SharedGroups:
    """The watchlist groups whose matches a destination can hear of, and so whose names it may learn beforehand."""

    named: frozenset[str] | None = frozenset()
    """None for all, including the people in no group."""
    unrecorded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, config: Config, destination: str) -> "SharedGroups":
        rules = config.alerts.rules_in_force.values()
        wanted = [rule.groups for rule in rules if "match" in rule.events and destination in (rule.to or [destination])]
        return cls(
            None if None in wanted else frozenset(group for groups in wanted for group in groups or ()),
            frozenset(name for name, group in config.groups.items() if not group.record),
        )

    def __contains__(self, group: str | None) -> bool:
        return group not in self.unrecorded and (self.named is None or group in self.named)


class Router:
    """Applies the rules. It keeps the cooldowns in memory, so that it works while the store does not."""

    def __init__(self, started: dict[Cooldown, float]) -> None:
        self._started = started
        self._unknowns: deque[tuple[events.UnknownEvent, Route]] = deque(maxlen=_REMEMBERED_UNKNOWNS)
        """The latest, with where they went. A match may yet supersede one."""
        self._lock = threading.Lock()

    def route(self, settings: Alerts, event: Event) -> Route:
        """Starts the cooldowns of the rules that fire, so call it once for an event."""
        route, misinformed = Route(), self._take_back(events.superseded_id(event))
        for name, rule in settings.rules_in_force.items():
            if not (settings.destinations and _covers(rule, event)):
                continue
            destinations = [each for each in rule.to or settings.destinations if each != events.destination_of(event)]
            if events.shows_face(event):
                wanted = _wanted(name, rule, event)
                if not wanted:
                    continue
                if event["type"] == "doppeld.match":
                    route.sighted_by.update(each for each in destinations if _shows_last_seen(settings, each))
                if rule.cooldown_seconds:
                    fresh = self._start_fresh(wanted, events.unix_time(event), rule.cooldown_seconds)
                    route.started += fresh
                    destinations = [each for each in destinations if fresh or each in misinformed]
            route.destinations.update(destinations)
        self._remember(event, route)
        return route

    def recall(self, event: Event, route: Route) -> None:
        """Take up the cooldowns of an event that an earlier run routed, and could not store."""
        self._take_back(events.superseded_id(event))
        self._started |= dict.fromkeys(route.started, events.unix_time(event))
        self._remember(event, route)

    def end_cooldowns(self, store: Store, settings: Alerts) -> None:
        """A cooldown says who was where, so it is kept only while a rule could use it."""
        over = time.time() - max(rule.cooldown_seconds for rule in settings.rules_in_force.values())
        with self._lock:
            self._started = {cooldown: began for cooldown, began in self._started.items() if began >= over}
        cooldowns.drop_older(store, over)

    def _remember(self, event: Event, route: Route) -> None:
        if event["type"] == "doppeld.unknown":
            self._unknowns.append((event, route))

    def _take_back(self, unknown_id: str | None) -> set[str]:
        """Ends its cooldowns and its zone entries', which would silence a real stranger. Returns who heard of them."""
        misinformed: set[str] = set()
        visit = None
        for event, route in self._unknowns if unknown_id else ():
            place = event["data"]["camera"], event["data"]["track"]
            if event["id"] == unknown_id or (place == visit and event["data"].get("entered")):
                visit = place
                misinformed |= route.destinations
                with self._lock:
                    for cooldown in route.started:
                        if self._started.get(cooldown) == events.unix_time(event):
                            del self._started[cooldown]
        return misinformed

    def _start_fresh(self, wanted: list[Cooldown], seen_at: float, seconds: float) -> list[Cooldown]:
        with self._lock:
            # Bounded on both sides: a clock that is set back must not silence a rule until it has caught up.
            fresh = [each for each in wanted if abs(seen_at - self._started.get(each, math.inf)) >= seconds]
            self._started |= dict.fromkeys(fresh, seen_at)
        return fresh


def _shows_last_seen(settings: Alerts, name: str) -> bool:
    destination = settings.destinations[name]
    return destination.type == "mqtt" and destination.home_assistant


def _covers(rule: Rule, event: Event) -> bool:
    kind, camera = events.kind_of(event), events.camera_of(event)
    if kind not in rule.events or (rule.cameras and camera and camera not in rule.cameras):
        return False
    # A camera that fails at noon is still blind at night, so a rule for faces at night reports it at noon.
    if kind not in events.FACE_KINDS and set(rule.events).intersection(events.FACE_KINDS):
        return True
    return rule.schedule is None or rule.schedule.includes(events.unix_time(event))


def _wanted(name: str, rule: Rule, event: events.FaceEvent) -> list[Cooldown]:
    """One for each person and zone in the event that the rule wants."""
    data = event["data"]
    zones = [zone for zone in data["zones"] or [""] if rule.zones is None or zone in rule.zones]
    people = _people(rule, event)
    return [Cooldown(person, name, event["type"], data["camera"], zone) for person in people for zone in zones]


def _people(rule: Rule, event: Event) -> list[str | None]:
    named = events.people_named(event)
    if not named:
        return [None]
    return [person["id"] for person in named if rule.groups is None or person["group"] in rule.groups]
