"""Prometheus Alertmanager's v2 API."""

import time

from doppeld import events
from doppeld.alerts.alert import Alert, encode
from doppeld.alerts.destinations import Destination
from doppeld.alerts.destinations.web import WebClient
from doppeld.config import destinations

FIRING_SECONDS = 15 * 60
"""Well past the default ``group_interval`` of five minutes: an alert that ends before its group is flushed is lost."""


class Alertmanager(Destination):
    def __init__(self, settings: destinations.AlertmanagerSettings) -> None:
        self._client = WebClient(settings)

    def send(self, alert: Alert) -> None:
        person, score, now = events.person_matched(alert.event), events.score_of(alert.event), time.time()
        labels = {
            "alertname": "Doppeld" + alert.kind.title().replace(".", ""),
            "event": alert.event["id"],  # labels are an alert's identity: a repeat merges, another visit does not
            "camera": events.camera_of(alert.event),
            "person": person and person["name"],
            "group": person and person["group"],
        }
        annotations = {
            "summary": alert.title,
            "description": alert.text,
            "zones": ", ".join(events.zones_of(alert.event)),
            "score": None if score is None else f"{score:.2f}",
            "late": "true" if alert.late else None,
        }
        firing = {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {name: value for name, value in annotations.items() if value},
            "startsAt": events.timestamp(min(events.unix_time(alert.event), now)),
            "endsAt": events.timestamp(now + FIRING_SECONDS),
        }
        self._client.request("POST", "/api/v2/alerts", encode([firing]))

    def check(self) -> str:
        self._client.request("GET", "/api/v2/status")
        return "its API answers"

    def close(self) -> None:
        self._client.close()
