"""The kinds of destination. Each one's library is imported only when it is used."""

import abc
from typing import NamedTuple

from doppel.errors import DoppelError
from doppeld.alerts.alert import Alert
from doppeld.alerts.rules import SharedGroups
from doppeld.config.destinations import DestinationSettings
from doppeld.status import Status
from doppeld.store.database import Store

TIMEOUT_SECONDS = 15.0


class SendError(DoppelError):
    """Says what failed and how to mend it, without an address or a secret.

    ``refused``: the destination may have objected to this alert alone. ``wait``: the seconds of peace it asked for.
    """

    def __init__(self, problem: str, *, refused: bool = False, wait: float = 0) -> None:
        super().__init__(problem)
        self.refused = refused
        self.wait = wait


class Destination(abc.ABC):
    """Used by one thread. Its methods raise ``SendError``; making one never does."""

    @abc.abstractmethod
    def send(self, alert: Alert) -> None:
        """Return only once the destination has taken it."""

    @abc.abstractmethod
    def check(self) -> str:
        """Test as much as can be tested without alerting anybody, and say how much that was."""

    def keep_up(self) -> None:  # noqa: B027
        """Called before each alert, and about once a second when there is none."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""


class DaemonView(NamedTuple):
    """What one destination may know of the running daemon."""

    store: Store
    status: Status
    groups: SharedGroups


def open_destination(name: str, settings: DestinationSettings, view: DaemonView | None = None) -> Destination:
    """Without a view it is for a trial, and leaves a running daemon's connections alone."""
    if settings.type == "webhook":
        from doppeld.alerts.destinations.webhook import Webhook

        return Webhook(settings)
    if settings.type == "alertmanager":
        from doppeld.alerts.destinations.alertmanager import Alertmanager

        return Alertmanager(settings)
    if settings.type == "apprise":
        from doppeld.alerts.destinations.apprise import Apprise

        return Apprise(settings)
    from doppeld.alerts.destinations.mqtt import Mqtt, MqttWithState

    return MqttWithState(name, settings, view) if view else Mqtt(settings)
