"""MQTT: events, and retained state that follows the cameras and the watchlist."""

import contextlib
import dataclasses
import logging
import time

from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import DaemonView, Destination, SendError
from doppeld.alerts.destinations.broker import Broker
from doppeld.alerts.destinations.topics import Messages, Topics, opaque
from doppeld.alerts.former_brokers import address_of
from doppeld.config import destinations
from doppeld.store import mqtt
from doppeld.store.changes import BrokerUsed, Retaining
from doppeld.store.errors import StoreError
from doppeld.store.events import last_sequence

RESYNC_SECONDS = 60
"""Nothing signals that a person's last match has expired."""
FORBIDDEN_SECONDS = 600
"""How long a tree of topics is left alone after a refusal, upon which some brokers also hang up."""
NOTE_USE_SECONDS = 3600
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
            if topic not in alert.progress:
                try:
                    broker.publish(topic, payload)
                except SendError:
                    if payload is not alert.snapshot:
                        raise
                    return self.send(dataclasses.replace(alert, snapshot=None))  # it may be over the broker's limit
                alert.progress[topic] = True
        return None

    def check(self) -> str:
        broker = self._connection()
        for topic in self._topics.for_trial():
            broker.publish(topic, b"")
        return "the broker accepts the login and the topics"

    def ping(self, *, in_doubt: bool = False) -> None:
        self._connection().ping()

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
        self._writer, self._status, self._groups, self._prefixes = view
        self._store = self._writer.store
        self._retained: Messages = {}
        self._synced: object = None
        self._sequence = 0
        """Of the newest event that the sensors show."""
        self._cleared: set[str] = set()
        """A former destination's topics stay on record after that, since its broker may have been another."""
        self._online = False
        self._note_use_at = 0.0
        self._forbidden_until: dict[str, float] = {}

    def keep_up(self) -> None:
        broker = self._connection()
        if self._settings.home_assistant and time.monotonic() >= self._note_use_at:
            self._note_use_at = time.monotonic() + NOTE_USE_SECONDS
            self._writer.submit(BrokerUsed(self._name, address_of(self._settings), time.time()))
        with contextlib.suppress(StoreError):  # the state waits for the store, but alerts do not
            self._sync(broker)
        if not self._online:
            self._set(broker, self._topics.status, b"online")
            self._online = True

    def leave(self) -> None:
        self._withdraw(self._connection(), mqtt.retained_topics(self._store).get(self._name, set()))
        self._writer.submit(BrokerUsed(self._name, address_of(self._settings), None))

    def _sync(self, broker: Broker) -> None:
        cameras = {name: camera.state for name, camera in self._status.cameras.items()}
        inputs = (cameras, self._store.setting("watchlist_revision"), time.monotonic() // RESYNC_SECONDS)
        sequence = last_sequence(self._store)
        if inputs != self._synced:
            wanted = self._topics.for_daemon()
            for name, state in cameras.items():
                wanted |= self._topics.for_camera(name, state)
            if self._settings.home_assistant:
                wanted |= self._people(self._announced())
            self._clear_all_but(broker, wanted)
        else:
            wanted = {}
            for person_id in mqtt.sighted_after(self._store, self._name, self._sequence):
                wanted |= self._people(mqtt.last_seen(self._store, self._name, person_id))
        if self._retain(broker, wanted):
            self._synced, self._sequence = inputs, sequence

    def _clear_all_but(self, broker: Broker, wanted: Messages) -> None:
        for name, topics in mqtt.retained_topics(self._store).items():
            unwanted = topics - wanted.keys()
            if name == self._name:
                self._withdraw(broker, unwanted)
            elif name not in self._prefixes:
                self._clear(
                    broker, {each for each in unwanted if self._topics.is_left_over(each, self._prefixes.values())}
                )

    def _connect(self) -> Broker:
        self._retained, self._synced, self._online = {}, None, False  # the broker may have lost everything
        # A fixed id ends any half-dead earlier connection now, rather than later with a false "offline".
        client_id = f"doppeld{opaque(f'{self._settings.prefix}/{self._name}')}"
        return Broker(self._settings, client_id, will=(self._topics.status, b"offline"))

    def _announced(self) -> list[mqtt.LastSeen]:
        shared = [person for person in mqtt.last_seen(self._store, self._name) if person.group in self._groups]
        return shared if len(shared) <= MAX_ANNOUNCED else [person for person in shared if person.ever_seen]

    def _people(self, people: list[mqtt.LastSeen]) -> Messages:
        messages: Messages = {}
        for person in people:
            messages |= self._topics.for_person(person.person_id, person.name, person.match)
        return messages

    def _retain(self, broker: Broker, messages: Messages) -> bool:
        """False if some must wait for the store: no crash may leave on the broker what nobody will erase."""
        changed = {topic: payload for topic, payload in messages.items() if self._retained.get(topic) != payload}
        unrecorded = self._record(changed.keys() - self._retained.keys())
        for topic, payload in changed.items():
            if topic not in unrecorded and self._set(broker, topic, payload):
                self._retained[topic] = payload
                self._cleared.discard(topic)
        return not unrecorded

    def _record(self, topics: set[str]) -> set[str]:
        """Returns those that the store has yet to note."""
        if topics and self._writer.flush():  # an earlier withdrawal may still be on its way there
            topics -= mqtt.retained_topics(self._store).get(self._name, set())
            if topics:
                self._writer.submit(Retaining(self._name, sorted(topics), held=True))
            return set() if self._writer.flush() else topics
        return topics

    def _withdraw(self, broker: Broker, topics: set[str]) -> None:
        if cleared := self._clear(broker, topics):
            self._writer.submit(Retaining(self._name, sorted(cleared), held=False))

    def _clear(self, broker: Broker, topics: set[str]) -> set[str]:
        cleared = {topic for topic in topics - self._cleared if self._set(broker, topic, b"")}
        self._cleared |= cleared
        self._retained = {topic: payload for topic, payload in self._retained.items() if topic not in cleared}
        return cleared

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
