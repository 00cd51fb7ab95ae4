"""Models' files, their calibrations' files, and descriptions made with earlier ones."""

import io

import numpy as np
import onnx
import pytest
from onnx import helper

import exports
from doppel.errors import DoppelError
from doppel.models.foreign import ForeignEmbedder
from doppel.models.packs import find_pack
from doppel.scoring.calibration import Calibration, Fit
from doppeld.installation.models import load_watchlist, open_recognizer
from doppeld.installation.own_models import add_model
from doppeld.store.database import Store
from doppeld.tools.scenes import HOPPER

CHIPS = np.random.default_rng(0).integers(0, 256, (3, 112, 112, 3), np.uint8)


def load(model):
    return ForeignEmbedder(model if isinstance(model, bytes) else model.SerializeToString(), "the file", "cpu")


def with_external_weights(nested):
    tensor = onnx.TensorProto(name="kept", data_type=exports.FLOAT, dims=[1], data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.bin")
    if not nested:
        return exports.thumbnail(tensors=[tensor])
    branch = helper.make_graph([helper.make_node("Constant", [], ["kept"], value=tensor)], "branch", [], [])
    return exports.thumbnail(more=[helper.make_node("If", ["flag"], ["out"], then_branch=branch, else_branch=branch)])


def with_two_inputs():
    model = exports.thumbnail()
    model.graph.input.append(helper.make_tensor_value_info("training", exports.FLOAT, [1]))
    return model


@pytest.mark.parametrize(
    "model",
    [
        exports.thumbnail((1, 3, 112, 112)),
        exports.thumbnail((4, 3, 112, 112)),
        exports.thumbnail(("n", 3, "height", "width")),
        exports.thumbnail(kind=onnx.TensorProto.FLOAT16),
        exports.thumbnail(outputs=("small", "vector")),
    ],
)
def test_the_usual_kinds_of_export_give_the_same_vectors(model):
    assert load(model).embed(CHIPS) == pytest.approx(load(exports.thumbnail()).embed(CHIPS), abs=1e-3)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (b"", "not an ONNX file"),
        (exports.thumbnail().SerializeToString()[:-20], "cut short"),
        (with_external_weights(nested=False), "weights in other files"),
        (with_external_weights(nested=True), "weights in other files"),
        (exports.thumbnail(more=[helper.make_node("Loop", [], ["never"])]), "Loop operator"),
        (exports.thumbnail(more=[helper.make_node("Unheard", ["small"], ["other"])]), "Unheard"),
        (with_two_inputs(), "takes 2 inputs"),
        (exports.thumbnail(("n", 1, 112, 112)), "has the shape"),
        (exports.thumbnail(("n", 3, 112, 96)), "96×112 px"),
        (exports.thumbnail(("n", 3, 10**5, 10**5)), "not a square of 32 to 512"),
        (exports.thumbnail((10**6, 3, 112, 112)), "faces at a time"),
        (exports.thumbnail(outputs=("small",)), "0 of its outputs"),
        (exports.thumbnail(more=[helper.make_node("Neg", ["vector"], ["b"])], outputs=("vector", "b")), "2 of its"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_used_is_refused_in_one_line(model, complaint, capfd):
    with pytest.raises(DoppelError, match=rf"\Athe file cannot be used: .*{complaint}.*\Z"):
        load(model)
    assert not capfd.readouterr().err


def test_an_answer_that_is_no_number_never_becomes_a_description():
    embedder = load(exports.thumbnail(more=[helper.make_node("Log", ["vector"], ["log"])], outputs=("log",)))
    with pytest.raises(DoppelError, match="out of range"):
        embedder.embed(CHIPS)


def test_bad_names_and_too_few_people_are_refused(installation, tmp_path):
    onnx.save(exports.thumbnail(), file := tmp_path / "thumbnail.onnx")
    (tmp_path / "people/grace").mkdir(parents=True)
    (tmp_path / "people/grace/1.jpg").symlink_to(HOPPER.path)
    for name, complaint in [("../up", "cannot name"), ("opencv", "already"), ("mine", "a calibration needs 30")]:
        with pytest.raises(DoppelError, match=complaint):
            add_model(Store(installation.home), name, file, tmp_path / "people", "cpu", workers=None)
    assert "not one of opencv, builtin" in installation.refusal("models", "use", "mine")


def test_files_from_a_later_release_ask_for_an_upgrade(tmp_path):
    (tmp_path / "mine.json").write_text('{"version": 2}')
    with pytest.raises(DoppelError, match="upgrade"):
        find_pack("mine", tmp_path)
    np.savez(file := io.BytesIO(), version=2)
    with pytest.raises(DoppelError, match="upgrade"):
        Fit.decode(file.getvalue(), "mine.npz")


def test_refitting_one_embedder_leaves_the_checksum_of_another():
    opencv, builtin = Calibration("opencv"), Calibration("builtin")
    assert opencv.checksum.split("+")[1:] == [builtin.checksum]


def test_a_home_describes_its_people_again_and_drops_only_what_that_replaces(installation):
    store = Store(installation.home)
    recognizer = open_recognizer(store)
    earlier = recognizer.fingerprint.replace(recognizer.calibration.checksum, "00000000")
    under_way = recognizer.fingerprint.replace("builtin", "opencv")
    with store.write() as db:
        db.execute("UPDATE descriptions SET fingerprint = ?, description = x'00'", (earlier,))
        db.execute("INSERT INTO descriptions SELECT id, ?, x'00' FROM faces", (under_way,))
    assert len(load_watchlist(store, recognizer)) == 1
    kept = {row[0] for row in store.db.execute("SELECT fingerprint FROM descriptions")}
    assert kept == {recognizer.fingerprint, under_way}
