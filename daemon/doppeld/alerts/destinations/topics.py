"""What goes where on an MQTT broker, including Home Assistant's discovery messages."""

import hashlib
from collections.abc import Collection
from typing import Any

from doppeld import events
from doppeld.alerts.alert import Alert, encode
from doppeld.config.destinations import MqttSettings

Messages = dict[str, bytes]
"""Payloads by topic, in the order to publish them."""

EVENT_TYPES = [*events.KINDS, "test"]


def opaque(name: str) -> str:
    """Stands for a name in a topic, where ``/``, ``+`` and ``#`` have meanings, and which brokers log."""
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:16]


class Topics:
    def __init__(self, settings: MqttSettings) -> None:
        self._settings = settings
        self.status = f"{settings.prefix}/status"

    def for_alert(self, alert: Alert) -> Messages:
        """Not retained: an automation would fire again at each reconnection, and a face would stay on the broker."""
        messages = {f"{self._settings.prefix}/events": alert.body}
        if self._settings.home_assistant:
            camera, person = events.camera_of(alert.event), events.person_matched(alert.event)
            base = self._settings.prefix if camera is None else self._camera(camera)
            # A camera has one image entity, and a backlog would put old faces under new names.
            snapshot = alert.snapshot if self._settings.snapshots and not alert.late and camera else None
            if snapshot:
                messages[f"{base}/snapshot"] = snapshot
            messages[f"{base}/event"] = encode(
                {
                    "event_type": alert.kind,
                    "id": alert.event["id"],
                    "time": alert.event["time"],
                    "message": alert.title,
                    "late": alert.late,
                    "snapshot": bool(snapshot),
                    "person": person and person["name"],
                    "group": person and person["group"],
                    **{key: alert.event["data"].get(key) for key in ("camera", "zones", "score", "reason")},
                }
            )
        return messages

    def for_trial(self) -> list[str]:
        """Where an empty message shows that the broker allows publishing, and means nothing to anybody."""
        discovery = self._entity("event", "trial", {}) if self._settings.home_assistant else {}
        return [f"{self._settings.prefix}/trial", *discovery]

    def for_daemon(self) -> Messages:
        if not self._settings.home_assistant:
            return {}
        device, prefix = {"identifiers": [self._settings.prefix], "name": "doppeld"}, self._settings.prefix
        return self._entity(
            "event", "events", device, name="Event", state_topic=f"{prefix}/event", event_types=EVENT_TYPES
        ) | self._entity(
            "binary_sensor",
            "running",
            device,
            name="Running",
            device_class="running",
            state_topic=self.status,
            payload_on="online",
            payload_off="offline",
        )

    def for_camera(self, name: str, state: str) -> Messages:
        base, key = self._camera(name), f"camera_{opaque(name)}"
        messages: Messages = {}
        if self._settings.home_assistant:
            prefix = self._settings.prefix
            device = {"identifiers": [f"{prefix}_{key}"], "name": name, "manufacturer": "doppeld"}
            # No availability for events: each return from "unavailable" would look like a new one.
            messages |= self._entity(
                "event", key, device, name="Face", state_topic=f"{base}/event", event_types=EVENT_TYPES
            )
            messages |= self._entity(
                "binary_sensor",
                key,
                device,
                name="Connectivity",
                device_class="connectivity",
                state_topic=f"{base}/state",
                value_template="{{ {'up': 'ON', 'down': 'OFF'}.get(value_json.state, 'None') }}",
                availability_topic=self.status,
            )
            if self._settings.snapshots:
                messages |= self._entity("image", key, device, name="Snapshot", image_topic=f"{base}/snapshot")
        return messages | {f"{base}/state": encode({"camera": name, "state": state})}

    def for_person(self, person_id: str, name: str, last_match: events.MatchEvent | None) -> Messages:
        key, state = f"person_{opaque(person_id)}", f"{self._settings.prefix}/people/{opaque(person_id)}/state"
        device = {"identifiers": [self._settings.prefix], "name": "doppeld"}
        seen = {"time": last_match["time"], "camera": last_match["data"]["camera"]} if last_match else {}
        return self._entity(
            "sensor",
            key,
            device,
            name=f"{name} last seen",
            device_class="timestamp",
            state_topic=state,
            value_template="{{ value_json.time }}",
            json_attributes_topic=state,
        ) | {state: encode({"time": None, "camera": None} | seen)}

    def is_left_over(self, topic: str, prefixes: Collection[str]) -> bool:
        """Whether to clear a topic that a former destination retained, on what may be another broker.

        Under a prefix that is not among ours, the topic may be another installation's, unless it is a person's.
        """
        levels = topic.split("/")
        prefix = levels[2] if levels[-1] == "config" else levels[0]
        is_person = levels[1] in ("people", "sensor")
        return prefix == self._settings.prefix or (is_person and prefix not in prefixes)

    def _camera(self, name: str) -> str:
        return f"{self._settings.prefix}/cameras/{opaque(name)}"

    def _entity(self, platform: str, key: str, device: dict[str, Any], **options: object) -> Messages:
        prefix = self._settings.prefix
        config = {"unique_id": f"{prefix}_{key}", "device": device, "origin": {"name": "doppeld"}, "qos": 1, **options}
        return {f"{self._settings.discovery_prefix}/{platform}/{prefix}/{key}/config": encode(config)}
