"""Listing a camera's streams, with the habits of real cameras."""

import gzip
import itertools
import re
from datetime import timedelta

import pytest

from doppel.errors import DoppelError
from doppeld.capture.addresses import urls
from doppeld.onvif import addresses
from doppeld.onvif.camera import describe
from doppeld.onvif.soap import Login
from doppeld.transport.wire import CameraPlan
from onvif.device import ELSEWHERE, LOGIN, Device
from pipeline.webcam import make_certificate
from rig import free_port

RIGHT, WRONG = Login(*LOGIN), Login(LOGIN[0], "not it")
SOURCES = ["rtsp://127.0.0.1:8554/live?channel=1&subtype=0", "rtsp://127.0.0.1:554/sub"]
YEARS_BEHIND = timedelta(days=-20_000)


def sources(address, login=RIGHT, certificate_sha256=None):
    return [stream.source for stream in describe(address, login, certificate_sha256).streams]


def replacing(operation, reply):
    return lambda asked, proper: reply if asked == operation else proper


def rewriting(change):
    return lambda _, reply: (*reply[:2], change(reply[2]))


@pytest.mark.parametrize("wants", [("token",), ("digest",), ("digest", "token")])
@pytest.mark.parametrize("media", ["trt", "tr2"])
def test_each_login_and_media_service_works_with_a_wrong_clock(wants, media):
    with Device(wants=wants, media=[media], clock_error=YEARS_BEHIND) as device:
        camera = describe(device.address, RIGHT)
        assert camera.model == "Acme Porch 4K"
        assert [(each.profile, each.width, each.height) for each in camera.streams] == [
            ("main", 640, 360),
            ("sub", 320, 180),
        ]
        assert [stream.source for stream in camera.streams] == SOURCES
        assert device.failed_logins == 0

        with pytest.raises(DoppelError, match="refuses the user name or password"):
            describe(device.address, WRONG)
        assert device.failed_logins == 1
        with pytest.raises(DoppelError, match="needs a user name and password"):
            describe(device.address, None)
        assert not any(WRONG.password in sent or "Basic" in sent for *_, sent in device.requests)


