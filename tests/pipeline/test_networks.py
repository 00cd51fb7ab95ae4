import cv2
import numpy as np
import onnx
import pytest

from doppel.errors import DoppelError
from doppel.faces.alignment import align
from doppel.finder import FaceFinder
from doppel.models.cache import built_once
from doppel.models.dlib_resnet import DlibResNet
from doppel.models.runtime import CPU, OnnxNetwork
from doppel.models.sface import SFace
from doppel.models.yunet import YuNet
from doppel.models.zoo import SFACE, YUNET
from doppel.photos import read_photo
from doppeld.tools.scenes import COLLINS, HOPPER


def chips(embedder):
    faces = [FaceFinder("builtin").subject(read_photo(portrait.path)) for portrait in (HOPPER, COLLINS)]
    faces.append(faces[0].mirrored())
    return np.array([align(face.crop, face.mesh_points, embedder.template, embedder.side) for face in faces])


def test_yunet_agrees_with_opencvs_own_decoding(shared):
    photo = read_photo(COLLINS.path)
    (ours,) = YuNet(shared / "models", CPU).detect(photo)
    reference = cv2.FaceDetectorYN.create(str(shared / "models" / YUNET.name), "", photo.shape[1::-1])
    (theirs,) = reference.detect(photo[..., ::-1].copy())[1]
    assert [*ours.box, *ours.points.ravel(), ours.score] == pytest.approx(theirs, abs=0.01)


def test_sface_in_eight_bits_agrees_with_the_published_network(shared):
    faces = chips(SFace)
    ours = SFace(shared / "models", CPU).embed(faces)
    published = OnnxNetwork(SFACE.load(shared / "models").SerializeToString(), CPU)
    (theirs,) = published(faces.transpose(0, 3, 1, 2).astype(np.float32))
    assert ((ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)).min() > 0.99


def test_the_rebuilt_resnet_keeps_dlibs_threshold():
    hopper, collins, mirrored = DlibResNet(CPU).embed(chips(DlibResNet))
    assert np.linalg.norm(hopper - mirrored) < 0.3
    assert np.linalg.norm(hopper - collins) > 0.6


def test_a_network_is_built_again_only_if_its_copy_is_stale_damaged_or_cannot_be_kept(tmp_path, monkeypatch):
    builds = []

    def build():
        builds.append(onnx.ModelProto(producer_name="a test"))
        return builds[-1]

    def count_after(weights):
        assert built_once("net", weights, build) == builds[0].SerializeToString()
        return len(builds)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert [count_after(b"old"), count_after(b"old"), count_after(b"new")] == [1, 1, 2]
    (copy,) = tmp_path.glob("*/*")
    copy.write_bytes(copy.read_bytes()[:-1] + b"?")
    assert [count_after(b"new"), count_after(b"new")] == [3, 3]
    monkeypatch.setenv("XDG_CACHE_HOME", str(copy))
    assert count_after(b"new") == 4


def test_a_missing_provider_is_an_error():
    with pytest.raises(DoppelError, match="cuda"):
        DlibResNet("cuda")
