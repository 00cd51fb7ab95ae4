"""Brokers that left the settings before the names that they retain could be taken off them."""

import time

from doppeld.config.alerts import Alerts
from doppeld.config.destinations import MqttSettings
from doppeld.store.database import Store
from doppeld.store.mqtt import brokers_with_names

REMINDER_DAYS = 90
"""One that is gone for good can never be cleared, so the warning must end by itself."""
TROUBLE = "it has left the settings, and may still retain people's names"
CURE = "put its destination back as it was, and once the daemon has reached it, remove it and run `doppeld reload`"


def address_of(settings: MqttSettings) -> str:
    host, port = settings.address
    return f"{host}:{port}"


def former_brokers(store: Store, settings: Alerts) -> list[str]:
    in_use = {address_of(each) for each in settings.destinations.values() if each.type == "mqtt"}
    return sorted(brokers_with_names(store, time.time() - REMINDER_DAYS * 86400) - in_use)
