"""From odd streams to upright, whole pictures."""

import contextlib
import itertools
import os
from collections import Counter
from datetime import datetime

import av
import cv2
import numpy as np
import pytest

from doppel.finder import FaceFinder
from doppeld.capture.decoding import Decoder
from doppeld.capture.inspection import inspect_camera
from doppeld.capture.picture import Geometry, Picture
from doppeld.capture.source import VideoSource
from doppeld.tools.scenes import FPS, HOPPER, Walk, record, render
from doppeld.transport.wire import CameraPlan

STAY = [Walk(HOPPER, 0, 3, heights=(170, 220))]
H264_REFRESH = {"x264-params": "intra-refresh=1", "tune": "zerolatency"}
H265 = {"codec": "libx265", "preset": "ultrafast", "tune": "zerolatency"}
H265_REFRESH = H265 | {"x265-params": "intra-refresh=1:keyint=15:repeat-headers=1:log-level=0:pools=none"}
H265_BARE_REFRESH = H265 | {"x265-params": "intra-refresh=1:keyint=15:log-level=0:pools=none"}


def as_sent(frames, size=(640, 360), rotate=0):
    """By a camera whose picture needs turning by ``rotate`` degrees, squeezed to a size."""
    return (cv2.resize(np.rot90(frame, rotate // 90), size, interpolation=cv2.INTER_AREA) for frame in frames)


def looks(video, may_idle=False, skip=0, finish=True):
    """Each look's thumbnail by its frame's number, leaving out the first packets as if the stream were joined late."""
    found = {}
    with contextlib.closing(VideoSource(CameraPlan("", str(video), live=False))) as source:
        decoder = Decoder(source, 5, Counter())
        for arrival in itertools.islice(source.packets(), skip, None):
            frames = decoder.frames(arrival, np.ones((90, 160), bool) if may_idle else None)
            found |= {round(frame.seconds * FPS): frame.picture.thumbnail for frame in frames}
        frames = decoder.finish(arrival) if finish else ()
        return found | {round(frame.seconds * FPS): frame.picture.thumbnail for frame in frames}


def damage(video, thumbnails):
    """Each one's mean difference from that of its frame, decoded from the start."""
    with av.open(str(video)) as clip:
        truth = [Picture(frame).thumbnail for frame in clip.decode(video=0)]
    return [cv2.absdiff(thumbnail, truth[number]).mean() for number, thumbnail in thumbnails.items()]


@pytest.mark.parametrize(("name", "group"), [("v.ts", 15), ("v.mp4", 15), ("v.mkv", 70)])
def test_intra_refresh_is_whole_after_the_decoder_was_idle(tmp_path, name, group):
    video = record(tmp_path / name, render([Walk(HOPPER, 1.5)], 6), g=str(group), **H264_REFRESH)
    seen = looks(video, may_idle=True)
    assert len(seen) > 15
    assert max(damage(video, seen)) == 0


@pytest.mark.parametrize(
    ("encoding", "seconds"),
    [(H264_REFRESH | {"g": "15"}, 4), (H265_REFRESH, 4), (H265_REFRESH, 7), (H265_BARE_REFRESH, 10)],
    ids=["H.264", "H.265, ending early", "H.265", "H.265 with no repeated headers"],
)
def test_intra_refresh_is_looked_at_once_it_has_made_a_picture(tmp_path, encoding, seconds):
    video = record(tmp_path / ("v.mp4" if encoding is H265_BARE_REFRESH else "v.ts"), render(STAY, seconds), **encoding)
    seen = looks(video, may_idle=True, skip=7, finish=seconds < 5)
    assert min(seen) < 3 * FPS
    assert max(errors := damage(video, seen)) < 12
    assert errors[-1] < 4


@pytest.mark.parametrize("encoding", [H264_REFRESH | {"g": "15"}, H265_REFRESH], ids=["H.264", "H.265"])
def test_intra_refresh_starts_even_if_the_scene_is_grey(tmp_path, encoding):
    video = record(tmp_path / "v.ts", [np.full((90, 160, 3), 130, np.uint8)] * 6 * FPS, **encoding)
    assert looks(video, skip=7, finish=False)


@pytest.mark.parametrize("name", ["v.ts", "v.mp4"])
def test_a_keyframe_of_several_plain_intra_slices_still_lets_the_decoder_idle(tmp_path, name):
    video = record(tmp_path / name, render([], 5), **{"x264-params": "open-gop=1:slices=3"})
    assert list(looks(video, may_idle=True))[-2:] == [2 * FPS, 4 * FPS]


def test_a_stream_with_rare_keyframes_is_not_looked_at_before_one(tmp_path):
    dimming = (cv2.subtract(frame, (min(n, 40),) * 3) for n, frame in enumerate(render(STAY, 7)))  # so it is not grey
    assert min(looks(record(tmp_path / "v.ts", dimming, g=str(6 * FPS)), skip=7)) >= 6 * FPS


@pytest.mark.parametrize("form", ["yuv422p", "yuv444p", "yuv420p10le", "yuvj422p", "nv12", "yuyv422", "gray", "gbrp"])
def test_no_colour_tag_stops_a_frame_being_read(form):
    for tag, number in itertools.product(("colorspace", "color_primaries", "color_trc"), range(19)):
        frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 120, np.uint8), format="rgb24").reformat(format=form)
        setattr(frame, tag, number)
        for geometry in (Geometry(), Geometry(2.0)):
            assert Picture(frame, geometry).region(0, 0, 32, 32, 1)[0].mean() == pytest.approx(120, abs=4), (
                tag,
                number,
            )


def test_ycgco_keeps_its_colours():
    planes = np.uint8([120, 128 - 10, 128 + 70])[:, None, None].repeat(32, 1).repeat(32, 2)
    frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
    frame.colorspace, frame.color_range = 8, 2
    assert Picture(frame).region(0, 0, 32, 32, 1)[0].mean((0, 1)) == pytest.approx([200, 110, 60], abs=1)


@pytest.mark.parametrize(
    ("size", "needed"),
    [
        ((640, 360), {}),
        ((360, 640), {"rotate": 90}),
        ((360, 640), {"rotate": 270}),
        ((320, 360), {"aspect_ratio": "16:9"}),
        ((320, 360), {"rotate": 180, "aspect_ratio": "16:9"}),
    ],
    ids=str,
)
def test_the_faces_show_how_a_picture_must_be_turned_and_stretched(tmp_path, size, needed):
    video, finder = (
        record(tmp_path / "v.ts", as_sent(render(STAY, 3), size, needed.get("rotate", 0))),
        FaceFinder("builtin"),
    )
    proposal = inspect_camera(CameraPlan("", str(video)), finder, 2, 10).proposal
    assert (proposal.settings if proposal else {}) == needed
    mended = inspect_camera(CameraPlan("", str(video), **needed), finder, 2, 10)
    assert (mended.proposal, mended.picture.size) == (None, (640, 360))


@pytest.mark.parametrize(("size", "needed"), [((1066, 600), None), ((800, 600), {"aspect_ratio": "16:9"})])
def test_real_faces_show_a_wide_picture_sent_as_four_by_three(shared, tmp_path, size, needed):
    with av.open(str(shared / "data/video/chokepoint.mp4")) as clip:
        frames = (frame.to_ndarray(format="rgb24") for frame in itertools.islice(clip.decode(video=0), 200, 300, 2))
        wide = (cv2.copyMakeBorder(frame, 0, 0, 133, 133, cv2.BORDER_CONSTANT) for frame in frames)
        video = record(tmp_path / "v.ts", as_sent(wide, size))
    proposal = inspect_camera(CameraPlan("", str(video)), FaceFinder("opencv", shared / "models"), 3, 10).proposal
    assert (proposal and proposal.settings) == needed


def test_doctor_proposes_the_settings_with_which_a_turned_and_squeezed_camera_names_people(installation, tmp_path):
    camera = {"source": str(record(tmp_path / "v.mp4", as_sent(render(STAY, 3), (320, 360), 180)))}
    installation.configure(cameras={"door": camera})
    report = installation.command("doctor", "--seconds", 2, check=False).stdout
    assert 'its picture is upside down and squeezed\n         set rotate = 180 and aspect_ratio = "16:9"' in report
    installation.configure(cameras={"door": camera | {"rotate": 180, "aspect_ratio": "16:9"}})
    (match,) = installation.records("scan", "--camera", "door", "--workers", 1, camera["source"])
    assert (match["data"]["person"]["name"], match["data"]["frame"]["width"]) == (HOPPER.name, 640)


def test_a_recording_that_does_not_give_its_length_ends_when_it_was_last_written(installation, tmp_path):
    frames = list(render([Walk(HOPPER, 0, 1)], 3))
    videos = [
        record(tmp_path / "plain.mp4", frames),
        record(tmp_path / "raw.h264", frames),
        record(tmp_path / "raw.hevc", frames, **H265, **{"x265-params": "log-level=0:pools=none"}),
        tmp_path / "joined.ts",
    ]
    videos[-1].write_bytes(
        record(tmp_path / "a.ts", frames[: 2 * FPS]).read_bytes()
        + record(tmp_path / "b.ts", frames[2 * FPS :]).read_bytes()
    )
    for video in videos:
        os.utime(video, (1_700_000_003, 1_700_000_003))
    events = installation.records("scan", "--workers", 1, *videos)
    began = [datetime.fromisoformat(event["time"]).timestamp() - event["data"]["position"] for event in events]
    assert began == pytest.approx([1_700_000_000] * len(videos), abs=0.15)
