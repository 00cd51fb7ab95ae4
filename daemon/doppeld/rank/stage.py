"""The rank stage: a stateless worker that turns crops into observations."""

import logging
import time

from doppel.errors import DoppelError
from doppel.faces.face import Face
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import STUDY, Description
from doppeld import codec
from doppeld.home import Home
from doppeld.installation.models import open_library
from doppeld.processes.lifecycle import Lifecycle
from doppeld.transport import wire
from doppeld.transport.fetching import fetch_missing
from doppeld.transport.link import Endpoint, Link

log = logging.getLogger(__name__)

MAX_FAILURES = 5
"""In a row. By then the fault is more likely the worker's own, and a restart may mend it."""
REMOTE_CREDIT = 4
"""Jobs in hand, to cover the network's delay."""


def serve(home: Home, endpoint: Endpoint, lifecycle: Lifecycle) -> None:
    link = Link(endpoint, watchful=True)
    credit = REMOTE_CREDIT if endpoint.key else 1
    models: wire.Models | None = None
    recognizer: Recognizer | None = None
    hello_due, failures, fingerprint = 0.0, 0, ""
    while lifecycle.running():
        if time.monotonic() >= hello_due:
            hello_due = time.monotonic() + wire.HELLO_INTERVAL
            link.send(wire.Hello("rank", "", models, fingerprint, credit))
        for message in link.receive(0.2):
            if isinstance(message, wire.Setup) and (message.models, message.fingerprint) != (models, fingerprint):
                with lifecycle.loading():
                    fetch_missing(link, home, lifecycle, message.models.pack, message.models.library)
                    recognizer = _load(home, message.models)
                    if recognizer.fingerprint != message.fingerprint:
                        raise DoppelError(
                            f"this worker describes faces as {recognizer.fingerprint}, but the matcher as "
                            f"{message.fingerprint}: run the same release of doppeld on both"
                        )
                models, fingerprint, hello_due = message.models, message.fingerprint, 0.0
            elif isinstance(message, wire.Job) and recognizer:
                started = time.monotonic()
                description = _describe(recognizer, message)
                failures = 0 if description else failures + 1
                if failures >= MAX_FAILURES:
                    raise DoppelError(f"this worker has failed on {failures} crops in a row")
                link.send(wire.Observation(message.id, fingerprint, description, time.monotonic() - started))
            if not lifecycle.running():
                return


def _describe(recognizer: Recognizer, job: wire.Job) -> Description | None:
    try:
        return recognizer.describe(codec.decode(job.face, Face), job.effort)
    except Exception as error:  # noqa: BLE001 (whatever one crop raises, it would raise in every worker)
        log.warning("Gave up a crop that cannot be described: %r", error)
        return None


def _load(home: Home, models: wire.Models) -> Recognizer:
    recognizer = Recognizer(
        models.pack, open_library(home, models.library), home.models, models.method, models.provider
    )
    recognizer.describe(Face.blank(), STUDY)  # loads the networks and compiles the kernel before the first real crop
    return recognizer
