"""One MQTT 5 connection, driven by the thread that uses it."""

import time
from collections.abc import Callable

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from doppeld.alerts.destinations import SendError
from doppeld.alerts.destinations.network import tls_context, unreachable
from doppeld.config.destinations import BrokerSettings

KEEPALIVE_SECONDS = 45
"""Longer than a sender's longest pause."""
CONNECTION = 0
"""Stands for the connection among the ids of acknowledged messages, which start at 1."""


class Broker:
    """It never reconnects: paho would send again from memory what may have expired or been erased meanwhile."""

    def __init__(self, settings: BrokerSettings, client_id: str = "", will: tuple[str, bytes] | None = None) -> None:
        self.is_open = False
        self._timeout = settings.timeout_seconds
        self._answers: dict[int, ReasonCode] = {}
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTProtocolVersion.MQTTv5,
            userdata=self._answers,
            reconnect_on_failure=False,
        )
        client.on_connect = lambda client, answers, flags, reason, extras: answers.update({CONNECTION: reason})
        client.on_publish = lambda client, answers, message, reason, extras: answers.update({message: reason})
        client.on_unsubscribe = lambda client, answers, message, reasons, extras: answers.update({message: reasons[0]})
        client.on_subscribe = client.on_unsubscribe
        if settings.username is not None:
            client.username_pw_set(
                settings.username, settings.password.get_secret_value() if settings.password else None
            )
        if settings.is_encrypted:
            client.tls_set_context(tls_context(settings))
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            client.connect(*settings.address, KEEPALIVE_SECONDS)
        except OSError as error:
            raise unreachable(error) from None
        self.is_open = True
        if (reason := self._answer_to(CONNECTION)).is_failure:
            self.close()
            raise SendError(f"the broker refused the connection ({reason}); check the login, and that it speaks MQTT 5")

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        """Returns once the broker has accepted it."""
        if (reason := self._answer_to(self._client.publish(topic, payload, qos=1, retain=retain).mid)).is_failure:
            raise SendError(
                f"the broker refused {topic} ({reason}); check its access rules and size limits", refused=True
            )

    def subscribe(self, topic: str, take: Callable[[bytes], None]) -> None:
        """``take`` gets each payload, from within this class's methods."""
        self._client.message_callback_add(topic, lambda client, answers, message: take(bytes(message.payload)))
        if (reason := self._answer_to(self._client.subscribe(topic)[1] or CONNECTION)).is_failure:
            raise SendError(f"the broker refused to send {topic} ({reason}); check its access rules")

    def ping(self) -> None:
        """Unsubscribing from nothing gets an answer, and no subscriber sees it."""
        self._answer_to(self._client.unsubscribe("doppeld/ping")[1] or CONNECTION)

    def keep_alive(self, wait: float = 0) -> None:
        if self.is_open and self._client.loop(wait) != MQTTErrorCode.MQTT_ERR_SUCCESS:
            self.close()

    def close(self) -> None:
        self.is_open = False
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        if connection := self._client.socket():
            connection.close()

    def _answer_to(self, message: int) -> ReasonCode:
        deadline, in_doubt = time.monotonic() + self._timeout, message != CONNECTION
        while message not in self._answers:
            if not self.is_open:
                problem = "the broker hung up; check the url's scheme and port, and any client_certificate"
                raise SendError(problem, in_doubt=in_doubt)
            if time.monotonic() > deadline:
                self.close()
                raise unreachable(TimeoutError(), in_doubt=in_doubt)
            if self._client.loop(1) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                self.close()
        return self._answers.pop(message)
