"""Recordings in, events out, through the real processes and sockets."""

import json
import shutil

import pytest

from doppeld.tools.scenes import HOPPER, record, render


def outcomes(events):
    return [(event["type"], event["data"].get("person", {}).get("name")) for event in events]


def test_a_scan_names_the_enrolled_alone_quietly_and_the_same_way_with_any_number_of_workers(installation, scene):
    done = installation.command("scan", scene, "--workers", 1, "--json")
    match, stranger = events = [json.loads(line) for line in done.stdout.splitlines()]
    assert outcomes(events) == [("doppeld.match", HOPPER.name), ("doppeld.unknown", None)]
    assert 0.5 <= match["data"]["position"] <= match["data"]["decided_at"] < 2.5
    assert 4.5 <= stranger["data"]["position"] <= stranger["data"]["decided_at"] < 7.7
    assert done.stderr == ""
    assert installation.records("scan", scene, "--workers", 3) == events
    assert installation.records("events") == []


def test_lists_alone_give_an_event_for_each_visit_and_name_no_stranger(installation, scene):
    first, second = installation.records("scan", scene, "--method", "doppelganger")
    assert first["data"]["position"] < 3.1 < second["data"]["position"]
    assert second["type"] != "doppeld.match"


def test_a_bad_recording_gets_one_line_and_the_others_are_still_scanned(installation, scene, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    huge = record(tmp_path / "huge.mkv", render([], 0.07, (8400, 4400)), "mjpeg")
    awkward = shutil.copy(scene, tmp_path / "rtsp: 현관 #1.MP4")
    videos = [tmp_path / "missing.mp4", tmp_path / "notes.mp4", huge, tmp_path, awkward]
    done = installation.command("scan", *videos, check=False)
    assert done.returncode == 1
    causes = ["no such file", "cannot be read as video", "larger than the limit", "cannot be read as video"]
    for line, video, cause in zip(done.stderr.splitlines(), videos[:4], causes, strict=True):
        assert str(video) in line
        assert cause in line
    assert HOPPER.name in done.stdout


@pytest.mark.parametrize("arguments", [["scan", "--camera", "nowhere", "v.mp4"], ["scan"], ["run", "missing.mp4"]])
def test_a_mistyped_command_gets_one_line(installation, arguments):
    assert installation.refusal(*arguments).startswith("doppeld")
