"""Whoever stands beside an enrolled person is not kept."""

import io
import json
import zipfile

import cv2
import numpy as np
import PIL.Image
import pytest

from console.support import hopper, swept, traces, visit
from doppel.finder import FaceFinder
from doppel.photos import read_photo
from doppeld.store import photos
from doppeld.store.faces import pack_face
from doppeld.tools.scenes import COLLINS, HOPPER

BYSTANDER = np.s_[76:126, 178:214]
"""Where her features are in the subject's crop."""


@pytest.fixture(scope="module")
def group():
    """Grace Hopper, with Eileen Collins's face at her shoulder: the picture, and its crop as release 0.1.0 kept it."""
    finder, picture = FaceFinder("builtin"), read_photo(HOPPER.path).copy()
    subject = finder.detect(picture)[0]
    side = round(0.55 * subject.height)
    left, top = (subject.centre + np.array([0.4, -0.33]) * subject.height).astype(int)
    face = finder.subject(read_photo(COLLINS.path)).crop
    margin = len(face) // 6
    picture[top : top + side, left : left + side] = cv2.resize(face[margin:-margin, margin:-margin], (side, side))
    content = io.BytesIO()
    PIL.Image.fromarray(picture).save(content, "PNG")
    return content.getvalue(), pack_face(finder.subject(picture))


def detail(jpeg):
    return cv2.Laplacian(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE), cv2.CV_32F)[BYSTANDER].std()


def test_a_new_photo_keeps_no_bystander_and_still_names_its_subject(installation, console, group, scene):
    picture, whole = group
    [verdict] = console.enrol(HOPPER.name, picture)
    assert detail(console.viewer.get(f"/api/photos/{verdict['photo_id']}").content) < detail(whole.jpeg) / 5
    assert console.enrol(HOPPER.name, picture)[0]["outcome"] == "duplicate"
    console.operator.delete(f"/api/photos/{hopper(console.store).portrait}").raise_for_status()
    assert installation.records("scan", scene)[0]["data"]["person"]["name"] == HOPPER.name


@pytest.mark.parametrize("first", ["export", "view", "sweep"])
def test_a_photo_that_was_stored_whole_loses_its_bystander(installation, console, crops, group, tmp_path, first):
    store, (picture, whole) = console.store, group
    old, alone = (photos.add_photo(store, hopper(store).id, face, "older", b"") for face in (whole, crops[HOPPER]))
    store.db.executemany("INSERT INTO unscreened_faces VALUES (?)", [(old,), (alone,)])  # as the migration does
    assert traces(store.home, [whole.jpeg[-900:-876]])

    if first == "export":
        installation.command("export", HOPPER.name, tmp_path / "export.zip")
        with zipfile.ZipFile(tmp_path / "export.zip") as archive:
            shown = archive.read(f"photos/{old}.jpg")
    elif first == "view":
        shown = console.viewer.get(f"/api/photos/{old}").content
    else:
        swept(store)
        shown = photos.get_photo(store, old)[1]
        assert console.enrol(HOPPER.name, picture)[0]["outcome"] == "duplicate"

    assert detail(shown) < detail(whole.jpeg) / 5
    assert traces(store.home, [whole.jpeg[-900:-876]]) == []
    assert console.viewer.get(f"/api/photos/{alone}").content == crops[HOPPER].jpeg


def test_a_face_taken_from_an_event_keeps_its_camera(console, crops):
    grace = hopper(console.store)
    for camera, portrait, rating, use in (("door", HOPPER, 5, "enrolment"), ("yard", COLLINS, 1, "correction")):
        event = console.record(visit("doppeld.match", grace, camera=camera), [crops[portrait]])
        console.operator.put(f"/api/events/{event}/rating", json={"rating": rating}).raise_for_status()
        console.operator.post(f"/api/events/{event}/{use}", json={}).raise_for_status()
    with zipfile.ZipFile(io.BytesIO(console.admin.get(f"/api/people/{grace.id}/export").content)) as archive:
        assert [photo["camera"] for photo in json.loads(archive.read("person.json"))["photos"]] == [
            None,
            "door",
            "yard",
        ]
