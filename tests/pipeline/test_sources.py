"""Each kind of source, as far as its first pictures."""

import contextlib
import itertools
import os
import socket

import av
import cv2
import numpy as np
import pytest

from doppel.errors import DoppelError
from doppeld.capture.errors import SourceError
from doppeld.capture.jpegs import split_jpegs
from doppeld.capture.picture import Picture
from doppeld.capture.source import VideoSource
from doppeld.config.cameras import CameraSettings
from doppeld.config.reading import parse_config
from doppeld.match.cameras import plan_for
from doppeld.tools.scenes import record, render
from doppeld.transport.wire import CameraPlan
from pipeline.webcam import Webcam, first_packet, jpegs, make_certificate, proper_part
from rig import RtspServer, free_port, is_listening, wait_for

pytestmark = pytest.mark.filterwarnings("ignore::av.error.UnusedOptionWarning")

LEVELS = [40, 80, 120, 160, 200]
PICTURES = jpegs(np.full((48, 64, 3), level, np.uint8) for level in LEVELS)
THUMBNAIL = b"\xff\xe1" + (len(PICTURES[0]) + 2).to_bytes(2) + PICTURES[0]
LOGIN = {"username": "admin", "password": "hunter2"}
BENT_PARTS = {
    "proper": proper_part,
    "boundary after": lambda jpeg: proper_part(jpeg).removeprefix(b"--frame\r\n") + b"--frame\r\n",
    "blank first": lambda jpeg: b"\r\n\r\n" + proper_part(jpeg),
    "another boundary, no length": lambda jpeg: b"myboundary\nContent-type: image/jpeg\n\n" + jpeg,
    "no type": lambda jpeg: b"--frame\r\n\r\n" + jpeg + b"\r\n",
    "wrong length": lambda jpeg: b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 99\r\n\r\n" + jpeg,
    "padded": lambda jpeg: proper_part(jpeg + bytes(500)),
    "no end marker": lambda jpeg: proper_part(jpeg[:-2]),
    "thumbnail": lambda jpeg: proper_part(jpeg[:2] + THUMBNAIL + jpeg[2:]),
    "bare": lambda jpeg: jpeg,
}


def levels(source, count=5):
    with contextlib.closing(VideoSource(CameraPlan("", source, looks_per_second=30))) as camera:
        frames = (frame for arrival in camera.packets() for frame in camera.decoder.decode(arrival.packet))
        return [round(Picture(frame).thumbnail.mean()) for frame in itertools.islice(frames, count)]


def planned(source, **settings):
    return plan_for("", CameraSettings(source=source, **settings))


@pytest.mark.parametrize("part", BENT_PARTS.values(), ids=BENT_PARTS)
def test_every_picture_is_read_however_the_multipart_format_is_bent(part):
    with Webcam(PICTURES, part, content_type="text/plain") as webcam:
        assert levels(webcam.url("stream?pause=0.01")) == LEVELS
        assert webcam.requests.total() == 1
    content = b"".join(map(part, PICTURES))
    bytewise = split_jpegs(memoryview(content)[at : at + 1] for at in range(len(content)))
    assert [cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0).mean() for jpeg in bytewise] == LEVELS


def test_snapshots_are_one_source_and_are_fetched_only_as_often_as_looks():
    with Webcam([picture[:-2] for picture in PICTURES]) as webcam:
        assert levels(webcam.url("snapshot")) == LEVELS
        with contextlib.closing(VideoSource(CameraPlan("", webcam.url("snapshot")))) as camera:
            *_, fourth = itertools.islice(camera.packets(), 4)
        assert fourth.seconds > 0.3
        assert webcam.requests.total() == 9
    with Webcam(PICTURES, lambda jpeg: jpeg) as of_no_stated_length:
        assert levels(of_no_stated_length.url("stream?frames=1")) == LEVELS


@pytest.mark.parametrize("path", ["stream?pause=9", "stream?frames=1&delay=1"])
def test_an_http_camera_that_falls_silent_has_stalled(path):
    with Webcam(PICTURES) as webcam, pytest.raises(SourceError) as caught:
        camera = VideoSource(CameraPlan("", webcam.url(path)), (30, 0.3))
        with contextlib.closing(camera):
            list(itertools.islice(camera.packets(), 2))
    assert caught.value.reason == "stalled"


@pytest.fixture(scope="module")
def factory(program, tmp_path_factory):
    """A certificate that has expired, and is for another name."""
    return make_certificate(program("openssl"), tmp_path_factory.mktemp("tls") / "factory.pem", days=-1)


@pytest.fixture(scope="module")
def streams(program, factory, tmp_path_factory):
    """One stream's URL in each protocol, from a real server. RTSP takes a digest login only."""
    folder, ports = tmp_path_factory.mktemp("server"), {name: free_port() for name in ("rtsps", "rtmp", "rtmps", "hls")}
    settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in ports.items()}
    for name in ("rtsp", "rtmp", "hls"):
        settings |= {name: True, f"{name}Encryption": name == "hls" or "optional"}
        settings |= {f"{name}ServerCert": factory.file, f"{name}ServerKey": factory.key}
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "admin", "pass": "hunter2", "permissions": [{"action": "read"}]},
    ]
    with RtspServer(program("mediamtx"), folder) as server:
        server.start(authInternalUsers=users, rtspAuthMethods=["digest"], hlsVariant="mpegts", **settings)
        server.play(itertools.repeat(record(folder / "clip.mp4", render([], 1), g="5")))
        wait_for(lambda: all(map(is_listening, ports.values())) and not first_packet(server.url(), **LOGIN), "video")
        yield {
            "rtsp": server.url(),
            "rtsps": f"rtsps://127.0.0.1:{ports['rtsps']}/camera",
            "rtmp": f"rtmp://127.0.0.1:{ports['rtmp']}/camera?user=admin&pass=hunter2",
            "rtmps": f"rtmps://127.0.0.1:{ports['rtmps']}/camera?user=admin&pass=hunter2",
            "https": f"https://127.0.0.1:{ports['hls']}/camera/index.m3u8",
        }


