"""Which destinations hear of an event."""

import time
from dataclasses import dataclass

from doppeld import events
from doppeld.config import Config
from doppeld.config.alerts import Alerts, Rule
from doppeld.events import Event
from doppeld.store import cooldowns
from doppeld.store.database import Store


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


def destinations_for(store: Store, settings: Alerts, event: Event) -> set[str]:
    """Starts the cooldowns of the rules that fire, so call it once, inside the event's transaction."""
    chosen: set[str] = set()
    if settings.destinations:
        for name, rule in settings.rules_in_force.items():
            if _covers(rule, event) and (not events.shows_face(event) or _is_news(store, name, rule, event)):
                chosen.update(rule.to or settings.destinations)
    return chosen


def end_cooldowns(store: Store, settings: Alerts) -> None:
    """A cooldown says who was where, so it is kept only while a rule could use it."""
    over = time.time() - max(rule.cooldown_seconds for rule in settings.rules_in_force.values())
    cooldowns.drop_older(store, over)


def _covers(rule: Rule, event: Event) -> bool:
    kind, camera = events.kind_of(event), events.camera_of(event)
    if kind not in rule.events or (rule.cameras and camera and camera not in rule.cameras):
        return False
    # A camera that fails at noon is still blind at night, so a rule for faces at night reports it at noon.
    if kind not in events.FACE_KINDS and set(rule.events).intersection(events.FACE_KINDS):
        return True
    return rule.schedule is None or rule.schedule.includes(events.unix_time(event))


def _is_news(store: Store, name: str, rule: Rule, event: events.FaceEvent) -> bool:
    """Whether it shows somebody whom the rule wants, in a zone where the rule has not just reported them."""
    data, seen_at = event["data"], events.unix_time(event)
    zones = [zone for zone in data["zones"] or [""] if rule.zones is None or zone in rule.zones]
    wanted = [
        cooldowns.Cooldown(person, name, event["type"], data["camera"], zone)
        for person in _people(rule, event)
        for zone in zones
    ]
    if not rule.cooldown_seconds:
        return bool(wanted)
    fresh = [each for each in wanted if not cooldowns.is_running(store, each, seen_at, rule.cooldown_seconds)]
    for cooldown in fresh:
        cooldowns.start(store, cooldown, seen_at)
    return bool(fresh)


def _people(rule: Rule, event: Event) -> list[str | None]:
    named = events.people_named(event)
    if not named:
        return [None]
    return [person["id"] for person in named if rule.groups is None or person["group"] in rule.groups]
