"""A user's embedder, from `models add` to a node and a restored backup."""

import json

import onnx
import pytest

import doppel
import exports
from doppel.models import dlib_resnet
from doppel.models.runtime import bundled_file
from doppel.scoring.calibration import Calibration
from doppel.watchlist import Watchlist
from doppeld.installation.models import is_in_use, open_recognizer
from doppeld.store.database import Store
from doppeld.tools.scenes import COLLINS, HOPPER
from rig import Installation, free_port

PEOPLE = 30


def link_people(folder, people):
    for photos in people:
        (own := folder / photos[0].parent.name).mkdir(parents=True)
        for photo in photos:
            (own / photo.name).symlink_to(photo)
    return folder


@pytest.fixture(scope="module")
def lfw(shared):
    people = (sorted(folder.glob("*.jpg")) for folder in sorted((shared / "data/lfw").iterdir()))
    return [photos[:2] for photos in people if len(photos) > 1]


@pytest.fixture(scope="module")
def people(lfw, tmp_path_factory):
    folder = link_people(tmp_path_factory.mktemp("people"), lfw[:PEOPLE])
    (folder / lfw[0][0].parent.name / "notes.txt").write_text("no photo")
    return folder


@pytest.fixture(scope="module")
def added(template, people, tmp_path_factory):
    """A home that uses dlib's network, disguised, and what `models add` said."""
    folder = tmp_path_factory.mktemp("added")
    weights = bundled_file("face_recognition_models", "models/dlib_face_recognition_resnet_model_v1.dat").read_bytes()
    plain = dlib_resnet._rebuild(dlib_resnet._layer_weights(weights))
    pixels = {"gain": 255 / 256, "offset": -dlib_resnet.MEAN_RGB / 256, "bgr": True, "channels_last": True}
    onnx.save(exports.disguised(plain, side=150, width=200, **pixels), folder / "export.onnx")
    home = template.copy(folder / "home")
    (record,) = home.records("models", "add", "mine", folder / "export.onnx", "--people", people)
    home.command("models", "use", "mine")
    return home, record


def test_its_conventions_are_found_and_it_is_compared_with_the_pack_in_use(added):
    home, record = added
    assert (record["channels"], record["scaling"], record["alignment"]) == ("BGR", "0 to 1", "dlib")
    assert (record["people"], record["photos"], record["skipped"]) == (PEOPLE, 2 * PEOPLE, 1)
    assert record["recognised"]["mine"] == pytest.approx(record["recognised"]["builtin"], abs=0.05)
    assert [each["pack"] for each in home.records("models", "list") if each["in_use"]] == ["mine"]


def test_from_python_it_tells_other_people_apart(added, lfw):
    home = added[0].home
    recognizer = doppel.load("mine", models=home.models, library=next(home.libraries.iterdir()))
    others = [
        [recognizer.describe(recognizer.finder.central_face(doppel.photos.read_photo(photo))) for photo in photos]
        for photos in lfw[PEOPLE : PEOPLE + 20]
    ]
    assert len(others[0][0].embedding) == 200
    assert sum(recognizer.compare(*photos).score > 2 for photos in others) >= 16
    strangers = [recognizer.compare(a[0], b[1]).score for a in others for b in others if a is not b]
    assert sum(score > 2 for score in strangers) <= len(strangers) / 100
    watchlist = Watchlist(recognizer.calibration, "fused", {str(n): photos[:1] for n, photos in enumerate(others)})
    assert watchlist.candidates(watchlist.scorer.sign(others[3][1]))[0].person == "3"
    assert (watchlist.losses == Calibration("opencv").spaces[0].losses).all()


def test_a_restored_backup_serves_it_to_a_node_that_knew_another_model_by_that_name(added, scene, tmp_path):
    added[0].command("backup", tmp_path / "backup.zip")
    with Installation(tmp_path / "home") as home, Installation(tmp_path / "node") as node:
        home.command("restore", tmp_path / "backup.zip")
        node.home.create()
        spec = json.loads((home.home.models / "mine.json").read_text())
        (node.home.models / "mine.json").write_text(json.dumps(spec | {"network_sha256": "0" * 64}))
        (node.home.models / "mine.onnx").write_bytes(b"another")
        (key := tmp_path / "key").write_text(home.command("keys", "add", "gate").stdout)
        nodes = {"enabled": True, "host": "127.0.0.1", "port": free_port()}
        home.configure(nodes=nodes, cameras={"hall": {"source": str(scene), "loop": True, "capture": "gate"}})
        matcher = home.start("match")
        for stage in ("capture", "rank"):
            node.start(stage, "--matcher", f"127.0.0.1:{nodes['port']}", "--key", key)
        assert {event["data"]["person"]["name"] for event in matcher.wait_for_events("match")} == {HOPPER.name}


def test_evaluate_takes_it_as_a_method(added, lfw, tmp_path):
    data = link_people(tmp_path / "set", lfw[PEOPLE : PEOPLE + 8])
    records = added[0].records("evaluate", data, "--out", tmp_path, "--only=verification", "--methods=mine")
    assert records[0]["accuracy"]["mine"] > 80


def test_damage_is_named_and_the_model_can_be_removed(added, tmp_path):
    home = added[0].copy(tmp_path / "home")
    assert "in use" in home.refusal("models", "remove", "mine")
    (home.home.models / "mine.npz").write_bytes(b"cut")
    assert "mine.npz is damaged" in home.refusal("verify", HOPPER.path, COLLINS.path)
    assert "mine.npz is damaged" in home.refusal("backup", tmp_path / "backup.zip")
    home.command("models", "use", "builtin")
    home.command("models", "remove", "mine")
    assert not list(home.home.models.iterdir())


def test_a_recognizer_is_out_of_date_once_its_name_stands_for_another_model(added, tmp_path):
    store = Store(added[0].copy(tmp_path / "home").home)
    recognizer, spec = open_recognizer(store), store.home.models / "mine.json"
    assert is_in_use(store, recognizer)
    spec.write_text(json.dumps(json.loads(spec.read_text()) | {"network_sha256": "0" * 64}))
    assert not is_in_use(store, recognizer)


def test_a_network_that_does_not_tell_people_apart_is_refused(installation, people, tmp_path):
    onnx.save(exports.thumbnail(), tmp_path / "thumbnail.onnx")
    assert "does not tell these people apart" in installation.refusal(
        "models", "add", "mine", tmp_path / "thumbnail.onnx", "--people", people
    )
    assert not list(installation.home.models.iterdir())