def test_rtsp_with_a_digest_login_and_rtmp_work(streams):
    assert first_packet(streams["rtsp"], **LOGIN) is None
    assert first_packet(streams["rtsp"], username="admin", password="wrong") == "wrong_password"
    assert first_packet(streams["rtmp"]) is None


@pytest.mark.parametrize("scheme", ["rtsps", "https", "rtmps"])
def test_a_factory_certificate_is_refused_until_it_is_pinned(streams, factory, scheme):
    url, login, digits = (
        streams[scheme],
        {} if scheme == "rtmps" else LOGIN,
        factory.fingerprint.replace(":", "").lower(),
    )
    for pin, problem in ((None, "is not trusted"), ("ab" * 32, "is not the pinned one")):
        with pytest.raises(SourceError, match=f'{problem}.*certificate_sha256 = "{digits}"') as caught:
            VideoSource(planned(url, certificate_sha256=pin, **login))
        assert caught.value.reason == "bad_certificate"
    for trust in ({"certificate_sha256": factory.fingerprint}, {"ca_file": factory.file}):
        with contextlib.closing(VideoSource(planned(url, **trust, **login))) as camera:
            assert len(list(itertools.islice(camera.packets(), 3))) == 3


def test_an_authority_vouches_only_for_the_names_in_a_certificate(program, tmp_path):
    authority = make_certificate(program("openssl"), tmp_path / "authority.pem")
    for names, reason in (("IP:127.0.0.1", None), ("DNS:other.invalid", "bad_certificate")):
        issued = make_certificate(program("openssl"), tmp_path / "camera.pem", names, issuer=authority)
        with Webcam(PICTURES, certificate=issued) as webcam:
            assert first_packet(webcam.url("stream"), ca_file=authority.file) == reason
            assert first_packet(webcam.url("stream"), ca_file=issued.file) is None
            assert webcam.hosts == {f"127.0.0.1:{webcam.server_port}"}
            for useless in (issued.key, str(tmp_path / "missing.pem")):
                assert first_packet(webcam.url("stream"), ca_file=useless) == "bad_certificate"


def test_no_request_goes_to_a_server_whose_certificate_has_changed(program, factory, tmp_path):
    other = make_certificate(program("openssl"), tmp_path / "other.pem")
    with Webcam(PICTURES, certificate=factory) as webcam:
        plan = planned(webcam.url("snapshot"), certificate_sha256=factory.fingerprint)
        with contextlib.closing(VideoSource(plan)) as camera, pytest.raises(SourceError, match="not the pinned one"):
            webcam.tls.load_cert_chain(other.file, other.key)
            list(itertools.islice(camera.packets(), 2))
        assert webcam.requests.total() == 1
    with Webcam(PICTURES) as plain:
        assert first_packet(plain.url("stream"), certificate_sha256="ab" * 32) == "bad_address"


def test_no_request_goes_to_a_proxy_in_the_environment(streams, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy, Webcam(PICTURES) as webcam:
        monkeypatch.delenv("no_proxy", raising=False)
        expected = {webcam.url("stream"): None, webcam.url("snapshot"): None}
        for url, reason in (
            expected | {streams[tls]: "bad_certificate" for tls in ("rtsps", "https", "rtmps")}
        ).items():
            for name in ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
                monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
            assert first_packet(url) == reason
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "http_proxy" in os.environ


def test_a_usb_camera_is_asked_for_its_size_format_and_rate(monkeypatch):
    asked, really_open = [], av.open

    def spy(*arguments, **options):
        asked.append(options["container_options"])
        return really_open(*arguments, **options)

    monkeypatch.setattr(av, "open", spy)
    with pytest.raises(SourceError, match="no such file or device"):  # so FFmpeg has taken the values
        VideoSource(planned("/dev/video987", video_size="1920×1080", input_format="MJPG", frame_rate=7.5))
    assert asked == [{"video_size": "1920x1080", "input_format": "mjpeg", "framerate": "7.5"}]
    assert first_packet("/dev/video987", video_size="wide") == "unreadable"


@pytest.mark.parametrize(
    "line",
    [
        "rotate = 45",
        'aspect_ratio = "wide"',
        'aspect_ratio = "16:0"',
        'aspect_ratio = "900:1"',
        'video_size = "1080p"',
        'certificate_sha256 = "ab:cd"',
    ],
)
def test_a_bad_setting_is_refused_with_what_it_should_be(line, tmp_path):
    with pytest.raises(DoppelError, match=f"cameras.a.{line}: should be"):
        parse_config(f'[cameras.a]\nsource = "/dev/video0"\n{line}', tmp_path / "doppeld.toml")
