"""For the soak: a daemon whose alerts and readiness are watched, and faults in its store, receiver and settings."""

import contextlib
import json
import math
import signal
import sqlite3
import threading
import time
import uuid

import httpx

from alerts.servers import Receiver
from doppeld.events import KINDS, unix_time
from doppeld.status import STALL_SECONDS
from doppeld.store.database import Store
from doppeld.store.people import ensure_person
from failures.support import query
from failures.test_locks import suspended
from rig import free_port, wait_for

STUCK_SECONDS = STALL_SECONDS + 2
REGULARS_EVENTS = 20_000
"""Each with a picture of 10 kB, which makes a store of over 200 MB."""


class Soak(contextlib.ExitStack):
    def __init__(self, installation, inject, **settings):
        super().__init__()
        self.installation, self.inject, self.store = installation, inject, Store(installation.home)
        self.hook, port = Receiver().start(), free_port()
        self.callback(self.hook.stop)
        rules = {"every": {"events": list(KINDS), "cooldown_seconds": 0}}
        alerts = {"destinations": {"hook": self.hook.webhook()}, "rules": rules}
        installation.configure(metrics={"port": port}, alerts=alerts, **settings)
        self.daemons = [installation.run()]
        self._url, self._ready_at = f"http://127.0.0.1:{port}/readyz", []
        self._over = threading.Event()
        self.callback(self._over.set)
        threading.Thread(target=self._probe, daemon=True).start()

    def arrivals(self):
        """When each event first reached the receiver."""
        taken = [request for request in self.hook.requests if request.status < 300 and request.body]
        return {json.loads(request.body)["id"]: request.at for request in reversed(taken)}

    def wait_for_alert(self):
        """Of a face that is yet to be seen."""
        now, seen = time.time(), len(self.hook.taken)

        def arrived():
            return any(event["type"] == "doppeld.match" and unix_time(event) > now for event in self.hook.taken[seen:])

        wait_for(arrived, lambda: f"an alert: {self.daemons[-1].log[-10:]}")

    def wait_until_ready(self):
        now = time.monotonic()
        wait_for(lambda: self._ready_at and self._ready_at[-1] > now, lambda: self.daemons[-1].get("/readyz").text)

    def ready_while_stuck(self):
        """The events that had long been raised, and not delivered, when /readyz passed."""
        arrivals, stuck = self.arrivals(), []
        for event in (event for daemon in self.daemons for event in daemon.events):
            # By the event's own time, since a daemon that is stuck prints nothing either.
            decided = unix_time(event) + event["data"].get("decided_at", 0) - event["data"].get("position", 0)
            due, arrived = decided - time.time() + time.monotonic() + STUCK_SECONDS, arrivals.get(event["id"], math.inf)
            if any(due < at < arrived for at in self._ready_at):
                stuck.append((event, arrived - due))
        return stuck

    def figures(self):
        arrivals = self.arrivals()
        return {"alerts": len(arrivals), "repeats": len(self.hook.taken) - len(arrivals), "ready": len(self._ready_at)}

    def _probe(self):
        with httpx.Client(trust_env=False) as client:
            while not self._over.wait(0.2):
                asked_at = time.monotonic()
                with contextlib.suppress(httpx.TransportError):
                    self._ready_at += [asked_at] * client.get(self._url).is_success


@contextlib.contextmanager
def suspended_forget(soak):
    ensure_person(soak.store, name := f"Leaver {uuid.uuid4()}")
    forget = suspended(soak.installation, soak.inject, "forget", name, "--yes")
    soak.inject("suspend", None)
    wait_for(lambda: "events cannot be stored" in soak.daemons[-1].get("/readyz").text)
    yield
    forget.process.send_signal(signal.SIGCONT)
    assert forget.process.wait() == 0


def suspend_a_forget(soak):
    with suspended_forget(soak):
        soak.wait_for_alert()


def restart_during_a_forget(soak):
    with suspended_forget(soak):
        soak.wait_for_alert()
        assert soak.daemons[-1].stop() == 0
        soak.daemons.append(soak.installation.run())
        soak.wait_for_alert()


def hold_another_programs_lock(soak):
    with contextlib.closing(sqlite3.connect(soak.installation.home.database, 30, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        soak.wait_for_alert()
        soak.wait_for_alert()


def read_during_an_erasure(soak):
    ensure_person(soak.store, name := f"Leaver {uuid.uuid4()}")
    with contextlib.closing(sqlite3.connect(soak.installation.home.database, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM people")
        soak.installation.command("forget", name, "--yes")
        soak.wait_for_alert()


def erase_in_a_large_store(soak):
    person = ensure_person(soak.store, name := f"Regular {uuid.uuid4()}")

    def add_events():
        for _ in range(REGULARS_EVENTS):
            row = (key := str(uuid.uuid4()), time.time(), person)
            soak.store.db.execute("INSERT INTO events VALUES (NULL, ?, 'doppeld.match', ?, 'door', ?, '{}')", row)
            soak.store.db.execute("INSERT INTO snapshots VALUES (?, 0, x'', randomblob(10000))", (key,))
            yield

    soak.store.write_in_turns(add_events())
    soak.installation.command("forget", name, "--yes")
    wait_for(lambda: not query(soak.installation, "SELECT 1 FROM events WHERE camera = 'door' LIMIT 1"))
    soak.wait_for_alert()


def stop_the_receiver(soak):
    soak.hook.stop()
    time.sleep(STUCK_SECONDS + 5)
    soak.hook.start()
    soak.wait_until_ready()


def stall_the_receiver(soak):
    until = time.monotonic() + STUCK_SECONDS + 5
    soak.hook.answer = lambda body: time.sleep(max(0, until - time.monotonic())) or 204
    soak.wait_for_alert()
    soak.wait_until_ready()


def crash_on_a_half_written_file(soak):
    daemon, path = soak.daemons[-1], soak.installation.home.config
    whole, lines = path.read_text(), len(daemon.log)
    path.write_text("[retention]\nevent_days = 0.0001\n")
    daemon.stages("match")[0].kill()
    wait_for(lambda: "The match stage is back" in daemon.log[lines:], lambda: daemon.log[lines:])
    soak.wait_for_alert()
    path.write_text(whole)
    soak.installation.command("reload")


DISTURBANCES = {
    "store": {
        "suspended forget": suspend_a_forget,
        "restart during a suspended forget": restart_during_a_forget,
        "reader": read_during_an_erasure,
        "writer": hold_another_programs_lock,
        "large erasure": erase_in_a_large_store,
    },
    "receiver": {"stop": stop_the_receiver, "stall": stall_the_receiver},
    "settings": {"half written": crash_on_a_half_written_file},
}
