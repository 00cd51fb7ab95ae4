import json
import os
import stat
import threading
import time

import pytest
import zmq

from alerts.servers import AWKWARD
from doppeld.status import CameraStatus
from doppeld.store import writer
from doppeld.store.erasure import erase_people
from rig import free_port, wait_for

EVERY = {"every": {"cooldown_seconds": 0}}


def ids(events):
    return [event["id"] for event in events]


def failures(site, name="a"):
    return site.metric("doppeld_alert_failures_total", destination=name) or 0


def test_after_an_outage_the_newest_go_first_and_the_old_are_marked_late(site, receivers):
    receiver = receivers()
    site.start(destinations={"a": receiver.webhook()}, rules=EVERY)
    queued = [site.match(at=time.time() - ago) for ago in (3600, 3600, 90, 90, 0, 0)]
    wait_for(lambda: failures(site) >= 2)
    wait_for(lambda: site.metric("doppeld_outbox_alerts", destination="a") == 6)
    assert time.time() - 60 < site.metric("doppeld_outbox_oldest_timestamp_seconds", destination="a") < time.time()
    arrived = receiver.start().wait_for(6)
    assert ids(arrived) == ids(reversed(queued))
    assert [event["late"] for event in arrived] == [False] * 2 + [True] * 4
    wait_for(lambda: site.metric("doppeld_outbox_alerts", destination="a") == 0)
    assert site.metric("doppeld_alerts_sent_total", destination="a") == 6


def test_retries_keep_their_id_and_slow_down(site, receiver):
    receiver.answer = lambda body: 500 if len(receiver.requests) < 3 else 200
    site.start(destinations={"a": receiver.webhook()})
    event = site.match()
    receiver.wait_for(1)
    assert [request.headers["webhook-id"] for request in receiver.requests] == [event["id"]] * 4
    assert receiver.requests[3].at - receiver.requests[2].at > 1.3


def test_a_destination_that_hangs_delays_no_other_nor_the_stop(site, receivers):
    hung, healthy, release = receivers().start(), receivers().start(), threading.Event()
    hung.answer = lambda body: release.wait(60) and 200
    site.start(destinations={"a": hung.webhook(), "b": healthy.webhook()}, rules=EVERY)
    queued = [site.match() for _ in range(10)]
    assert set(ids(healthy.wait_for(10))) == set(ids(queued))
    site.stop()
    assert failures(site) == 0, "all that happened before its first request timed out"
    assert site.waiting() == ["a"] * 10
    release.set()


def test_an_alert_that_the_receiver_chokes_on_blocks_no_other_and_is_kept(site, receiver):
    receiver.answer = lambda body: 500 if b"Poison" in body else 200
    site.open(destinations={"a": receiver.webhook()}, rules=EVERY)
    good, bad = [site.match() for _ in range(8)], site.match("Poison")
    site.delivery.start()
    assert set(ids(receiver.wait_for(8))) == set(ids(good))
    wait_for(lambda: site.waiting() == site.waiting(bad) == ["a"])


def test_retry_after_is_heeded_even_when_new_alerts_come(site, receiver):
    receiver.answer = lambda body: 200 if receiver.requests else (429, {"Retry-After": "2"})
    site.start(destinations={"a": receiver.webhook()}, rules=EVERY)
    site.match()
    wait_for(lambda: failures(site))
    site.match()
    receiver.wait_for(2)
    assert receiver.requests[1].at - receiver.requests[0].at >= 2


def test_gone_stops_sending_until_a_reload(site, receiver):
    receiver.answer = lambda body: 200 if receiver.requests else 410
    site.start(destinations={"a": receiver.webhook()})
    site.match()
    wait_for(lambda: failures(site))
    time.sleep(1.5)
    assert len(receiver.requests) == 1
    site.reload(destinations={"a": receiver.webhook()})
    receiver.wait_for(1)


def test_the_outbox_is_bounded_by_age_and_size_and_counts_what_it_drops(site, receivers):
    receiver = receivers()
    site.open(destinations={"a": receiver.webhook()}, rules=EVERY)
    queued = [site.match() for _ in range(9)]
    with site.store.write() as db:
        db.execute("UPDATE deliveries SET queued_at = queued_at - 3700 WHERE id <= 2")
    site.start(destinations={"a": receiver.webhook()}, rules=EVERY, max_waiting=3, max_age_hours=1)
    wait_for(lambda: site.metric("doppeld_alerts_expired_total", destination="a", reason="size") == 4)
    assert site.metric("doppeld_alerts_expired_total", destination="a", reason="age") == 2
    assert ids(receiver.start().wait_for(3)) == ids(queued[:-4:-1])


