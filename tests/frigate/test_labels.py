"""Connecting, and keeping Frigate's names equal to the store's."""

import contextlib
import gzip
import http.server
import itertools
import threading
import time

import pytest

from console.support import hopper, visit
from console.test_backup import saved
from doppel.errors import DoppelError
from doppeld.config.cameras import CameraSettings
from doppeld.config.console import Retention
from doppeld.config.frigate import FrigateSettings
from doppeld.config.reading import read_config
from doppeld.frigate.labeller import Labeller
from doppeld.frigate.survey import read_layout
from doppeld.store import frigate as labels
from doppeld.store.backup import restore
from doppeld.store.database import Store
from doppeld.store.events import add_event
from doppeld.tools.doctor.frigate import check_frigate
from frigate.stand_in import PREFIX, USERS, Frigate
from pipeline.webcam import make_certificate
from rig import free_port, wait_for


def test_connecting_says_what_is_wrong_and_saves_only_what_works(serve, frigate, mosquitto, monkeypatch):
    console = serve()
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "")
    login = {"url": frigate.url, "username": "admin", "password": USERS["admin"][0]}
    login["broker_url"] = f"mqtt://127.0.0.1:{mosquitto.port}"
    before = console.home.config.read_text()
    for change, cause in [
        ({"password": "a wrong secret"}, "Frigate: it refused the user name or the password"),
        ({"username": "", "password": ""}, "it asks for a login"),
        ({"username": "guest", "password": USERS["guest"][0]}, "only an admin"),
        ({"url": "127.0.0.1:5000"}, "frigate.url: should be like http://host:port"),
        ({"url": f"http://127.0.0.1:{free_port()}"}, "Frigate: the connection was refused"),
        ({"broker_url": f"mqtt://127.0.0.1:{free_port()}"}, "Frigate's broker: the connection was refused"),
    ]:
        refusal = console.admin.put("/api/frigate", json=login | change)
        assert (refusal.status_code, cause in refusal.text, "secret" in refusal.text) == (422, True, False), (
            refusal.text
        )
    assert console.home.config.read_text() == before
    assert console.admin.get("/api/frigate/cameras").status_code == 404

    for _ in range(2):
        console.admin.put("/api/frigate", json=login).raise_for_status()
    assert "does not restream" in console.admin.post("/api/frigate/cameras", json={"name": "shed"}).text
    yard = {"name": "yard", "port": free_port(), "username": "rtsp", "password": "p@ss"}
    console.admin.post("/api/frigate/cameras", json=yard).raise_for_status()
    config = read_config(console.home.config)
    assert config.frigate.topic_prefix == PREFIX
    assert config.cameras["yard"].source.get_secret_value() == f"rtsp://127.0.0.1:{yard['port']}/yard_hd"
    assert (config.cameras["yard"].frigate_camera, config.cameras["yard"].username) == ("yard", "rtsp")
    listed = console.admin.get("/api/frigate/cameras").json()["cameras"]
    assert [tuple(each.values()) for each in listed] == [
        ("hall", True, False),
        ("shed", False, False),
        ("yard", True, True),
    ]

    console.admin.delete("/api/frigate").raise_for_status()
    assert console.viewer.get("/api/frigate").json() == {"configured": False, "problems": []}
    assert USERS["admin"][0] not in console.home.config.read_text()


def test_no_request_goes_to_a_server_with_another_certificate(mosquitto, program, tmp_path):
    certificate = make_certificate(program("openssl"), tmp_path / "frigate.pem")
    with Frigate(mosquitto.start().port, certificate).start() as frigate:
        for pin in (None, "0" * 64):
            with pytest.raises(DoppelError, match=certificate.fingerprint.replace(":", "").lower()):
                read_layout(FrigateSettings(**frigate.settings(certificate_sha256=pin)))
        assert frigate.requests == 0
        assert read_layout(FrigateSettings(**frigate.settings(certificate_sha256=certificate.fingerprint))).cameras


