"""A home and a backup that release 0.1.0 wrote are whole under today's code. Every migration must pass this.

Only outside interfaces are used, and the files in 0.1.0/ are never made again: its make.py says what they hold.
"""

import gzip
import hashlib
import json
import re
import shutil
import socket
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
import standardwebhooks

from rig import Installation, free_port, wait_for

RELEASE = Path(__file__).parent / "0.1.0"
FROZEN = json.loads((RELEASE / "contents.json").read_text("utf-8"))
HOPPER, COLLINS = "Grace Hopper", "Eileen Collins"
IDS = {profile["person"]["name"]: profile["person"]["id"] for profile in FROZEN["people"]}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Site(Installation):
    """The frozen home. Its settings change only so that every address is one of the test's own."""

    def __init__(self, folder):
        super().__init__(folder / "home")
        self.folder, self.settings = folder, folder / "home/doppeld.toml"
        self.node_port, self.requests = free_port(), []

    def unpack(self):
        with tarfile.open(RELEASE / "home.tar.xz") as archive:
            archive.extractall(self.folder, filter="tar")

    def restore(self):
        (self.folder / "backup.zip").write_bytes(gzip.decompress((RELEASE / "backup.zip.gz").read_bytes()))
        self.command("restore", self.folder / "backup.zip")

    def serve(self):
        receiver = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        receiver.requests = self.requests
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        self.callback(receiver.shutdown)
        deaf = self.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        ports = dict.fromkeys(("8554", "1883", "9093"), deaf.getsockname()[1])
        ports |= {"8080": receiver.server_port, "7746": self.node_port, "9747": free_port()}
        settings = re.sub("|".join(ports), lambda port: str(ports[port[0]]), self.settings.read_text())
        self.settings.write_text(settings.replace("/var/log/doppeld", str(self.folder)))
        self.matcher = self.start("match")

    def request(self, method, path, token="admin", headers=(), **options):
        login = {"Authorization": f"Bearer {FROZEN['tokens'][token]}"} if token else {}
        url = httpx.URL(self.matcher.console_url).join(f"/api/{path}")
        return httpx.request(method, url, headers=login | dict(headers), trust_env=False, timeout=30, **options)

    def get(self, path):
        return self.request("GET", path).raise_for_status()

    def named_in(self, video):
        events = self.records("scan", video)
        return {event["data"]["person"]["id"] for event in events if event["type"] == "doppeld.match"}


@pytest.fixture(scope="module", params=[Site.unpack, Site.restore], ids=["home", "backup"])
def site(request, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("released")) as opened:
        request.param(opened)
        opened.serve()
        yield opened


def as_frozen(found, frozen):
    """``found``, less the fields that later releases have added."""
    if isinstance(found, dict) and isinstance(frozen, dict):
        return {key: as_frozen(value, frozen[key]) for key, value in found.items() if key in frozen}
    if isinstance(found, list) and isinstance(frozen, list) and len(found) == len(frozen):
        return [as_frozen(*pair) for pair in zip(found, frozen, strict=True)]
    return found


def assert_kept(found, frozen):
    assert as_frozen(found, frozen) == frozen


def test_people_keep_their_details_photos_and_correction(site):
    assert {person["name"]: person["id"] for person in site.records("people")} == IDS
    for profile in FROZEN["people"]:
        assert_kept(site.get(f"people/{profile['person']['id']}").json(), profile)


def test_events_keep_their_ratings_and_holds(site):
    listed = {record["event"]["id"]: record for record in site.get("events?limit=500").json()}
    assert_kept(listed, {record["event"]["id"]: record for record in FROZEN["events"]})


def test_every_photo_and_snapshot_is_the_same_picture(site):
    digests = {path: hashlib.sha256(site.get(path).content).hexdigest() for path in FROZEN["pictures"]}
    assert digests == FROZEN["pictures"]


@pytest.mark.parametrize("path", ["groups", "users", "tokens"])
def test_lists_are_whole(site, path):
    assert_kept(site.get(path).json(), FROZEN["lists"][path])


def test_the_audit_log_is_whole(site):
    entries = {entry["sequence"]: entry for entry in site.get("audit?limit=500").json()}
    assert_kept(entries, {entry["sequence"]: entry for entry in FROZEN["lists"]["audit"]})


