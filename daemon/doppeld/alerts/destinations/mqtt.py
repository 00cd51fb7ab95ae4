"""MQTT: events, and retained state that follows the cameras and the watchlist."""

import logging
import time

from doppeld import events
from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import DaemonView, Destination, SendError
from doppeld.alerts.destinations.broker import Broker
from doppeld.alerts.destinations.topics import Messages, Topics, opaque
from doppeld.config import destinations
from doppeld.store import mqtt

RESYNC_SECONDS = 60
"""Nothing signals that a person's last match has expired."""
FORBIDDEN_SECONDS = 600
"""How long a tree of topics is left alone after a refusal, upon which some brokers also hang up."""
MAX_ANNOUNCED = 200
"""With more people than this, each gets a sensor only once seen: announcing them all would hold up alerts."""

log = logging.getLogger(__name__)


class Mqtt(Destination):
    """Publishes alerts, and leaves nothing on the broker."""

    def __init__(self, settings: destinations.MqttSettings) -> None:
        self._settings = settings
        self._topics = Topics(settings)
        self._broker: Broker | None = None

    def send(self, alert: Alert) -> None:
        broker = self._connection()
        for topic, payload in self._topics.for_alert(alert).items():
            broker.publish(topic, payload)

    def check(self) -> str:
        broker = self._connection()
        for topic in self._topics.for_trial():
            broker.publish(topic, b"")
        return "the broker accepts the login and the topics"

    def close(self) -> None:
        if self._broker:
            self._broker.close()

    def _connection(self) -> Broker:
        if self._broker:
            self._broker.keep_alive()
        if not (self._broker and self._broker.is_open):
            self._broker = self._connect()
        return self._broker

    def _connect(self) -> Broker:
        return Broker(self._settings)


class MqttWithState(Mqtt):
    """Makes the broker's retained messages equal to what the store says, however long either was away."""

    def __init__(self, name: str, settings: destinations.MqttSettings, view: DaemonView) -> None:
        super().__init__(settings)
        self._name = name
        self._store, self._status, self._groups = view
        self._retained: Messages = {}
        self._synced: object = None
        self._forbidden_until: dict[str, float] = {}

    def send(self, alert: Alert) -> None:
        if self._settings.home_assistant and alert.event["type"] == "doppeld.match":
            self._retain(self._connection(), self._note_sighting(alert.event))
        super().send(alert)

    def keep_up(self) -> None:
        broker = self._connection()
        cameras = {name: camera.state for name, camera in self._status.cameras.items()}
        inputs = (cameras, self._store.setting("watchlist_revision"), time.monotonic() // RESYNC_SECONDS)
        if inputs != self._synced:
            wanted = self._topics.for_daemon()
            for name, state in cameras.items():
                wanted |= self._topics.for_camera(name, state)
            if self._settings.home_assistant:
                wanted |= self._people(self._announced())
            retained = mqtt.retained_topics(self._store, self._name)
            self._withdraw(broker, [topic for topic in retained if topic not in wanted])
            self._retain(broker, wanted)
            if self._synced is None:
                self._set(broker, self._topics.status, b"online")
            self._synced = inputs

    def _connect(self) -> Broker:
        self._retained, self._synced = {}, None  # the broker may have lost everything
        # A fixed id ends any half-dead earlier connection now, rather than later with a false "offline".
        client_id = f"doppeld{opaque(f'{self._settings.prefix}/{self._name}')}"
        return Broker(self._settings, client_id, will=(self._topics.status, b"offline"))

    def _note_sighting(self, match: events.MatchEvent) -> Messages:
        mqtt.note_sighting(self._store, self._name, match)
        return self._people(mqtt.last_seen(self._store, self._name, match["data"]["person"]["id"]))

    def _announced(self) -> list[mqtt.LastSeen]:
        shared = [person for person in mqtt.last_seen(self._store, self._name) if person.group in self._groups]
        return shared if len(shared) <= MAX_ANNOUNCED else [person for person in shared if person.ever_seen]

    def _people(self, people: list[mqtt.LastSeen]) -> Messages:
        messages: Messages = {}
        for person in people:
            messages |= self._topics.for_person(person.person_id, person.name, person.match)
        return messages

    def _retain(self, broker: Broker, messages: Messages) -> None:
        changed = {topic: payload for topic, payload in messages.items() if self._retained.get(topic) != payload}
        if new := [topic for topic in changed if topic not in self._retained]:
            # First, so that no crash can leave on the broker what nobody will erase.
            mqtt.note_retained(self._store, self._name, new)
        for topic, payload in changed.items():
            if self._set(broker, topic, payload):
                self._retained[topic] = payload

    def _withdraw(self, broker: Broker, topics: list[str]) -> None:
        for topic in topics:
            if self._set(broker, topic, b""):
                self._retained.pop(topic, None)
                mqtt.note_withdrawn(self._store, self._name, topic)

    def _set(self, broker: Broker, topic: str, payload: bytes) -> bool:
        """State that the broker forbids is offered again later, and must not hold up alerts."""
        tree = topic if topic == self._topics.status else topic.partition("/")[0]
        if time.monotonic() < self._forbidden_until.get(tree, 0):
            return False
        try:
            broker.publish(topic, payload, retain=True)
        except SendError as error:
            if not error.refused:
                raise
            log.warning("%s: %s", self._name, error)
            self._forbidden_until[tree] = time.monotonic() + FORBIDDEN_SECONDS
            return False
        return True
