"""Capture on generated recordings, in this process."""

import contextlib
import itertools
import math
from collections import Counter
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from doppel.faces.face import Face
from doppel.finder import FaceFinder
from doppeld import codec
from doppeld.capture.decoding import Decoder
from doppeld.capture.health import Health
from doppeld.capture.picture import Picture
from doppeld.capture.source import VideoSource
from doppeld.capture.watcher import Watcher
from doppeld.tools.scenes import COLLINS, FPS, HOPPER, Walk, record, render
from doppeld.transport.wire import CameraPlan

CBR = {"b": "400k", "maxrate": "400k", "bufsize": "400k", "x264-params": "nal-hrd=cbr"}
H265 = {"codec": "libx265", "preset": "ultrafast", "x265-params": "bframes=0:scenecut=0:log-level=0:pools=none"}
BETWEEN_KEYFRAMES = Walk(HOPPER, 6.5, 1.0, heights=(130, 130))


@pytest.fixture(scope="module")
def finder():
    return FaceFinder("builtin")


def watch(finder, video, room=math.inf, **settings):
    """All crops sent, the counts of frames, and each track's last report."""
    plan, counts, crops, reports, watcher = CameraPlan("", str(video), live=False, **settings), Counter(), [], {}, None
    with contextlib.closing(VideoSource(plan)) as source:
        decoder = Decoder(source, plan.looks_per_second, counts)
        for arrival in source.packets():
            for frame in decoder.frames(arrival, watcher and watcher.watched_cells(decoder.idle)):
                watcher = watcher or Watcher(plan, finder, itertools.count(), frame.picture)
                watcher.look(frame.picture, frame.seconds)
                crops += watcher.take_crops(room, room)
                reports |= {report.track: report for report in watcher.tracks()}
    return crops, counts, reports


def times(video):
    with contextlib.closing(VideoSource(CameraPlan("", str(video), live=False))) as source:
        return [arrival.seconds for arrival in source.packets()]


def as_picture(rgb):
    return Picture(av.VideoFrame.from_ndarray(rgb, format="rgb24"))


@pytest.mark.parametrize("encoding", [{}, CBR, H265], ids=["variable bitrate", "constant bitrate", "H.265"])
def test_an_idle_decoder_does_not_lose_somebody_who_passes_between_keyframes(finder, tmp_path, encoding):
    crops, counts, _ = watch(finder, record(tmp_path / "v.mkv", render([BETWEEN_KEYFRAMES], 9), **encoding))
    assert counts["idle"] >= 2 * FPS - 1
    assert len({crop.track for crop in crops}) == 1
    assert all(6.4 < crop.seconds < 7.5 for crop in crops)


@pytest.mark.parametrize("late", [0, 1, 2], ids=lambda late: f"{late} frames off the beat")
def test_an_idle_decoder_does_not_lose_somebody_who_is_suddenly_in_a_keyframe_and_keeps_still(finder, tmp_path, late):
    (empty,), (occupied,) = render([], 1 / FPS), render([Walk(HOPPER, 0)], 1 / FPS)
    group = 2 * FPS + late
    frames = [empty] * 2 * group + [occupied] * (group - 5) + [empty] * group
    frames[group + 2] = 255 - empty  # this keeps the decoder awake, and on its own beat, until that keyframe
    assert watch(finder, record(tmp_path / "v.mkv", frames, g=str(group)))[0]


def test_an_idle_decoder_does_not_lose_somebody_far_away(finder, tmp_path):
    far = BETWEEN_KEYFRAMES._replace(heights=(64, 64), across=(0.5, 0.53))
    crops, counts, _ = watch(finder, record(tmp_path / "v.mkv", render([far], 9), **CBR))
    assert counts["idle"] > 0
    assert crops


def test_an_idle_decoder_does_not_lose_somebody_who_appears_imperceptibly(finder, tmp_path):
    (empty,), (occupied,) = render([], 1 / FPS), render([Walk(HOPPER, 0)], 1 / FPS)
    shares = np.clip(np.arange(-5 * FPS, 11 * FPS) / (10 * FPS), 0, 1)
    video = record(tmp_path / "v.mkv", (cv2.addWeighted(occupied, share, empty, 1 - share, 0) for share in shares))
    crops, counts, _ = watch(finder, video)
    assert counts["idle"] > 0
    assert crops


