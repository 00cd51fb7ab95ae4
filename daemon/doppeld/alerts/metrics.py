"""What Prometheus sees of alert delivery."""

import logging

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from doppeld.store.outbox import Backlog

log = logging.getLogger(__name__)

EXPIRY_REASONS = {
    "age": "they were older than max_age_hours",
    "size": "more than max_waiting were waiting",
    "erased": "their events were erased or outlived [retention]",
    "unconfirmed": "they were sent three times, and may well have arrived",
}


class AlertMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        each = ["destination"]
        self.sent = Counter("doppeld_alerts_sent", "Alerts that a destination took.", each, registry=registry)
        self.failures = Counter("doppeld_alert_failures", "Failed attempts to send an alert.", each, registry=registry)
        self._expired = Counter(
            "doppeld_alerts_expired", "Alerts dropped unsent from the outbox.", [*each, "reason"], registry=registry
        )
        self.delay = Histogram(
            "doppeld_alert_delay_seconds",
            "From entering the outbox to being taken by the destination.",
            each,
            buckets=(0.025, 0.1, 0.5, 2, 10, 60, 600),
            registry=registry,
        )
        self._waiting = Gauge("doppeld_outbox_alerts", "Alerts waiting to be sent.", each, registry=registry)
        self._oldest = Gauge(
            "doppeld_outbox_oldest_timestamp_seconds",
            "When the oldest waiting alert was queued; 0 if none waits.",
            each,
            registry=registry,
        )
        self._up = Gauge("doppeld_destination_up", "Whether an alert would reach it now.", each, registry=registry)
        self._shown: set[str] = set()

    def count_expired(self, destination: str, reason: str, count: int) -> None:
        if count:
            self._expired.labels(destination, reason).inc(count)
            log.warning("gave up on %d of the alerts for %s: %s", count, destination, EXPIRY_REASONS[reason])

    def show(self, destinations: set[str], backlogs: dict[str, Backlog], working: set[str]) -> None:
        for name in destinations - self._shown:  # a series that starts at its first increase would hide that increase
            for metric in (self.sent, self.failures, self.delay):
                metric.labels(name)
            for reason in EXPIRY_REASONS:
                self._expired.labels(name, reason)
        for name in self._shown - destinations:
            self._waiting.remove(name)
            self._oldest.remove(name)
            self._up.remove(name)
        for name in destinations:
            backlog = backlogs.get(name, Backlog(0, 0))
            self._waiting.labels(name).set(backlog.size)
            self._oldest.labels(name).set(backlog.oldest)
            self._up.labels(name).set(name in working)
        self._shown = destinations
