"""Events in a few plain words."""

from datetime import datetime

from doppeld import events
from doppeld.events import Event


def headline(event: Event) -> str:
    place, destination = events.camera_of(event), events.destination_of(event)
    if zones := events.zones_of(event):
        place = f"{place} ({', '.join(zones)})"
    names = " or ".join(person["name"] for person in events.people_named(event))
    match event["type"]:
        case "doppeld.match":
            return f"{names} at {place}"
        case "doppeld.possible":
            return f"Possibly {names} at {place}"
        case "doppeld.unknown":
            return f"Unknown person at {place}"
        case "doppeld.undetermined" if events.reason_of(event) == events.NO_FACE:
            return f"Somebody at {place}, face not seen"
        case "doppeld.undetermined":
            return f"Undetermined face at {place}: {event['data']['reason'].replace('_', ' ')}"
        case "doppeld.camera.down":
            return f"Camera {place} is down: {event['data']['detail']}"
        case "doppeld.camera.up":
            return f"Camera {place} is back"
        case "doppeld.unwatched":
            return f"Nothing was watched for {duration(event['data']['seconds'])}"
        case "doppeld.degraded":
            failing = f"Alerts do not reach {destination}" if destination else "Events cannot be stored"
            return f"{failing}: {event['data']['detail']}"
        case "doppeld.recovered":
            return f"Alerts reach {destination} again" if destination else "Events are stored again"
        case "doppeld.test":
            return "Test alert from doppeld"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


def verdict(event: Event) -> str:
    score = f"  score {event['data']['score']:.2f}" if event["type"] == "doppeld.match" else ""
    return f"{events.kind_of(event):12}  {headline(event)}{score}"


def summary(event: Event) -> str:
    """One line for a terminal, in local time."""
    return f"{datetime.fromisoformat(event['time']).astimezone():%Y-%m-%d %H:%M:%S}  {verdict(event)}"