def test_mending_an_address_sends_the_backlog_there(site, receivers):
    wrong, right = receivers(), receivers().start()
    site.start(destinations={"a": wrong.webhook()})
    event = site.match()
    wait_for(lambda: failures(site))
    site.reload(destinations={"a": right.webhook()})
    assert ids(right.wait_for(1)) == [event["id"]]


def test_a_store_that_cannot_be_written_does_not_repeat_an_alert(site, receiver):
    site.open(destinations={"a": receiver.webhook()})
    site.store.db.execute("CREATE TRIGGER full BEFORE DELETE ON deliveries BEGIN SELECT RAISE(ABORT, 'full'); END")
    site.match()
    site.delivery.start()
    wait_for(site.writer.problem)
    with site.store.write() as db:
        db.execute("DROP TRIGGER full")
    wait_for(lambda: not site.waiting())
    assert len(receiver.requests) == 1


def test_of_the_events_that_cannot_be_stored_the_erased_and_the_least_important_go(site, receiver, monkeypatch):
    monkeypatch.setattr(writer, "MAX_EVENTS", 3)
    site.open(destinations={"a": receiver.webhook()})
    site.store.db.execute("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'full'); END")
    erased, _, *kept = site.match("Erasmus"), site.record("unknown"), site.match("Ada"), site.match("Bea")
    erase_people(site.store, "test", [erased["data"]["person"]["id"]])
    site.delivery.start()
    receiver.wait_for(2)
    with site.store.write() as db:
        db.execute("DROP TRIGGER full")
    wait_for(lambda: site.metric("doppeld_outbox_alerts", destination="a") == 0 and site.writer.flush())
    assert [row["id"] for row in site.store.db.execute("SELECT id FROM events ORDER BY sequence")] == ids(kept)
    assert (ids(receiver.taken), site.waiting(), site.writer.dropped_events) == (ids(reversed(kept)), [], 1)


@pytest.mark.parametrize("fault", ["camera", "workers", "alerts"])
def test_the_heartbeat_beats_only_while_everything_works(site, receivers, fault):
    monitor, hook = receivers().start(), receivers()
    heartbeat = {"url": monitor.url, "interval_seconds": 1}
    site.open(heartbeat=heartbeat, destinations={"a": hook.webhook()}, late_after_seconds=0.001)
    if fault == "alerts":
        site.match()
        time.sleep(0.01)
    site.status.cameras = {"front": CameraStatus("down" if fault == "camera" else "up")}
    site.status.workers = int(fault != "workers")
    site.delivery.start()
    time.sleep(1.2)
    assert monitor.requests == []
    site.status.cameras, site.status.workers = {"front": CameraStatus("up")}, 1
    hook.start()
    assert wait_for(lambda: monitor.requests)[0].method == "GET"


def test_the_feeds_carry_every_event_whatever_the_rules(site, tmp_path):
    address, log = f"tcp://127.0.0.1:{free_port()}", tmp_path / "events.jsonl"
    site.start(feeds={"zeromq": address, "json_lines": str(log)})
    stranger = site.record("unknown")
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.subscribe("doppeld.match")
        subscriber.connect(address)
        wait_for(lambda: site.match(AWKWARD) and subscriber.poll(100))
        topic, body = subscriber.recv_multipart()
    assert (topic, json.loads(body)["data"]["person"]["name"]) == (b"doppeld.match", AWKWARD)
    site.stop()
    first, second, *_ = map(json.loads, log.read_text().splitlines())
    assert (first, second["data"]["person"]["name"]) == (stranger, AWKWARD)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_a_feed_that_blocks_holds_up_no_alert(site, receiver, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    site.start(feeds={"json_lines": str(pipe)}, destinations={"a": receiver.webhook()}, rules=EVERY)
    queued = [site.match() for _ in range(3)]
    assert set(ids(receiver.wait_for(3))) == set(ids(queued))