def test_a_ticking_clock_does_not_keep_the_decoder_awake(finder, tmp_path):
    def stamped(frames):
        for number, frame in enumerate(frames):
            yield cv2.putText(frame, f"12:00:{number // FPS:02}", (540, 20), 0, 0.5, (255, 255, 255), 2)

    crops, counts, _ = watch(finder, record(tmp_path / "v.mkv", stamped(render([Walk(HOPPER, 22.5, 1.0)], 25))))
    assert counts["idle"] > 8 * FPS
    assert crops


def test_somebody_is_seen_after_the_whole_picture_has_changed(finder, tmp_path):
    before = [np.full((360, 640, 3), 128, np.uint8)] * FPS
    assert watch(finder, record(tmp_path / "v.mkv", [*before, *render([Walk(HOPPER, 1, 1)], 2)]))[0]


@pytest.mark.parametrize("encoding", [{"g": str(30 * FPS)}, {"bf": "2"}], ids=["rare keyframes", "B-frames"])
def test_every_frame_is_decoded_where_going_idle_would_be_unsafe(finder, tmp_path, encoding):
    crops, counts, _ = watch(finder, record(tmp_path / "v.mkv", render([BETWEEN_KEYFRAMES], 9), **encoding))
    assert counts["idle"] == 0
    assert crops


def test_only_the_frames_looked_at_are_decoded_from_mjpeg(finder, tmp_path):
    crops, counts, _ = watch(finder, record(tmp_path / "v.mkv", render([Walk(HOPPER, 1, 1)], 3), "mjpeg", b="5M"))
    assert counts == {"decoded": 15, "idle": 30}
    assert crops


@pytest.mark.parametrize("looks_per_second", [2, 5, 15])
def test_two_people_keep_their_tracks_and_send_few_crops_at_any_rate(finder, tmp_path, looks_per_second):
    walks = [Walk(HOPPER, 0, across=(0.15, 0.3)), Walk(COLLINS, 0, across=(0.85, 0.7))]
    crops, _, _ = watch(finder, record(tmp_path / "v.mkv", render(walks, 3)), looks_per_second=looks_per_second)
    assert len({(crop.track, crop.box[0] < 320) for crop in crops}) == len({crop.track for crop in crops}) == 2
    assert len(crops) <= 20


def test_a_crop_comes_from_the_full_frame(finder, tmp_path):
    walk = Walk(HOPPER, 0, 1, across=(0.5, 0.5), heights=(220, 220))
    crop = watch(finder, record(tmp_path / "v.mkv", render([walk], 0.6, (1920, 1080))))[0][0]
    x, _, width, height = crop.box
    assert x + width / 2 == pytest.approx(960, abs=20)
    assert codec.decode(crop.face, Face).detection.height == pytest.approx(min(height, 128), abs=1)
    assert max(map(abs, crop.pose)) < 25


def test_a_masked_face_is_not_tracked(finder, scene):
    crops, _, _ = watch(finder, scene, masks=(((0, 0), (0.65, 0), (0.65, 1), (0, 1)),))
    assert crops
    assert all(crop.box[0] + crop.box[2] / 2 > 0.63 * 640 for crop in crops)


def test_a_track_says_why_it_sent_nothing(finder, scene):
    crops, _, reports = watch(finder, scene, min_face_height=150)
    assert (crops, {report.no_crop_reason for report in reports.values()}) == ([], {"too_small"})
    crops, _, reports = watch(finder, scene, room=0)
    assert (crops, {report.no_crop_reason for report in reports.values()}) == ([], {"overloaded"})