HABITS = {
    "has no login": {"wants": ()},
    "is too early for GetServices": {"lacks": ["tds:GetServices"]},
    "has a broken Media2": {"lacks": ["tr2:GetStreamUri"]},
    "lacks a call, and takes only HTTP digest": {"lacks": ["tr2:GetProfiles"], "wants": ["digest"]},
    "does not say what it is": {"lacks": ["tds:GetDeviceInformation"]},
    "does not tell the time": {"lacks": ["tds:GetSystemDateAndTime"], "clock_error": timedelta(hours=3)},
    "wants a login for everything": {"open_to_all": (), "clock_error": timedelta(hours=3)},
    "wants HTTP digest for everything": {"open_to_all": (), "wants": ["digest"]},
    "is behind a forwarded port": {"ports": {"tds": 1, "trt": 1, "tr2": 1}},
    "has an impossible date": {"tamper": rewriting(lambda xml: re.sub(r"Month>\d+", "Month>0", xml))},
    "writes bad XML": {
        "tamper": rewriting(lambda xml: f"\r\n{xml}\0".replace("&amp;", "&").replace("xmlns:tt=", "xmlns:other="))
    },
    "writes in another encoding": {"model": "摄像机", "tamper": rewriting(lambda xml: xml.encode("gbk"))},
    "has an empty channel, and a stream twice": {
        "profiles": [("empty", 9, 9, None), *Device.profiles, ("again", "?", "", f"rtsp://{ELSEWHERE}/sub")]
    },
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_camera_that(habit):
    with Device(**HABITS[habit]) as device:
        assert sources(device.address) == SOURCES


def test_a_camera_that_offers_both_logins_gets_two_tries_of_a_wrong_password_at_most():
    with Device(wants=["either"]) as device:
        assert sources(device.address) == SOURCES
        with pytest.raises(DoppelError, match="refuses the user name or password"):
            describe(device.address, WRONG)
        assert device.failed_logins == 2


def test_a_service_on_a_port_of_its_own_is_asked_there():
    with Device() as media, Device(ports={"tr2": media.server_port}) as device:
        assert sources(device.address) == SOURCES
        assert {service for service, *_ in media.requests} == {"tr2"}


def test_a_bare_host_is_tried_on_the_usual_ports_and_the_login_goes_to_one(monkeypatch):
    web_page = Device(tamper=lambda *_: (401, {"WWW-Authenticate": 'Digest realm="web", nonce="1"'}, "<html/>"))
    with web_page, Device() as device:
        ports = (free_port(), web_page.server_port, device.server_port)
        monkeypatch.setattr(addresses, "USUAL_PORTS", [("http", port) for port in ports])
        for typed in ("127.0.0.1", "HTTP://127.0.0.1/", f"http://{device.address}/onvif/device_service"):
            assert sources(typed) == SOURCES
        assert not any("sername" in sent for *_, sent in web_page.requests)


def test_nothing_goes_to_a_proxy_or_to_a_host_that_the_camera_names(monkeypatch):
    with Device() as device, Device((ELSEWHERE, device.server_port)) as other:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://{other.address}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert sources(device.address) == SOURCES
        device.tamper = replacing("GetProfiles", (307, {"Location": f"http://{other.address}/onvif/Media"}, ""))
        with pytest.raises(DoppelError, match=r"does not answer GetProfiles \(HTTP status 307\)"):
            sources(device.address)
        assert other.requests == []


@pytest.mark.parametrize(
    ("given", "source"),
    [
        ("rtsp://0.0.0.0:80:554/a", "rtsp://127.0.0.1:554/a"),
        ("RTSP://[fe80::1]/a b\n", "rtsp://127.0.0.1:554/a%20b"),
        ("rtsps://other.invalid?a=%20", "rtsps://127.0.0.1:322?a=%20"),
        ("rtsp://:8554", "rtsp://127.0.0.1:8554/"),
        ("rtsp://me:1234@other.invalid/a", "rtsp://127.0.0.1:554/a"),
        (f"rtsp://{':'.join(LOGIN)}@other.invalid:8554/a", "rtsp://127.0.0.1:8554/a"),
        ("file:///video.mp4", None),
        ("/dev/video0", None),
        ("http://other.invalid/a", None),
        ("rtsp://other.invalid:99999/a", None),
    ],
)
def test_a_stream_is_always_rtsp_on_the_named_host(given, source):
    with Device(profiles=[("main", 640, 360, given)]) as device:
        if source:
            assert sources(device.address) == [source]
        else:
            with pytest.raises(DoppelError, match="gives no RTSP address"):
                sources(device.address)


def test_a_path_cannot_pass_for_a_host():
    source = addresses.on_host("rtsp://camera/a@other.invalid/", "porch")
    assert urls(CameraPlan("", str(source), username="me", password="pw"))[0].startswith("rtsp://me:pw@porch:554/")


def test_what_the_admin_types():
    assert [str(place) for place in addresses.candidates("https://porch:8443/a")] == ["https://porch:8443/a"]
    assert str(addresses.candidates("fd00::2")[0]) == "http://[fd00::2]:80/onvif/device_service"
    for typed in ("", "rtsp://porch/1", "me:secret@porch", "http://me:1/2@porch", "porch:99999", "a b", "a\r\nb"):
        with pytest.raises(DoppelError, match=r"^the address must be like"):
            addresses.candidates(typed)
    for typed, problem in ((f"127.0.0.1:{free_port()}", "Connection refused"), ("[:]:1", "cannot be used")):
        with pytest.raises(DoppelError, match=f"{problem}.*ONVIF is turned on"):
            describe(typed, RIGHT)


ENTITIES = '<!DOCTYPE Envelope [<!ENTITY lt "<Profiles/>">]><Envelope><Body><Profiles>&lt;</Profiles></Body></Envelope>'
BAD_REPLIES = {
    "entities": ((200, {}, ENTITIES), "does not answer GetProfiles"),
    "entities in UTF-16": ((200, {}, ENTITIES.encode("utf-16-le")), "does not answer GetProfiles"),
    "a web page": ((200, {}, "<html><body>Welcome"), "does not answer GetProfiles"),
    "endless": ((200, {}, itertools.repeat(b"<a>" * 10_000)), "too long"),
    "compressed": ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(10**7))), "does not answer GetProfiles"),
    "deep": ((200, {}, f"<Envelope><Body>{'<a>' * 50_000}{'</a>' * 50_000}</Body></Envelope>"), "no video stream"),
    "an odd challenge": ((401, {"WWW-Authenticate": "Digest realm"}, ""), "refuses the user name"),
    "a wish for the plain password": ((401, {"WWW-Authenticate": 'Basic realm="a"'}, ""), "refuses the user name"),
}


@pytest.mark.parametrize("kind", BAD_REPLIES)
def test_a_bad_reply_is_one_clear_line(kind):
    reply, problem = BAD_REPLIES[kind]
    with Device(tamper=replacing("GetProfiles", reply)) as device, pytest.raises(DoppelError, match=problem):
        describe(device.address, RIGHT)


def test_https_gets_no_request_until_its_certificate_is_pinned(program, tmp_path):
    certificate = make_certificate(program("openssl"), tmp_path / "camera.pem")
    fingerprint = certificate.fingerprint.replace(":", "").lower()
    with Device(certificate=certificate, wants=["digest"]) as device:
        for pinned, problem in ((None, "is not trusted"), ("0" * 64, "is not the pinned one")):
            with pytest.raises(DoppelError, match=f'{problem}.*certificate_sha256 = "{fingerprint}"$'):
                describe(device.address, RIGHT, pinned)
        with pytest.raises(DoppelError, match="needs an https address"):
            describe(f"http://{device.address}", RIGHT, fingerprint)
        assert device.requests == []
        assert sources(device.address, RIGHT, fingerprint) == SOURCES


def test_the_api_proposes_names_that_can_be_added(console):
    with Device(model="\u202e<b>\n" + "x" * 500) as device:
        request = {"address": f" {device.address} ", "username": LOGIN[0], "password": LOGIN[1]}
        for _ in range(2):
            for stream in console.admin.post("/api/onvif/streams", json=request).raise_for_status().json():
                camera = {"name": stream["name"], "source": stream["source"]}
                console.admin.post("/api/cameras", json=camera).raise_for_status()
    names = [camera["name"] for camera in console.admin.get("/api/cameras").json()["cameras"]]
    assert [name.replace("x", "") for name in names] == ["Acme <b> ", "Acme <b>  2", "Acme <b>  3", "Acme <b>  4"]
    audit = console.admin.get("/api/audit").text
    assert "listed a camera's streams" in audit
    assert "p@ss" not in audit
