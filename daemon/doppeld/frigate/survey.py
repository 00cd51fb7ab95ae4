"""Ask Frigate and its broker a question now, for the console."""

import contextlib
import time

from doppel.errors import DoppelError
from doppeld.alerts.destinations import SendError
from doppeld.alerts.destinations.broker import Broker
from doppeld.config.frigate import FrigateSettings
from doppeld.frigate.client import FrigateClient
from doppeld.frigate.layout import Layout

RETAINED_SECONDS = 3.0


def read_layout(settings: FrigateSettings) -> Layout:
    """Also checks that the login may name events."""
    try:
        with contextlib.closing(FrigateClient(settings)) as client:
            layout = client.layout()
            client.check_role()
            return layout
    except SendError as error:
        raise DoppelError(f"Frigate: {error}") from None


def check_broker(settings: FrigateSettings) -> None:
    """Frigate leaves a retained message on its broker, whether or not it is running."""
    heard: list[bytes] = []
    topic = f"{settings.topic_prefix}/available"
    try:
        with contextlib.closing(Broker(settings.broker)) as broker:
            broker.subscribe(topic, heard.append)
            deadline = time.monotonic() + RETAINED_SECONDS
            while broker.is_open and not heard and time.monotonic() < deadline:
                broker.keep_alive(0.1)
    except SendError as error:
        raise DoppelError(f"Frigate's broker: {error}") from None
    if not heard:
        raise DoppelError(f"the broker shows no {topic}; check that it is Frigate's, and that this login may read it")