def remux(source, target, retime=lambda number, seconds: seconds, prepare=lambda stream: None):
    with av.open(str(source)) as clip, av.open(str(target), "w") as out:
        stream = out.add_stream_from_template(clip.streams.video[0])
        prepare(stream)
        for number, packet in enumerate(packet for packet in clip.demux() if packet.size):
            packet.pts = packet.dts = round(retime(number, packet.pts * packet.time_base) / packet.time_base)
            packet.stream = stream
            out.mux(packet)
    return target


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phone_video_is_turned_upright(finder, tmp_path, degrees):
    stored = (np.ascontiguousarray(np.rot90(frame, -degrees // 90)) for frame in render([Walk(HOPPER, 0, 1)], 0.6))
    plain = record(tmp_path / "plain.mp4", stored)
    crop = watch(finder, remux(plain, tmp_path / "v.mp4", prepare=lambda s: s.set_display_rotation(degrees)))[0][0]
    assert abs(crop.pose.roll) < 20
    assert crop.box[0] + crop.box[2] / 2 == pytest.approx(0.38 * 640, abs=40)


def test_a_variable_frame_rate_keeps_the_recordings_clock(scene, tmp_path):
    video = remux(scene, tmp_path / "v.mp4", lambda number, seconds: seconds + Fraction(max(0, number - 60), 5))
    assert times(video) == pytest.approx([n / FPS + max(0, n - 60) / 5 for n in range(8 * FPS)], abs=0.002)


def test_timestamps_that_jump_back_are_joined_up(scene, tmp_path):
    once = remux(scene, tmp_path / "once.ts").read_bytes()
    (tmp_path / "twice.ts").write_bytes(once * 2)
    assert times(tmp_path / "twice.ts") == pytest.approx([n / FPS for n in range(16 * FPS)], abs=0.07)


def test_a_truncated_recording_is_read_as_far_as_it_goes(finder, scene, tmp_path):
    whole = remux(scene, tmp_path / "v.mkv").read_bytes()
    (tmp_path / "v.mkv").write_bytes(whole[: len(whole) * 2 // 5])
    assert {crop.seconds < 4 for crop in watch(finder, tmp_path / "v.mkv")[0]} == {True}


@pytest.mark.parametrize("encoding", [{}, H265], ids=["H.264", "H.265"])
def test_decoding_recovers_from_corrupt_packets(finder, tmp_path, encoding, capfd):
    content = bytearray(record(tmp_path / "v.ts", render([Walk(HOPPER, 4.5, 1)], 6), **encoding).read_bytes())
    rng = np.random.default_rng(0)
    for at in rng.integers(len(content) // 10, len(content) // 3, 300):
        content[at] ^= 0xFF
    (tmp_path / "v.ts").write_bytes(content)
    assert {4 < crop.seconds < 6 for crop in watch(finder, tmp_path / "v.ts")[0]} == {True}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 5), ("ITU709", 1)])
@pytest.mark.parametrize("colour_range", [1, 2], ids=["limited", "full"])
def test_colours_survive_each_yuv_convention(matrix, tag, colour_range):
    rgb = np.tile(np.uint8([200, 120, 40]), (32, 32, 1))
    frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(
        format="yuv420p", dst_colorspace=matrix, dst_color_range=colour_range
    )
    frame.colorspace, frame.color_range = tag, colour_range
    pixels, _ = Picture(frame).region(-8, 0, 24, 24, 1.0)
    assert pixels[:, 8:].mean((0, 1)) == pytest.approx([200, 120, 40], abs=2)
    assert not pixels[:, :8].any()


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda frame: frame // 40, "black"),
        (lambda frame: cv2.blur(frame, (61, 61)), "blurred"),
        (lambda frame: next(render([], 1)), "frozen"),
        (lambda frame: frame // 3, None),
    ],
)
def test_a_useless_picture_is_noticed_and_so_is_its_recovery(spoil, fault):
    health, frames = Health(), list(render([], 80 / FPS))
    for second, frame in enumerate(frames):
        health.check(as_picture(frame if second < 10 else spoil(frame)), second)
        assert second > 15 or health.fault is None
    assert health.fault == fault
    health.check(as_picture(frames[5]), 81)
    assert health.fault is None
