"""Check each destination, and what is waiting for it."""

import time
from collections.abc import Iterator

from doppeld import headlines
from doppeld.alerts.checks import try_destinations
from doppeld.alerts.former_brokers import CURE, TROUBLE, former_brokers
from doppeld.config.alerts import Alerts
from doppeld.store.database import Store
from doppeld.store.outbox import backlogs
from doppeld.tools.doctor import Check


def check_destinations(store: Store, settings: Alerts) -> Iterator[Check]:
    if not settings.destinations:
        yield Check("alerts", "warning", "they go nowhere", "add an [alerts.destinations.NAME] table")
    for trial in try_destinations(settings.destinations, send=False):
        yield Check(f"destination {trial.destination}", "ok" if trial.ok else "failed", trial.detail)
    for address in former_brokers(store, settings):
        yield Check(f"broker {address}", "warning", TROUBLE, CURE)
    for name, backlog in backlogs(store).items():
        if (age := time.time() - backlog.oldest) > settings.late_after_seconds:
            cure = (
                "see that the daemon runs, and what `doppeld alerts test` says"
                if name in settings.destinations
                else "put a destination of that name back in the settings, or let them expire"
            )
            yield Check(
                f"outbox {name}", "warning", f"{backlog.size} waiting, for up to {headlines.duration(age)}", cure
            )