def test_passwords_log_in_unless_the_user_was_disabled(site):
    logins = {
        name: site.request("POST", "login", token=None, json={"name": name, "password": password})
        for name, password in FROZEN["passwords"].items()
    }
    assert {name: reply.status_code for name, reply in logins.items()} == {"ada": 200, "otto": 200, "vera": 403}
    assert "max-age=7200" in logins["ada"].headers["set-cookie"].lower()  # session_hours


def test_tokens_keep_their_roles_and_a_revoked_one_stays_out(site):
    statuses = {
        token: [site.request("GET", path, token).status_code for path in ("people", "events.csv", "users")]
        for token in FROZEN["tokens"]
    }
    assert statuses == {"admin": [200, 200, 200], "viewer": [200, 403, 403], "revoked": [401, 401, 401]}


def test_the_waiting_alert_is_delivered_and_signed(site):
    def delivery():
        return next((each for each in site.requests if each[1].get("webhook-id") == FROZEN["waiting_alert"]), None)

    path, headers, body = wait_for(delivery, lambda: f"the waiting alert: {site.matcher.log}", timeout=30)
    assert (path, headers["authorization"]) == ("/hook", "Bearer the-receivers-token")
    (frozen,) = (record["event"] for record in FROZEN["events"] if record["event"]["id"] == FROZEN["waiting_alert"])
    assert_kept(standardwebhooks.Webhook(FROZEN["webhook_secret"]).verify(body, headers), frozen)


def test_cameras_and_the_console_keep_their_settings(site):
    assert_kept(site.get("cameras").json()["cameras"], FROZEN["cameras"])
    hosts = ("doppeld.example.org", "other.example.org")
    assert [site.request("GET", "people", headers={"Host": host}).status_code for host in hosts] == [200, 400]


def test_the_library_is_still_its_own(site):
    assert_kept(site.records("library", "info"), [FROZEN["library"]])


def test_the_calibration_is_in_force(site, scene):
    (result,) = site.records("calibrate", "--dry-run", "--shows", scene, HOPPER, COLLINS)
    assert result["before"]["adjustment"] == FROZEN["adjustment"] != 0
    assert result["false_alert_rate"] == 0.001


def test_an_export_has_all_that_the_releases_had(site):
    site.command("export", HOPPER, site.folder / "export.zip")
    with zipfile.ZipFile(RELEASE / "export.zip") as frozen, zipfile.ZipFile(site.folder / "export.zip") as fresh:
        assert set(frozen.namelist()) <= set(fresh.namelist())
        assert all(fresh.read(name) == frozen.read(name) for name in frozen.namelist() if name.endswith(".jpg"))
        then, now = (json.loads(archive.read("person.json"))["person"] for archive in (frozen, fresh))
    assert_kept(now, {key: then[key] for key in ("id", "name", "group", "reason", "created", "photos")})


def test_nodes_join_with_the_old_key_and_the_person_is_named_live(site, scene, tmp_path):
    assert_kept(site.records("keys", "list"), FROZEN["keys"])
    shutil.copy(scene, tmp_path / "hall.mp4")  # a relative source is in the capture's home
    with Installation(tmp_path) as node:
        for stage in ("rank", "capture"):
            node.start(stage, "--matcher", f"127.0.0.1:{site.node_port}", "--key", RELEASE / "yard.key")

        def alerts():
            events = [json.loads(body) for path, _, body in site.requests if path == "/hook"]
            return [event for event in events if event["id"] != FROZEN["waiting_alert"]]

        alert = wait_for(alerts, lambda: f"a new alert: {site.matcher.log}")[0]
    hopper = {"id": IDS[HOPPER], "name": HOPPER, "group": "family"}
    assert_kept(alert["data"], {"camera": "hall", "zones": ["porch"], "person": hopper})
    wait_for(lambda: alert["id"] in (site.folder / "events.jsonl").read_text(), "the feed")


def test_a_scan_names_the_person_and_heeds_the_correction(site, scene):
    assert site.named_in(scene) == {IDS[HOPPER]}


def test_only_the_correction_keeps_the_other_person_unnamed(scene, tmp_path):
    with Site(tmp_path) as site:
        site.unpack()
        site.command("people")  # the command line, too, may be the first to open an old home
        site.serve()
        site.request("DELETE", f"photos/{FROZEN['correction']}").raise_for_status()
        assert site.named_in(scene) == set(IDS.values())


def test_every_setting_that_the_release_documented_is_accepted(tmp_path):
    site = Site(tmp_path)
    site.unpack()
    shutil.copy(RELEASE / "every-setting.toml", site.settings)
    assert {check["verdict"] for check in site.records("doctor", "--config-only")} <= {"ok", "warning"}
