import os
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from doppel.arrays import Floats
from doppel.faces.face import Face
from doppel.faces.pose import Pose
from doppel.visits.decisions import CropRequest
from doppeld import codec
from doppeld.transport import wire

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
MODELS = wire.Models("builtin", "library", "fused", "cpu")
CROP = wire.Crop(1, 0.5, (1.0, 2.0, 3.0, 4.0), Pose(1.0, 2.0, 3.0), 0, msgspec.Raw(codec.encode(np.arange(3))))
MESSAGES = [
    wire.Hello("rank", "", MODELS, "print", 2),
    wire.Setup(MODELS, "print", (wire.CameraPlan("王", "rtsp://u:p@h/", masks=(((0.0, 1.0),),)),)),
    wire.Look("door", 1, 2, 0.5, 1e9, (640, 360), (wire.TrackReport(1, (1.0, 2.0, 3.0, 4.0), 0.5),), (CROP,)),
    wire.Report("door", "up", frames={"decoded": 3}),
    wire.Wake(),
    wire.Feedback(2, {1: CropRequest(1.0, 1.5, 2)}, False),
    wire.Job(7, 0, CROP.face),
    wire.Fetch("file", 0),
    wire.Chunk("file", 0, b"content"),
]


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: type(message).__name__)
def test_a_message_survives_the_trip(message):
    assert wire.decode(wire.encode(message)) == message


def test_a_face_survives_the_trip():
    sent = Face.blank()
    received = codec.decode(codec.encode(sent), Face)
    assert np.array_equal(received.crop, sent.crop)
    assert np.array_equal(received.mesh, sent.mesh)
    assert (received.pose, received.height) == (sent.pose, sent.height)


@seeded
@given(arrays.arrays(st.sampled_from(["u1", "<f4", "<f8", "<i8"]), arrays.array_shapes(min_side=0)))
def test_an_array_survives_the_trip_in_any_memory_order(array):
    received = codec.decode(codec.encode(array.T), Floats)
    assert received.dtype == array.dtype
    assert np.array_equal(received, array.T, equal_nan=True)


@pytest.mark.parametrize(("dtype", "shape"), [("|O", [1]), ("<f8", [10**12]), ("<f8", [-3, -1]), ("nonsense", [1])])
def test_an_array_is_only_ever_the_numbers_sent(dtype, shape):
    forged = msgspec.msgpack.Ext(1, msgspec.msgpack.encode((dtype, shape, bytes(8))))
    with pytest.raises(ValueError):
        codec.decode(msgspec.msgpack.encode(forged), Floats)


def test_another_version_is_refused():
    with pytest.raises(ValueError, match="version"):
        wire.decode(b"dp" + bytes([wire.VERSION + 1]) + wire.encode(MESSAGES[0])[3:])


@seeded
@given(st.sampled_from(MESSAGES), st.integers(0, 400), st.integers(0, 8), st.binary(max_size=8))
def test_a_damaged_message_is_refused_or_is_a_valid_one(message, start, length, patch):
    frame = bytearray(wire.encode(message))
    frame[start % len(frame) : start % len(frame) + length] = patch
    try:
        assert isinstance(wire.decode(bytes(frame)), wire.Message)
    except ValueError as error:
        assert str(error)


def test_a_plan_does_not_show_its_password():
    assert "hunter2" not in repr(wire.Setup(MODELS, "", (wire.CameraPlan("a", "rtsp://u:hunter2@h", "u", "hunter2"),)))


@pytest.mark.soak
def test_the_decoder_survives_fuzzing(tmp_path):
    pytest.importorskip("atheris")
    for number, message in enumerate(MESSAGES):
        (tmp_path / str(number)).write_bytes(wire.encode(message))
    runs = 5_000_000 if os.environ.get("SOAK") else 50_000
    command = [sys.executable, Path(__file__).with_name("fuzz_wire.py"), tmp_path, f"-runs={runs}", "-seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-2000:]
    assert f"Done {runs} " in done.stderr
