"""Libraries made from folders, and their file."""

import shutil
import struct

import numpy as np
import PIL.Image
import pytest

from doppel.errors import DoppelError
from doppel.library import Library
from doppel.library.building import Sample, build_library, sort_into_views
from doppel.library.storage import VERSION
from doppel.lists import doppelganger_list
from doppel.photos import list_people
from doppeld.processes.parallel import parallel_map
from doppeld.tools import scenes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("people")
    for name, portrait in (("Eileen Collins", scenes.COLLINS), ("Grace_Hopper", scenes.HOPPER)):
        (root / name).mkdir()
        shutil.copy(portrait.path, root / name)
    (root / "Eileen Collins/notes.txt").write_text("not a photo")
    (root / "Faceless").mkdir()
    PIL.Image.new("RGB", (200, 200), "grey").save(root / "Faceless/wall.png")
    return root


@pytest.fixture(scope="module")
def built(folder, finder, tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "library"
    return path, build_library(list_people(folder), finder, path)


def test_each_person_heads_their_own_list_and_bad_photos_are_reported(built, collins, hopper):
    path, report = built
    assert (report.people, report.photos) == (2, 2)
    assert {photo.name: reason.split(" in a")[0][-13:] for photo, reason in report.skipped.items()} == {
        "notes.txt": "s not a photo",
        "wall.png": "no face found",
    }
    library = Library.open(path)
    assert [doppelganger_list(library.lookup(face))[0] for face in (collins, hopper)] == [0, 1]
    assert np.isfinite(library.lookup(hopper)).all()
    assert [view["people"] for view in library.coverage()["views"]] == [2, 0, 0, 0]


def test_all_cores_build_the_same_library(built, folder, finder, tmp_path):
    steps = []
    build_library(list_people(folder), finder, tmp_path / "library", lambda: steps.append(1), parallel_map)
    assert (tmp_path / "library").read_bytes() == built[0].read_bytes()
    assert len(steps) == 4


def test_it_knows_its_sources_without_naming_them(built, folder):
    library = Library.open(built[0])
    assert library.overlap(["grace hopper", "Faceless", "Ada Lovelace"]) == ["grace hopper"]
    assert library.overlap_photos([scenes.HOPPER.path, folder / "Faceless/wall.png"]) == [scenes.HOPPER.path]
    assert b"hopper" not in built[0].read_bytes().lower()


def test_a_slice_takes_near_poses_and_else_the_nearest():
    samples = [Sample([np.zeros((1, 1))] * 4, (yaw, 0)) for yaw in (2, 10, 55)]
    assert [poses[:, 0].tolist() for _, poses in sort_into_views(samples)] == [[2, 10], [2, 10, 55], [55], [55]]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is damaged"),
        (lambda data: data[:-100], "is damaged"),
        (lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:], "is damaged"),
        (lambda data: data[:8] + struct.pack("<I", VERSION + 1) + data[12:], "upgrade doppeld"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(built, tmp_path, damage, message):
    (tmp_path / "library").write_bytes(damage(built[0].read_bytes()))
    with pytest.raises(DoppelError, match=message):
        Library.open(tmp_path / "library")


def test_the_command_replaces_the_library_and_a_failure_keeps_it(installation, folder, tmp_path):
    (before,) = installation.records("library", "info")
    shutil.copytree(folder, tmp_path / "one", ignore=shutil.ignore_patterns("Eileen*"))
    assert "at least 2 people" in installation.refusal("library", "build", tmp_path / "one")
    assert installation.records("library", "info") == [before]

    (after,) = installation.records("library", "build", folder)
    assert (before["people"], after["people"], len(after["skipped"])) == (337, 2, 2)
    assert after["fingerprint"] != before["fingerprint"]
    assert after["fingerprint"] in installation.command("library", "info").stdout
