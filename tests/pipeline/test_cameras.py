"""Cameras as they really are, against a real RTSP server."""

import contextlib
import itertools
import json
import signal
import threading
import time
from collections import Counter
from fractions import Fraction
from urllib.parse import quote

import av
import numpy as np
import pytest

from doppeld.capture.camera import GONE_SECONDS
from doppeld.capture.errors import SourceError
from doppeld.capture.source import VideoSource
from doppeld.tools.scenes import FPS, HOPPER, Walk, record, render
from doppeld.transport.wire import CameraPlan
from pipeline.webcam import Webcam, first_packet, jpegs
from rig import free_port, wait_for

WALK = [Walk(HOPPER, 0.2, 2.4)]
H265 = {"codec": "libx265", "preset": "ultrafast", "x265-params": "bframes=0:repeat-headers=1:log-level=0:pools=none"}
MJPEG = {"codec": "mjpeg", "b": "4M", "huffman": "default"}  # RTP carries only the standard tables


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return record(tmp_path_factory.mktemp("clips") / "walk.ts", render(WALK, 4))


def named_on(daemon, camera):
    return [event["data"] for event in daemon.of_type("match") if event["data"]["camera"] == camera]


def changes_of(daemon, camera):
    found = [event for event in daemon.events if event["data"].get("camera") == camera and ".camera." in event["type"]]
    return [event["data"].get("reason", "up") for event in found]


@pytest.mark.parametrize("password", ["pa#ss", "p@ss/w&rd?!@", "pa%23ss", "sp ace+ü"])
def test_a_password_works_raw_encoded_or_apart(rtsp_server, clip, password):
    rtsp_server.start(login=("admin", password)).play(itertools.repeat(clip))
    wait_for(lambda: first_packet(rtsp_server.url(), username="admin", password=password) is None, "the stream")
    assert first_packet(rtsp_server.url(login=f"admin:{password}")) is None
    assert first_packet(rtsp_server.url(login=f"admin:{quote(password, safe='')}")) is None


@pytest.mark.parametrize(("offered", "other"), [("tcp", "udp"), ("udp", "tcp")])
def test_the_transport_that_a_camera_offers_is_found(rtsp_server, clip, offered, other):
    rtsp_server.start(transports=(offered,)).play(itertools.repeat(clip))
    wait_for(lambda: first_packet(rtsp_server.url()) is None, "the stream")
    assert first_packet(rtsp_server.url(), transport=other) is not None
    assert first_packet(rtsp_server.url("elsewhere")) == "not_found"


