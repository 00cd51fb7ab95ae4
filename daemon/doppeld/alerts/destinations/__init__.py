"""The kinds of destination. Each one's library is imported only when it is used."""

import abc
from collections.abc import Mapping
from typing import NamedTuple

from doppel.errors import DoppelError
from doppeld.alerts.alert import Alert
from doppeld.alerts.rules import SharedGroups
from doppeld.config.destinations import DestinationSettings
from doppeld.status import Status
from doppeld.store.writer import Writer


class SendError(DoppelError):
    """Says what failed and how to mend it, without an address or a secret.

    ``refused``: the destination may have objected to this alert alone.
    ``in_doubt``: the alert may have arrived all the same, or did for some of its recipients.
    ``wait``: the seconds of peace that the destination asked for.
    """

    def __init__(self, problem: str, *, refused: bool = False, in_doubt: bool = False, wait: float = 0) -> None:
        super().__init__(problem)
        self.refused, self.in_doubt, self.wait = refused, in_doubt, wait


class Destination(abc.ABC):
    """Used by one thread. Its methods raise ``SendError``; making one never does."""

    @abc.abstractmethod
    def send(self, alert: Alert) -> None:
        """Return only once the destination has taken it."""

    @abc.abstractmethod
    def check(self) -> str:
        """Test as much as can be tested without alerting anybody, and say how much that was."""

    def ping(self, *, in_doubt: bool = False) -> None:
        """See that it can be reached, without its noticing. ``in_doubt``: see that it answers, too."""
        self.check()

    def keep_up(self) -> None:  # noqa: B027
        """Called before each alert, and about once a second when there is none."""

    def leave(self) -> None:  # noqa: B027
        """Take back what was left there: it is no longer a destination."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""


class DaemonView(NamedTuple):
    """What one destination may know of the running daemon."""

    writer: Writer
    status: Status
    groups: SharedGroups
    prefixes: Mapping[str, str]
    """Of each MQTT destination."""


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
