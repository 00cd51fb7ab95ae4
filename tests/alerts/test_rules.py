import time
from datetime import datetime

import pytest

from doppeld.store import writer
from doppeld.store.erasure import erase_people
from rig import free_port, wait_for

NOWHERE = {"type": "webhook", "url": f"http://127.0.0.1:{free_port()}/never-started"}
NIGHT = {"time_zone": "Asia/Tokyo", "hours": ["22:00-06:00"]}
MIDNIGHT, NOON = (datetime.fromisoformat(f"2030-01-01T{hour}:00+09:00").timestamp() for hour in ("00", "12"))


@pytest.fixture
def sent(site):
    """Whether an event was queued, under one rule."""

    def under(**rule):
        site.open(destinations={"a": NOWHERE}, rules={"only": rule} if rule else {})
        return lambda event: site.waiting(event) == ["a"]

    return under


def test_by_default_strangers_raise_no_alert_but_faults_do(site, sent):
    is_sent = sent()
    assert is_sent(site.match())
    assert is_sent(site.record("camera.down"))
    assert is_sent(site.record("unwatched", camera=None))
    assert not is_sent(site.record("unknown"))
    assert not is_sent(site.record("undetermined"))
    assert sent(events=["unknown"])(site.record("unknown"))


def test_a_rule_narrows_by_group_camera_and_zone(site, sent):
    is_sent = sent(groups=["barred"], cameras=["front"], zones=["porch"], cooldown_seconds=0)
    assert is_sent(site.match(group="barred", zones=["drive", "porch"]))
    assert not is_sent(site.match(group="staff", zones=["porch"]))
    assert not is_sent(site.match(zones=["porch"]))
    assert not is_sent(site.match(group="barred", zones=["drive"]))
    assert not is_sent(site.match(group="barred"))
    assert not is_sent(site.match(group="barred", zones=["porch"], camera="back"))
    assert is_sent(site.record("possible", candidates=[site.person("A"), site.person("B", "barred")], zones=["porch"]))
    assert is_sent(site.record("camera.down"))
    assert not is_sent(site.record("camera.down", camera="back"))


def test_a_night_rule_still_reports_a_camera_that_fails_by_day(site, sent):
    is_sent = sent(schedule=NIGHT)
    assert is_sent(site.match(at=MIDNIGHT))
    assert not is_sent(site.match(at=NOON))
    assert is_sent(site.record("camera.down", at=NOON))
    assert not sent(schedule=NIGHT, events=["camera.down"])(site.record("camera.down", at=NOON))


def test_a_cooldown_is_for_one_person_in_one_zone_and_outlasts_a_restart(site, sent):
    is_sent = sent(cooldown_seconds=100)
    assert is_sent(site.match(at=NOON, zones=["porch"]))
    is_sent = sent(cooldown_seconds=100)
    assert not is_sent(site.match(at=NOON + 50, zones=["porch"]))
    assert is_sent(site.match("Bea", at=NOON + 50, zones=["porch"]))
    assert is_sent(site.match(at=NOON + 50, zones=["drive"]))
    assert is_sent(site.match(at=NOON + 50, zones=["porch"], camera="back"))
    assert is_sent(site.match(at=NOON + 101, zones=["porch"])), "an event that was held back must not prolong it"
    assert is_sent(site.match(at=NOON - 3600, zones=["porch"])), "nor may a clock that is set back"


def test_a_near_miss_does_not_silence_the_match_that_follows(site, sent):
    is_sent = sent()
    assert is_sent(site.record("possible", candidates=[site.person("Ada")]))
    assert is_sent(site.match("Ada"))


def test_each_rule_has_its_own_cooldown_and_a_destination_gets_an_event_once(site):
    rules = {"all": {"to": ["a"], "cooldown_seconds": 0}, "few": {"to": ["a", "b"]}}
    site.open(destinations={"a": NOWHERE, "b": NOWHERE}, rules=rules)
    assert site.waiting(site.match(at=NOON)) == ["a", "b"]
    assert site.waiting(site.match(at=NOON)) == ["a"]


def test_erasure_takes_queued_alerts_and_cooldowns(site, sent):
    sent()
    erase_people(site.store, "test", [site.match()["data"]["person"]["id"]])
    assert site.waiting() == []
    assert not site.store.db.execute("SELECT * FROM cooldowns").fetchall()
    site.delivery.start()
    wait_for(lambda: site.metric("doppeld_alerts_expired_total", destination="a", reason="erased") == 1)


def test_cooldowns_are_forgotten_once_they_are_over(site, receiver):
    site.start(destinations={"a": receiver.webhook()}, rules={"only": {"cooldown_seconds": 600}})
    site.match("Ada", at=time.time() - 700)
    site.match("Bea")
    wait_for(lambda: site.store.db.execute("SELECT count(*) FROM cooldowns").fetchone()[0] == 1)
    assert site.waiting(site.match("Bea")) == []


def test_whoever_heard_of_an_unknown_hears_the_match_that_supersedes_it_despite_a_cooldown(site):
    rules = {"known": {"to": ["both", "names"]}, "strangers": {"events": ["unknown"], "to": ["both", "strangers"]}}
    site.open(destinations=dict.fromkeys(("both", "names", "strangers"), NOWHERE), rules=rules)
    assert site.waiting(site.match()) == ["both", "names"]
    unknown = site.record("unknown")
    assert site.waiting(site.match(supersedes=unknown["id"])) == ["both"]
    assert site.waiting(site.match()) == []


@pytest.mark.parametrize("restart", [False, True])
def test_an_unknown_who_is_named_after_all_silences_no_stranger(site, sent, restart):
    is_sent = sent(events=["unknown"])
    site.match(supersedes=site.record("unknown")["id"])
    if restart:
        sent(events=["unknown"])
    assert is_sent(site.record("unknown"))
    site.match(supersedes=site.record("unknown")["id"])
    assert not is_sent(site.record("unknown")), "the real stranger's cooldown stands"


def test_nor_does_their_entry_into_a_zone(site, sent):
    is_sent = sent(events=["unknown"])
    unknown = site.record("unknown", zones=["gate"])
    assert is_sent(site.record("unknown", zones=["porch"], entered=True))
    site.match(supersedes=unknown["id"])
    assert is_sent(site.record("unknown", zones=["porch"]))


def test_cooldowns_outlast_a_restart_while_the_store_fails(site, monkeypatch):
    monkeypatch.setattr(writer, "LOCK_SECONDS", 0)
    monkeypatch.setattr(writer, "STOP_SECONDS", 0)
    alerts = {"destinations": {"a": NOWHERE}, "rules": {"only": {"events": ["match", "unknown"]}}}
    site.open(**alerts)
    with site.store.write():
        site.match(supersedes=site.record("unknown")["id"])
        site.stop()
    site.open(**alerts)
    assert site.waiting(site.match()) == []
    assert site.waiting(site.record("unknown")) == ["a"]
