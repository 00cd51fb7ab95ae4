import json
import re
import subprocess
import time

import pytest
import yaml

from alerts.servers import AWKWARD, CONFIG, JPEG, Mosquitto, payloads
from doppeld.alerts.checks import try_destinations
from doppeld.status import CameraStatus
from doppeld.store.erasure import erase_people
from doppeld.store.people import update_person
from doppeld.tools.doctor.destinations import check_destinations
from rig import free_port, wait_for

EVERY = {"every": {"cooldown_seconds": 0}}


def entities(retained, platform):
    return [json.loads(body) for topic, body in retained.items() if topic.startswith(f"homeassistant/{platform}/")]


def statuses(messages):
    return [message.payload for message in messages if message.topic == "doppeld/status"]


def test_discovery_leads_to_the_event_the_snapshot_and_the_states(site, mosquitto):
    messages = mosquitto.start().subscribe()
    camera = "gate / #+ 門"
    site.status.cameras = {camera: CameraStatus("up")}
    site.start(destinations={"home": mosquitto.destination(home_assistant=True)})
    event = site.match(AWKWARD, camera=camera)
    assert wait_for(lambda: payloads(messages, "/event"))[0]["person"] == AWKWARD
    assert payloads(messages, "doppeld/events") == [event | {"late": False}]
    retained, latest = mosquitto.retained(), {message.topic: message.payload for message in messages}

    def of_camera(platform):
        [found] = [entity for entity in entities(retained, platform) if entity["device"]["name"] == camera]
        return found

    assert json.loads(latest[of_camera("event")["state_topic"]])["event_type"] in of_camera("event")["event_types"]
    assert latest[of_camera("image")["image_topic"]] == JPEG
    assert json.loads(retained[of_camera("binary_sensor")["state_topic"]])["state"] == "up"
    assert retained[of_camera("binary_sensor")["availability_topic"]] == b"online"
    [last_seen] = entities(retained, "sensor")
    assert last_seen["name"] == f"{AWKWARD} last seen"
    assert json.loads(retained[last_seen["state_topic"]]) == {"time": event["time"], "camera": camera}
    assert all(re.fullmatch(r"[a-z0-9_/-]+", topic) for topic in latest)
    assert not [topic for topic in retained if topic.endswith(("/event", "/events", "/snapshot"))]

    site.status.cameras[camera].state = "down"
    wait_for(lambda: {"camera": camera, "state": "down"} in payloads(messages, "/state"))
    site.status.cameras = {}
    wait_for(lambda: any(m.topic.endswith("/state") and not m.payload for m in messages))
    site.stop()
    wait_for(lambda: statuses(messages) == [b"online", b"offline"])
    assert not [topic for topic in mosquitto.retained() if "camera" in topic]


def test_the_blueprint_reads_only_what_the_event_entity_holds(site, mosquitto):
    messages = mosquitto.start().subscribe()
    site.start(destinations={"home": mosquitto.destination(home_assistant=True)})
    site.match()
    [attributes] = wait_for(lambda: payloads(messages, "/event"))
    text = (CONFIG / "home-assistant-blueprint.yaml").read_text()
    assert {"message", "snapshot"} <= set(re.findall(r"(?:alert|attributes)\.(\w+)", text)) <= set(attributes)
    kinds = yaml.load(text, yaml.BaseLoader)["blueprint"]["input"]["kinds"]["selector"]["select"]["options"]
    assert kinds == entities(mosquitto.retained(), "event")[0]["event_types"]


def test_a_backlog_does_not_turn_last_seen_backwards_or_show_old_faces(site, mosquitto):
    messages = mosquitto.start().subscribe()
    site.open(destinations={"home": mosquitto.destination(home_assistant=True)}, rules=EVERY, late_after_seconds=1e-6)
    queued = [site.match(at=time.time() - ago) for ago in (300, 200, 100)]
    site.delivery.start()
    wait_for(lambda: len(payloads(messages, "/event")) == 3)
    assert [state["time"] for state in payloads(messages, "/state") if state.get("time")] == [queued[-1]["time"]]
    assert not [message for message in messages if message.topic.endswith("/snapshot")]


