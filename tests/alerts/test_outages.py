"""A real matcher makes and sends events, under kill -9 and outages. SOAK=1 runs it at full size."""

import contextlib
import itertools
import json
import os
import random
import signal
import time

import pytest
from standardwebhooks import Webhook

from alerts.servers import AWKWARD, SECRET, Site, payloads
from doppeld.transport import wire
from doppeld.transport.link import LOCAL_ADDRESS, Endpoint, Link
from rig import wait_for

EVENTS, KILLS = (1000, 20) if os.environ.get("SOAK") else (120, 4)
MATCHES_A_ROUND = 5


@pytest.mark.soak
@pytest.mark.timeout(1200)
def test_every_event_arrives(installation, receiver, mosquitto, monkeypatch):
    messages = mosquitto.start().subscribe()
    alerts = {
        "destinations": {"hook": receiver.webhook(secret=SECRET), "home": mosquitto.destination(home_assistant=True)},
        "rules": {"every": {"cooldown_seconds": 0}},
    }
    installation.configure(cameras={AWKWARD: {"source": "unused.mp4"}}, alerts=alerts)
    site, chance = Site(installation.home), random.Random(6)
    site.open(**alerts)
    monkeypatch.chdir(installation.home.path)

    def slowly(body):
        time.sleep(0.02)  # so that kills land in the middle of requests
        return chance.choice([200] * 49 + [503])

    def statuses():
        return [message.payload for message in messages if message.topic == "doppeld/status"]

    def raise_events(matcher, count):
        """As a capture whose camera keeps failing, which costs far less than faces would."""
        with contextlib.closing(Link(Endpoint(LOCAL_ADDRESS))) as capture:
            states, wanted = itertools.cycle(("down", "up")), len(matcher.events) + count
            while len(matcher.events) < wanted:
                assert matcher.process.poll() is None, matcher.log
                capture.send(wire.Report(AWKWARD, next(states), "black", "its picture is black"))
                time.sleep(0.01)

    receiver.answer, raised, interrupted = slowly, [], 0
    for outages in itertools.islice(itertools.cycle([[], [receiver], [mosquitto], [receiver, mosquitto]]), KILLS):
        raised += [site.match(AWKWARD, camera=AWKWARD) for _ in range(MATCHES_A_ROUND)]
        matcher = installation.start("match")
        matcher.wait_for_log("^Metrics")
        raise_events(matcher, EVENTS // KILLS // 2)
        for server in outages:
            server.stop()
        if not outages:
            wait_for(lambda: statuses()[-1:] == [b"online"])
        raise_events(matcher, EVENTS // KILLS // 2)
        matcher.stop(signal.SIGKILL)
        raised += matcher.events
        interrupted += bool(site.waiting())
        if not outages:
            wait_for(lambda: statuses()[-1:] == [b"offline"], "the last will")
        for server in outages:
            server.start()
    assert interrupted > KILLS / 2, "the kills must catch it with alerts unsent"

    installation.configure(alerts=alerts)
    installation.start("match").wait_for_events("unwatched")
    wait_for(lambda: not site.waiting(), site.waiting, timeout=300)
    stored = {row["id"] for row in site.store.db.execute("SELECT id FROM events")}
    assert len(raised) >= EVENTS
    assert {event["id"] for event in raised} <= stored == {event["id"] for event in receiver.taken}
    wait_for(lambda: {event["id"] for event in payloads(messages, "doppeld/events")} == stored, "the subscriber")
    for event in (*receiver.taken, *payloads(messages, "doppeld/events")):
        assert event["type"] == "doppeld.unwatched" or event["data"]["camera"] == AWKWARD
        assert event["type"] != "doppeld.match" or event["data"]["person"]["name"] == AWKWARD
    last = receiver.requests[-1]
    assert Webhook(SECRET).verify(last.body, last.headers) == json.loads(last.body)
    repeats = [len(arrived) - len(stored) for arrived in (receiver.taken, payloads(messages, "doppeld/events"))]
    print(
        f"{len(stored)} events, {KILLS} kills ({interrupted} with alerts unsent); webhook and MQTT repeats: {repeats}"
    )
