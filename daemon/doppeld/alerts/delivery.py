"""The matcher's one handle on alerting."""

import logging
import threading
import time
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry

from doppeld.alerts import rules
from doppeld.alerts.destinations import DaemonView
from doppeld.alerts.feeds import Feed, start_feeds
from doppeld.alerts.metrics import EXPIRY_REASONS, AlertMetrics
from doppeld.alerts.sender import Sender
from doppeld.config import Config
from doppeld.config.alerts import Alerts
from doppeld.events import Event
from doppeld.status import Status
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.store.outbox import Backlog, Outbox

if TYPE_CHECKING:
    from doppeld.alerts.heartbeat import Heartbeat

UPKEEP_SECONDS = 1.0
STOP_SECONDS = 1.0

log = logging.getLogger(__name__)


class Delivery:
    """Its own thread starts and stops the others, so that no method here waits for the network."""

    def __init__(self, store: Store, config: Config, status: Status, registry: CollectorRegistry) -> None:
        self._store = store
        self._config = config
        self._status = status
        self._outbox = Outbox(store)
        self._metrics = AlertMetrics(registry)
        self._senders: dict[str, Sender] = {}
        self._to_wake: set[str] = set()
        self._feeds: list[Feed] = []
        self._heartbeat: Heartbeat | None = None
        self._backlogs: dict[str, Backlog] = {}
        self._store_problem = ""
        self._keeper = threading.Thread(target=self._keep, name="alerts", daemon=True)
        self._woken = threading.Event()
        self._stopping = False

    def start(self) -> None:
        """Begin sending, including whatever an earlier run left in the outbox."""
        self._feeds = start_feeds(self._config.alerts.feeds)
        self._keeper.start()

    def stop(self) -> None:
        """Stop quickly. What is unsent stays in the outbox."""
        self._stopping = True
        self._woken.set()
        if self._keeper.is_alive():
            self._keeper.join(2 * STOP_SECONDS)

    def reconfigure(self, config: Config) -> None:
        self._config = config
        self._woken.set()

    def enqueue(self, event: Event) -> None:
        """Add the event's deliveries. Call it inside the transaction that stores the event."""
        with self._store.write():
            destinations = rules.destinations_for(self._store, self._config.alerts, event)
            self._outbox.add(event, destinations)
        self._to_wake |= destinations

    def announce(self, event: Event) -> None:
        """Call it after that transaction commits. It never blocks."""
        while self._to_wake:
            if sender := self._senders.get(self._to_wake.pop()):
                sender.wake()
        for feed in self._feeds:
            feed.offer(event)

    def _keep(self) -> None:
        applied = Alerts(feeds=self._config.alerts.feeds)
        while not self._stopping:
            self._woken.clear()
            settings = self._config.alerts
            self._tidy(settings)
            if settings is not applied:
                self._apply(applied, settings)
                applied = settings
            self._start_senders(settings)
            self._woken.wait(UPKEEP_SECONDS)
        _stop_all([*self._senders.values(), *self._feeds])
        if self._heartbeat:
            self._heartbeat.stop()

    def _apply(self, old: Alerts, new: Alerts) -> None:
        for sender in self._senders.values():
            sender.late_after = new.late_after_seconds
            if new.destinations.get(sender.name) == sender.settings and self._view(sender.name) == sender.view:
                sender.resume()
            else:
                sender.stop()
        if new.feeds != old.feeds or not all(feed.is_alive() for feed in self._feeds):
            _stop_all(list(self._feeds))
            self._feeds = start_feeds(new.feeds)
        if self._heartbeat:
            self._heartbeat.stop()
        if new.heartbeat:
            from doppeld.alerts.heartbeat import Heartbeat

            self._heartbeat = Heartbeat(new.heartbeat, self._is_well)
            self._heartbeat.start()

    def _start_senders(self, settings: Alerts) -> None:
        """One sender for each destination. Its successor waits until it has gone, whether it was stopped or crashed."""
        senders = {name: sender for name, sender in self._senders.items() if sender.is_alive()}
        for name, destination in settings.destinations.items():
            if name not in senders:
                senders[name] = Sender(name, destination, settings.late_after_seconds, self._view(name), self._metrics)
                senders[name].start()
        self._senders = senders

    def _view(self, destination: str) -> DaemonView:
        return DaemonView(self._store, self._status, rules.SharedGroups.of(self._config, destination))

    def _tidy(self, settings: Alerts) -> None:
        try:
            self._backlogs = self._outbox.backlogs()
            # A destination that left the settings keeps its alerts until they expire, in case it comes back.
            self._metrics.show({*settings.destinations, *self._backlogs}, self._backlogs)
            too_old = self._status.clock.now() - settings.max_age_hours * 3600
            for name, backlog in self._backlogs.items():
                if backlog.oldest < too_old:
                    self._count_expired(name, "age", self._outbox.drop_older(name, too_old))
                if backlog.size > settings.max_waiting:
                    self._count_expired(name, "size", self._outbox.keep_newest(name, settings.max_waiting))
            for name, count in self._outbox.take_erased().items():
                self._count_expired(name, "erased", count)
            rules.end_cooldowns(self._store, settings)
            self._store_problem = ""
        except (StoreError, OSError) as error:
            if str(error) != self._store_problem:
                log.warning("the outbox cannot be tidied: %s", error)
            self._store_problem = str(error)

    def _count_expired(self, destination: str, reason: str, count: int) -> None:
        if count:
            self._metrics.expired.labels(destination, reason).inc(count)
            log.warning("gave up on %d of the alerts for %s: %s", count, destination, EXPIRY_REASONS[reason])

    def _is_well(self) -> bool:
        settings, backlogs = self._config.alerts, self._backlogs
        overdue = time.time() - settings.late_after_seconds
        held_up = any(backlogs[name].oldest < overdue for name in settings.destinations if name in backlogs)
        return bool(self._status.cameras) and not (self._status.problems() or self._store_problem or held_up)


def _stop_all(threads: list[Sender | Feed]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for thread in threads:
        thread.stop()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
