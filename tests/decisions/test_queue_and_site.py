"""Quick subsets of the yardstick's `queue` and `site`, through `doppeld scan` with the opencv pack."""

import cv2
import numpy as np
import pytest

from doppel.photos import read_photo
from doppeld.tools.scenes import FPS, record
from rig import Installation

STAY = 24
"""Frames for which each person is in view."""


@pytest.fixture(scope="module")
def empty_home(shared, tmp_path_factory):
    home = Installation(tmp_path_factory.mktemp("opencv") / "home", DOPPELD_MODELS_DIR=str(shared / "models"))
    home.command("init", "--models", "opencv")
    return home


def step_up(heads, pauses, blur):
    """They take turns at one spot, out of focus as they arrive."""
    rng, room = np.random.default_rng(0), np.full((360, 640, 3), 110, np.uint8)
    for head, pause in zip(heads, pauses, strict=True):
        for number in range(STAY):
            height = 150 + number
            patch = cv2.resize(head, (height * head.shape[1] // head.shape[0], height), interpolation=cv2.INTER_AREA)
            patch = cv2.GaussianBlur(patch, (0, 0), blur if number < 6 else 0.6) + rng.normal(0, 3, patch.shape)
            frame = room.copy()
            frame[80 : 80 + height, 250 + number : 250 + number + patch.shape[1]] = np.clip(patch, 0, 255)
            yield frame
        yield from [room] * pause


def scan(empty_home, folder, photos, video, pauses):
    """Each event, with the number of the visit at its time."""
    for name, photo in photos.items():
        (folder / "people" / name).mkdir(parents=True)
        cv2.imwrite(str(folder / "people" / name / "1.png"), photo[..., ::-1])
    with empty_home.copy(folder / "home") as home:
        home.command("enroll", "--from", folder / "people", check=False)  # a refused photo shows up as a miss
        events = home.records("scan", video)
    ends = np.cumsum(STAY + np.array(pauses)) / FPS
    return [(int(np.searchsorted(ends, event["data"]["position"] + 0.01)), event["data"]) for event in events]


def names_given(found):
    return [(number, data["person"]["name"]) for number, data in found if "person" in data]


def test_everybody_in_a_queue_gets_their_own_decision(shared, empty_home, tmp_path):
    people = [sorted(folder.glob("*.jpg")) for folder in sorted((shared / "data/lfw").iterdir())]
    pairs = [[read_photo(path)[30:220, 55:195] for path in own[:2]] for own in people if len(own) > 1][:30]
    pauses = np.random.default_rng(0).integers(3, 22, len(pairs)).tolist()
    video = record(tmp_path / "queue.mp4", step_up([seen for _, seen in pairs], pauses, blur=3))
    photos = {str(number): pairs[number][0] for number in range(0, len(pairs), 2)}
    found = scan(empty_home, tmp_path, photos, video, pauses)
    assert {number for number, _ in found} == set(range(len(pairs)))
    named = names_given(found)
    assert all(name == str(number) for number, name in named)
    assert len(named) == len(set(named)) >= len(photos) - 1


def test_photos_from_the_sites_own_camera_name_no_stranger(shared, empty_home, tmp_path):
    def shot(folder, light):
        return np.pad(read_photo(min(folder.glob(light))), ((70, 70), (70, 70), (0, 0)))

    people = sorted((shared / "data/yaleb").iterdir())
    pauses = [FPS] * len(people)
    video = record(tmp_path / "site.mp4", step_up([shot(each, "*A+010E+00*") for each in people], pauses, blur=0.6))
    for turn, listed in enumerate(np.array_split(np.arange(len(people)), 3)):
        photos = {str(number): shot(people[number], "*A+000E+00*") for number in listed}
        found = scan(empty_home, tmp_path / str(turn), photos, video, pauses)
        named, seen = names_given(found), {number for number, _ in found}
        assert len(seen) >= len(people) - 4  # the detector misses a few of these tight crops on black
        assert [(number, name) for number, name in named if name != str(number)] == []
        assert {number for number, _ in named} == seen.intersection(listed)