def test_the_broker_learns_only_the_names_that_rules_send_it(site, mosquitto):
    messages = mosquitto.start().subscribe()
    site.start(destinations={"home": mosquitto.destination(home_assistant=True)}, rules={"r": {"groups": ["family"]}})
    site.match("Private", "barred")
    site.person("Not seen yet", "family")
    person = site.match("Ada", "family")["data"]["person"]["id"]
    wait_for(lambda: payloads(messages, "/event"))
    update_person(site.store, "test", person, {"name": "Ada King"})
    wait_for(lambda: "Ada King last seen" in [config["name"] for config in payloads(messages, "/config")], timeout=30)
    assert {sensor["name"] for sensor in entities(mosquitto.retained(), "sensor")} == {
        "Ada King last seen",
        "Not seen yet last seen",
    }
    assert not [message for message in messages if b"Private" in message.payload]
    site.reload(destinations={"home": mosquitto.destination(home_assistant=True)}, rules={"r": {"events": ["unknown"]}})
    wait_for(lambda: not entities(mosquitto.retained(), "sensor"), "the names to be withdrawn")


def test_erasure_while_daemon_and_broker_are_down_still_clears_the_broker(site, mosquitto):
    destinations = {"home": mosquitto.start().destination(home_assistant=True)}
    site.start(destinations=destinations)
    person = site.match("Erasmus")["data"]["person"]["id"]
    site.match("Stays")
    wait_for(lambda: not site.waiting())
    before = mosquitto.retained()
    assert len(entities(before, "sensor")) == 2
    mosquitto.stop()
    site.match("Erasmus", camera="back")
    site.stop()
    assert erase_people(site.store, "test", [person])
    assert subprocess.run(["grep", "-rq", "Erasmus", site.home.path]).returncode == 1

    messages = mosquitto.start().subscribe()
    site.start(destinations=destinations)
    wait_for(lambda: b"online" in statuses([message for message in messages if not message.retain]))
    after = mosquitto.retained()
    assert [sensor["name"] for sensor in entities(after, "sensor")] == ["Stays last seen"]
    assert len(before) - len(after) == 2
    assert payloads(messages, "/events") == []


def test_state_returns_after_the_broker_has_lost_it(site, mosquitto):
    messages = mosquitto.start().subscribe()
    site.start(destinations={"home": mosquitto.destination(home_assistant=True)})
    site.match()
    wait_for(lambda: payloads(messages, "/event"))
    before = mosquitto.retained()
    mosquitto.stop()
    (mosquitto.folder / "mosquitto.db").unlink()
    messages = mosquitto.start().subscribe()
    wait_for(lambda: b"online" in statuses(messages))
    assert mosquitto.retained() == before


def test_tls_logins_and_access_rules(site, mosquitto, tls, program):
    passwords, rules, port = mosquitto.folder / "passwords", mosquitto.folder / "rules", free_port()
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "me", "p#ss wörd"], check=True)
    rules.write_text("user me\ntopic write doppeld/#\n")
    files = {"cafile": tls.certificate, "certfile": tls.certificate, "keyfile": tls.key}
    files |= {"password_file": passwords, "acl_file": rules, "require_certificate": "true"}
    messages = mosquitto.start(f"listener {port} 127.0.0.1", *(f"{k} {v}" for k, v in files.items())).subscribe()
    bare = {"type": "mqtt", "url": f"mqtts://127.0.0.1:{port}", "username": "me", "password": "p#ss wörd"}
    good = bare | {"ca_certificate": tls.certificate, "client_certificate": tls.both}
    cases = {
        "accepts the login": good,
        "not trusted": bare,
        "client_certificate": bare | {"ca_certificate": tls.certificate},
        "check the login": good | {"password": "wrong"},
        "refused other/trial (Not authorized)": good | {"prefix": "other"},
        "refused homeassistant/": good | {"home_assistant": True},
        "check the url's scheme": bare | {"url": f"mqtt://127.0.0.1:{port}"},
    }
    site.open(destinations=cases)
    for trial in try_destinations(site.config.alerts.destinations, send=False):
        assert trial.destination in trial.detail

    site.start(destinations={"allowed": good | {"home_assistant": True}, "forbidden": good | {"prefix": "other"}})
    event = site.match()
    assert wait_for(lambda: payloads(messages, "doppeld/events"))[0]["id"] == event["id"]
    wait_for(lambda: site.metric("doppeld_alert_failures_total", destination="forbidden"))
    wait_for(lambda: site.waiting() == ["forbidden"])