@pytest.mark.parametrize(
    ("encoding", "parts", "cause"),
    [
        ("gzip, gzip", [gzip.compress(gzip.compress(bytes(2**25), 1))], "does not answer as Frigate does"),
        ("identity", itertools.repeat(b" ", 60), "too slow"),
    ],
    ids=["packed", "dripping"],
)
def test_an_answer_takes_limited_memory_and_time(encoding, parts, cause):
    class Answer(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(OSError):
                self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Encoding: {encoding}\r\n\r\n".encode())
                for part in parts:
                    self.wfile.write(part)
                    time.sleep(0.05)

    with http.server.HTTPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url, broker = f"http://127.0.0.1:{server.server_port}", {"url": "mqtt://127.0.0.1"}
        with pytest.raises(DoppelError, match=cause):
            read_layout(FrigateSettings(url=url, broker=broker, timeout_seconds=1))


def test_doctor_checks_frigate_and_the_names_of_its_cameras(frigate, mosquitto):
    def verdicts(**more):
        cameras = {name: CameraSettings(source="x", frigate_camera=name) for name in ("hall", "hal")}
        checks = check_frigate(FrigateSettings(**frigate.settings(**more)), cameras)
        return [(check.verdict, check.detail) for check in checks]

    assert verdicts() == [
        ("ok", "it and its broker answer"),
        ("warning", "its own face recognition is on"),
        ("failed", "it has no camera called 'hal'"),
    ]
    assert verdicts(password="wrong") == [("failed", "it refused the user name or the password")]
    mosquitto.stop()
    [(verdict, detail)] = verdicts()
    assert (verdict, "broker" in detail) == ("failed", True)


def test_a_label_follows_ratings_renaming_and_erasure(serve, frigate, installation):
    console = serve()
    person, store = hopper(console.store), console.store
    first, second = (console.record(visit("doppeld.match", person, track=track)) for track in (1, 2))
    entered = console.record(visit("doppeld.match", person, track=1, entered=True))
    frigate.sub_labels = {"1-a": None, "2-b": None}
    for frigate_id, event_id in (("1-a", first), ("2-b", second), ("3-expired", second)):
        labels.pair(store, frigate_id, event_id)
    labeller = Labeller(FrigateSettings(**frigate.settings()), store)
    labeller.start()
    installation.callback(labeller.stopping.set)

    def expect(*names):
        wait_for(lambda: tuple(frigate.sub_labels.values()) == names, lambda: f"{names}: {frigate.written}")

    expect(person.name, person.name)
    frigate.sessions.clear()
    console.operator.put(f"/api/events/{first}/rating", json={"rating": 1}).raise_for_status()
    expect(None, person.name)
    assert frigate.logins == 2

    console.operator.put(f"/api/events/{first}/rating", json={"rating": 5}).raise_for_status()
    expect(person.name, person.name)
    console.operator.put(f"/api/events/{entered}/rating", json={"rating": 2}).raise_for_status()
    expect(None, person.name)

    console.operator.patch(f"/api/people/{person.id}", json={"name": "É" * 150}).raise_for_status()
    console.operator.put(f"/api/events/{entered}/rating", json={"rating": 5}).raise_for_status()
    expect("É" * 100, "É" * 100)
    frigate.is_unrouted = True
    console.operator.delete(f"/api/events/{second}").raise_for_status()
    wait_for(lambda: "404" in labeller.problem, "the label to be held")
    frigate.is_unrouted = False
    expect("É" * 100, None)

    frigate.stop()
    installation.command("forget", person.id, "--yes")
    wait_for(lambda: "refused" in labeller.problem)
    frigate.start()
    expect(None, None)
    wait_for(lambda: not store.db.execute("SELECT 1 FROM frigate_labels").fetchone() and not labeller.problem)


def test_a_restore_clears_the_names_of_matches_that_it_loses(store, tmp_path):
    def label(frigate_id):
        add_event(store, event := visit("doppeld.match", hopper(store)), (), Retention())
        labels.pair(store, frigate_id, event["id"])
        labels.note_written(store, labels.next_due(store))

    label("2-before")
    backup = saved(store, tmp_path / "backup.zip")
    label("1-since")
    store.db.close()
    restore(store.home, backup)
    assert labels.next_due(Store(store.home)) == ("1-since", "")