def test_audio_does_not_hide_that_the_video_has_stopped(rtsp_server, clip):
    rtsp_server.start()
    watching, over = threading.Event(), threading.Event()

    def publish():
        options = {"rtsp_transport": "tcp", "max_interleave_delta": "1"}  # or the audio would wait for the video
        with av.open(str(clip)) as file, av.open(rtsp_server.url(), "w", "rtsp", container_options=options) as server:
            video, audio = server.add_stream_from_template(file.streams.video[0]), server.add_stream("pcm_mulaw", 8000)
            audio.cctx.layout = "mono"
            pictures = [bytes(packet) for packet in file.demux() if packet.size]
            for number in itertools.takewhile(lambda _: not over.wait(1 / FPS), itertools.count()):
                picture = [] if watching.is_set() else [(video, pictures[number % len(pictures)])]
                for stream, content in [(audio, bytes(8000 // FPS)), *picture]:
                    packet = av.Packet(content)
                    packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, FPS), number, number
                    server.mux(packet)

    publisher = threading.Thread(target=publish)
    publisher.start()
    try:
        wait_for(lambda: first_packet(rtsp_server.url()) is None, "the stream")
        camera = VideoSource(CameraPlan("", rtsp_server.url()))
        with contextlib.closing(camera), pytest.raises(SourceError, match="sends no video"):
            for _ in camera.packets():
                watching.set()
        assert publisher.is_alive()
    finally:
        over.set()
        publisher.join()


def test_a_missing_device_or_hardware_decoder_is_an_error(clip):
    assert first_packet("/dev/video987") == "not_found"
    assert first_packet(str(clip), hardware_decoder="no-such-chip") == "no_hardware_decoder"


def test_people_are_named_in_each_codec(installation, rtsp_server, clip, tmp_path):
    clips = {
        "h264": clip,
        "h265": record(tmp_path / "h265.ts", render(WALK, 4), **H265),
        "mjpeg": record(tmp_path / "mjpeg.mkv", render(WALK, 4), **MJPEG),
    }
    rtsp_server.start()
    for name, video in clips.items():
        rtsp_server.play(itertools.repeat(video), name)
    with Webcam(jpegs(render(WALK, 4))) as webcam:
        sources = {name: rtsp_server.url(name) for name in clips} | {"webcam": webcam.url("stream")}
        installation.configure(cameras={name: {"source": source} for name, source in sources.items()})
        daemon = installation.run()
        wait_for(lambda: all(named_on(daemon, name) for name in sources), lambda: f"a match on each: {daemon.events}")
    assert {event["data"]["person"]["name"] for event in daemon.of_type("match")} == {HOPPER.name}


def test_a_stream_that_changes_size_is_damaged_and_jumps_in_time_still_names_people(
    installation, rtsp_server, clip, tmp_path
):
    larger = record(tmp_path / "larger.ts", render(WALK, 4, (960, 540)))
    trouble, numbers, rng = [], itertools.count(), np.random.default_rng(0)

    def tamper(packet):
        number = next(numbers)
        if trouble and number < trouble[0] + FPS:
            content = np.frombuffer(bytes(packet), np.uint8).copy()
            content[len(content) // 2 :] = rng.integers(2, 256, len(content) - len(content) // 2)
            packet.update(content.tobytes())
        elif trouble:
            packet.pts = packet.dts = packet.pts + round(5000 / packet.time_base)
        return packet

    rtsp_server.start().play((larger if trouble else clip for _ in itertools.count()), tamper=tamper)
    wait_for(lambda: first_packet(rtsp_server.url()) is None, "the stream")
    daemon = installation.run(rtsp_server.url())
    assert daemon.wait_for_events("match")[0]["data"]["frame"] == {"width": 640, "height": 360}
    trouble.append(next(numbers))
    (later, *_) = wait_for(lambda: [d for d in named_on(daemon, "camera1") if d["frame"]["width"] == 960], "a match")
    assert later["position"] < 1000
    assert changes_of(daemon, "camera1") == []
    assert not [line for line in daemon.log if "h264" in line]


def test_a_camera_that_is_off_hangs_or_restarts_is_down_once_and_up_once(installation, rtsp_server, clip):
    cameras = {"door": {"source": rtsp_server.url()}, "other": {"source": str(clip), "loop": True}}
    installation.configure(cameras=cameras)
    daemon = installation.run()
    expected = []

    def expect(change):
        expected.append(change)
        wait_for(lambda: len(changes_of(daemon, "door")) >= len(expected), lambda: f"{expected}: {daemon.events}")

    expect("down")
    assert changes_of(daemon, "door") == ["unreachable"]
    rtsp_server.start().play(itertools.repeat(clip))
    expect("up")
    rtsp_server.process.send_signal(signal.SIGSTOP)
    undisturbed = len(named_on(daemon, "other"))
    expect("down")
    wait_for(lambda: len(named_on(daemon, "other")) > undisturbed, "the other camera to go on")
    rtsp_server.stop()
    rtsp_server.start()
    expect("up")
    before = len(named_on(daemon, "door"))
    wait_for(lambda: len(named_on(daemon, "door")) > before, "a match after the recovery")
    assert changes_of(daemon, "door") == ["unreachable", "up", "stalled", "up"]
    assert changes_of(daemon, "other") == []


def test_a_wrong_password_is_named_as_such_and_no_password_shows(installation, rtsp_server, clip):
    rtsp_server.start(login=("admin", "right#hunter2")).play(itertools.repeat(clip))
    daemon = installation.run(
        rtsp_server.url(login="admin:right#hunter2"),
        rtsp_server.url(login="admin:wrong@hunter2"),
        f"http://admin:hunter2@127.0.0.1:{free_port()}/video",
    )
    wait_for(lambda: named_on(daemon, "camera1") and changes_of(daemon, "camera2") and changes_of(daemon, "camera3"))
    assert (changes_of(daemon, "camera2"), changes_of(daemon, "camera3")) == (["wrong_password"], ["unreachable"])
    commands = [stage.cmdline() for stage in daemon.stages()]
    assert len(commands) >= 3
    refusal = installation.refusal("run", "rstp://admin:hunter2@127.0.0.1/video")
    shown = [daemon.log, daemon.events, daemon.get("/metrics").text, daemon.get("/readyz").text, commands, refusal]
    assert "hunter2" not in json.dumps(shown)
    daemon.stop()
    assert not [
        path for path in installation.home.path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()
    ]


def test_one_stay_is_one_event_however_the_frames_come(installation, rtsp_server, tmp_path):
    stay = [Walk(HOPPER, 0, 2, across=(0.5, 0.5), heights=(130, 130))]
    rtsp_server.start().play(itertools.repeat(record(tmp_path / "stay.ts", render(stay, 2))))
    wait_for(lambda: first_packet(rtsp_server.url()) is None, "the stream")
    with Webcam(jpegs(render(stay, 2))) as webcam, Webcam(webcam.pictures) as unplugged:
        sources = {
            "snapshot": webcam.url("snapshot"),
            "flaky": webcam.url("snapshot?busy_every=9"),
            "dropping": webcam.url("stream?frames=20"),
            "slow": webcam.url("stream?pause=6"),
            "on demand": webcam.url("stream?delay=6"),
            "answers first": webcam.url("stream?warm_up=6"),
            "restarted": rtsp_server.url(),
            "unplugged": unplugged.url("snapshot"),
        }
        installation.configure(
            cameras={name: {"source": source, "looks_per_second": 3} for name, source in sources.items()}
        )
        daemon = installation.run()
        wait_for(lambda: named_on(daemon, "restarted"), "a match before the restart")
        rtsp_server.stop()
        wait_for(lambda: changes_of(daemon, "restarted"), "the camera to be down")
        rtsp_server.start()
        wait_for(lambda: named_on(daemon, "unplugged"), "a match before the unplugging")
        unplugged.working = False
        back_at = time.monotonic() + GONE_SECONDS + 2
        wait_for(lambda: time.monotonic() > back_at and webcam.sent["/stream?pause=6"] >= 4, "the slow camera")
        unplugged.working = True
        wait_for(lambda: all(named_on(daemon, name) for name in sources), lambda: f"a match on each: {daemon.events}")
        wait_for(lambda: len(named_on(daemon, "unplugged")) == 2, "a new visit after a long outage")
        daemon.stop()
    visits = Counter(event["data"]["camera"] for event in daemon.events if ".camera." not in event["type"])
    assert visits == dict.fromkeys(sources, 1) | {"unplugged": 2}
    assert {name for name in sources if changes_of(daemon, name)} == {"restarted", "unplugged"}


def test_a_camera_mended_while_the_daemon_was_stopped_is_reported_up(installation, clip, tmp_path):
    installation.configure(cameras={"door": {"source": str(tmp_path / "door.ts"), "loop": True}})
    with installation.run() as before:
        before.wait_for_events("camera.down")
    (tmp_path / "door.ts").symlink_to(clip)
    installation.run().wait_for_events("camera.up")