@pytest.mark.parametrize("prefix", ["doppeld", "moved"])
def test_a_name_leaves_the_broker_though_its_destination_was_renamed(site, mosquitto, prefix):
    neighbour = mosquitto.start().destination(home_assistant=True, prefix="neighbour")
    site.start(destinations={"old": mosquitto.destination(home_assistant=True), "neighbour": neighbour})
    person = site.match("Erasmus")["data"]["person"]["id"]
    site.match("Stays")
    wait_for(lambda: not site.waiting())
    site.stop()
    erase_people(site.store, "test", [person])

    site.start(destinations={"new": mosquitto.destination(home_assistant=True, prefix=prefix), "neighbour": neighbour})
    wait_for(lambda: site.status.problems() == [])
    assert [sensor["name"] for sensor in entities(mosquitto.retained(), "sensor")] == ["Stays last seen"] * 2
    site.reload()
    wait_for(lambda: not entities(mosquitto.retained(), "sensor"), "removed destinations to take their names along")


def test_a_cooldown_does_not_freeze_last_seen(site, mosquitto):
    messages = mosquitto.start().subscribe()
    site.start(destinations={"home": mosquitto.destination(home_assistant=True)})
    site.match(at=time.time() - 5)
    wait_for(lambda: payloads(messages, "/event"))
    again = site.match()
    wait_for(lambda: {"time": again["time"], "camera": "front"} in payloads(messages, "/state"), timeout=30)
    assert len(payloads(messages, "/event")) == 1


def test_a_snapshot_that_the_broker_refuses_costs_only_itself(site, mosquitto):
    messages = mosquitto.start("message_size_limit 2000").subscribe()
    site.start(destinations={"home": mosquitto.destination(home_assistant=True)})
    site.match(snapshot=bytes(5000))
    assert wait_for(lambda: payloads(messages, "/event"), timeout=30)[0]["snapshot"] is False
    assert len(payloads(messages, "doppeld/events")) == 1


def test_a_locked_store_holds_up_no_alert_and_leaves_no_unrecorded_name(site, mosquitto):
    messages = mosquitto.start().subscribe()
    site.open(destinations={"home": mosquitto.destination(home_assistant=True)})
    site.match()
    with site.store.write():
        site.delivery.start()
        wait_for(lambda: payloads(messages, "/event"), timeout=30)
        assert not entities(mosquitto.retained(), "sensor")
    wait_for(lambda: entities(mosquitto.retained(), "sensor"))


@pytest.mark.parametrize("moved", [False, True])
def test_a_broker_dropped_during_a_stop_is_reported_until_it_is_cleared(site, mosquitto, program, caplog, moved):
    def complaints():
        return [check for check in check_destinations(site.store, site.config.alerts) if "broker" in check.subject]

    def run_with(**destinations):
        site.start(destinations=destinations)
        wait_for(lambda: site.status.problems() == [])

    old = mosquitto.start().destination(home_assistant=True)
    run_with(home=old)
    person = site.match("Erasmus")["data"]["person"]["id"]
    wait_for(lambda: not site.waiting())
    site.open(destinations={"renamed": old})
    assert complaints() == []
    erase_people(site.store, "test", [person])

    (folder := mosquitto.folder / "new").mkdir()
    new = mosquitto.enter_context(Mosquitto(program("mosquitto"), folder))
    run_with(**{"home": new.start().destination(home_assistant=True)} if moved else {})
    [complaint] = complaints()
    assert complaint.subject == f"broker 127.0.0.1:{mosquitto.port}"
    assert f"127.0.0.1:{mosquitto.port}: {complaint.detail}: {complaint.advice}" in caplog.text
    assert entities(mosquitto.retained(), "sensor")

    run_with(home=old)
    site.reload()
    wait_for(lambda: complaint not in complaints())
    assert not entities(mosquitto.retained(), "sensor")
