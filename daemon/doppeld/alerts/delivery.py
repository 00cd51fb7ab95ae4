"""The matcher's one handle on alerting."""

import contextlib
import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry

from doppeld.alerts import rules
from doppeld.alerts.destinations import DaemonView
from doppeld.alerts.feeds import Feed, start_feeds
from doppeld.alerts.former_brokers import CURE, TROUBLE, former_brokers
from doppeld.alerts.metrics import AlertMetrics
from doppeld.alerts.outbox import Outbox
from doppeld.alerts.sender import Sender
from doppeld.config import Config
from doppeld.config.alerts import Alerts
from doppeld.config.destinations import DestinationSettings
from doppeld.events import Event
from doppeld.processes.threads import Repeater
from doppeld.status import Status
from doppeld.store import cooldowns
from doppeld.store.changes import NewEvent
from doppeld.store.errors import StoreError
from doppeld.store.faces import StoredFace
from doppeld.store.writer import Writer

if TYPE_CHECKING:
    from doppeld.alerts.heartbeat import Heartbeat

UPKEEP_SECONDS = 1.0
STOP_SECONDS = 1.0

log = logging.getLogger(__name__)


class Delivery:
    """Its own thread starts and stops the others, so that no method here waits for the network or the store."""

    def __init__(self, writer: Writer, config: Config, status: Status, registry: CollectorRegistry) -> None:
        """Make it before the writer starts, while what an earlier run could not store is still waiting there."""
        self._writer, self._config, self._status = writer, config, status
        self._outbox = Outbox(writer)
        self._metrics = AlertMetrics(registry)
        self._senders: dict[str, Sender] = {}
        self._feeds: list[Feed] = []
        self._heartbeat: Heartbeat | None = None
        self._applied = Alerts(feeds=config.alerts.feeds)
        self._keeper = Repeater("alerts", self._keep, UPKEEP_SECONDS)
        self._tidier = Repeater("outbox", self._tidy_store, UPKEEP_SECONDS)
        self.threads = (self._keeper, self._tidier)
        started = {}
        try:
            self._outbox.load()
            started = cooldowns.started(writer.store)
            for address in former_brokers(writer.store, config.alerts):
                log.warning("Broker %s: %s: %s", address, TROUBLE, CURE)
        except StoreError as error:
            log.error("Alerts that were left unsent cannot be read from the store: %s", error)
        self._router = rules.Router(started)
        for change in writer.waiting():
            if isinstance(change, NewEvent):
                self._router.recall(change.event, change.route)
        status.failing_destinations = self._failing_destinations

    def start(self) -> None:
        """Begin sending, including whatever an earlier run left in the outbox."""
        self._feeds = start_feeds(self._config.alerts.feeds)
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        """Stop quickly. What is unsent stays in the outbox."""
        for thread in self.threads:
            thread.stop()
        if self._keeper.is_alive():
            self._keeper.join(STOP_SECONDS)
        _stop_all([*self._senders.values(), *self._feeds])
        if self._heartbeat:
            self._heartbeat.stop()

    def reconfigure(self, config: Config) -> None:
        self._config = config
        self._keeper.wake()

    def route(self, event: Event, snapshots: Sequence[StoredFace], raised_at: float) -> NewEvent:
        """Call it once for each event, and hand the result to the writer and then to ``release``."""
        return NewEvent(event, snapshots, self._router.route(self._config.alerts, event), raised_at)

    def release(self, new: NewEvent) -> None:
        self._outbox.add(new)
        for name in new.route.destinations | new.route.sighted_by:
            if sender := self._senders.get(name):
                sender.wake()
        for feed in self._feeds:
            feed.offer(new.event)

    def _failing_destinations(self) -> dict[str, str]:
        senders, failing = self._senders, {}
        for name, settings in self._config.alerts.destinations.items():
            sender = senders.get(name)
            is_running = sender and sender.is_alive() and sender.settings == settings
            if problem := sender.problem() if sender and is_running else "its sender is not running":
                failing[name] = problem
        return failing

    def _keep(self) -> None:
        settings = self._config.alerts
        self._expire(settings)
        if settings is not self._applied:
            self._apply(self._applied, settings)
            self._applied = settings
        self._start_threads(settings)

    def _apply(self, old: Alerts, new: Alerts) -> None:
        brokers = {_broker(destination) for destination in new.destinations.values()}
        for sender in self._senders.values():
            sender.late_after = new.late_after_seconds
            if new.destinations.get(sender.name) == sender.settings and self._view(sender.name) == sender.view:
                sender.resume()
            else:
                sender.stop(leaving=_broker(sender.settings) not in brokers)
        if new.feeds != old.feeds or any(feed.is_off for feed in self._feeds):
            self._restart_feeds(new)
        if self._heartbeat:
            self._heartbeat.stop()
            self._heartbeat = None

    def _start_threads(self, settings: Alerts) -> None:
        """A sender's successor waits until it has gone, whether it was stopped or crashed."""
        senders = {name: sender for name, sender in self._senders.items() if sender.is_alive()}
        for name, destination in settings.destinations.items():
            if name not in senders:
                late_after = settings.late_after_seconds
                senders[name] = Sender(name, destination, late_after, self._view(name), self._outbox, self._metrics)
                senders[name].start()
        self._senders = senders
        if not all(feed.is_alive() or feed.is_off for feed in self._feeds):
            self._restart_feeds(settings)
        if settings.heartbeat and not (self._heartbeat and self._heartbeat.is_alive()):
            from doppeld.alerts.heartbeat import Heartbeat

            self._heartbeat = Heartbeat(settings.heartbeat, self._is_well)
            self._heartbeat.start()

    def _restart_feeds(self, settings: Alerts) -> None:
        _stop_all(list(self._feeds))
        self._feeds = start_feeds(settings.feeds)

    def _view(self, destination: str) -> DaemonView:
        destinations = self._config.alerts.destinations.items()
        prefixes = {name: settings.prefix for name, settings in destinations if settings.type == "mqtt"}
        return DaemonView(self._writer, self._status, rules.SharedGroups.of(self._config, destination), prefixes)

    def _expire(self, settings: Alerts) -> None:
        backlogs = self._outbox.backlogs()
        working = settings.destinations.keys() - self._failing_destinations()
        # A destination that left the settings keeps its alerts until they expire, in case it comes back.
        self._metrics.show({*settings.destinations, *backlogs}, backlogs, working)
        too_old = self._status.clock.now() - settings.max_age_hours * 3600
        for name in backlogs:
            self._metrics.count_expired(name, "age", self._outbox.drop_older(name, too_old))
            self._metrics.count_expired(name, "size", self._outbox.keep_newest(name, settings.max_waiting))

    def _tidy_store(self) -> None:
        with contextlib.suppress(StoreError, OSError):  # the writer tells of a store that fails
            for name, count in self._outbox.drop_erased().items():
                self._metrics.count_expired(name, "erased", count)
            self._router.end_cooldowns(self._writer.store, self._config.alerts)

    def _is_well(self) -> bool:
        return bool(self._status.cameras) and not self._status.problems()


def _broker(destination: DestinationSettings) -> tuple[str, int] | None:
    return destination.address if destination.type == "mqtt" else None


def _stop_all(threads: list[Sender | Feed]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for thread in threads:
        thread.stop()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
