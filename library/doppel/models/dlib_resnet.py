"""dlib's face ResNet (King 2017), rebuilt for onnxruntime from its weights file, without dlib."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from doppel.arrays import Floats, Image
from doppel.models.cache import built_once
from doppel.models.embedder import Framing
from doppel.models.runtime import OnnxNetwork, bundled_file

if TYPE_CHECKING:
    import onnx

MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)
# Each residual block's channels, and whether it halves the picture.
BLOCKS = [(32, False)] * 3 + [(64, True)] + [(64, False)] * 3 + [(128, True)] + [(128, False)] * 2
BLOCKS += [(256, True)] + [(256, False)] * 2 + [(256, True)]


class DlibResNet:
    side = 150
    template = np.array([[47.7, 47.1], [100.3, 47.1], [74.0, 77.0], [51.0, 103.0], [97.0, 103.0]], np.float32)
    framings = Framing(1.04), Framing(1.12), Framing(1.12)
    gains_from_a_poor_view = False

    def __init__(self, provider: str) -> None:
        file = bundled_file("face_recognition_models", "models/dlib_face_recognition_resnet_model_v1.dat")
        content = file.read_bytes()
        self._network = OnnxNetwork(built_once("dlib", content, lambda: _rebuild(_layer_weights(content))), provider)

    def embed(self, chips: Image) -> Floats:
        """``(n, 150, 150, 3)`` aligned faces to ``(n, 128)``, not normalised."""
        return self._network(np.ascontiguousarray(((chips - MEAN_RGB) / 256).transpose(0, 3, 1, 2)))[0]


def _layer_weights(content: bytes) -> Iterator[Floats]:
    """The flat tensor of each convolution, affine and dense layer, in forward order."""
    record = re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2")
    position = 0

    def integer() -> int:
        nonlocal position
        start = position + 1
        position = start + (content[position] & 0x0F)
        return int.from_bytes(content[start:position], "little")

    while found := record.search(content, position):
        position = found.end()
        if found[0].endswith(b"fc_2"):
            integer(), integer()  # its outputs and inputs
        integer()  # the tensor's format version
        count = integer() * integer() * integer() * integer()
        yield np.frombuffer(content, "<f4", count, position)
        position += 4 * count


def _rebuild(weights: Iterator[Floats]) -> "onnx.ModelProto":
    from doppel.models.graphs import Graph

    node = Graph(DlibResNet.side)

    def convolve(source: str, channels: int, kernel: int, stride: int) -> str:
        packed, (gain, shift) = next(weights), next(weights).reshape(2, channels)
        filters = packed[:-channels].reshape(channels, -1, kernel, kernel) * gain[:, None, None, None]
        pads = [kernel // 2 if stride == 1 else 0] * 4
        return node("Conv", source, filters, packed[-channels:] * gain + shift, strides=[stride] * 2, pads=pads)

    def pad(source: str, channels: int, pixels: int) -> str:
        return node("Pad", source, np.array([0, 0, 0, 0, 0, channels, pixels, pixels]))

    x = node("MaxPool", node("Relu", convolve(node.input, 32, 7, 2)), kernel_shape=[3, 3], strides=[2, 2])
    depth, side = 32, 35
    for channels, halves in BLOCKS:
        branch = convolve(node("Relu", convolve(x, channels, 3, 2 if halves else 1)), channels, 3, 1)
        if halves:  # dlib pads the smaller operand of a sum with zeros
            x = pad(node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]), channels - depth, 0)
            branch = pad(branch, 0, side // 2 - (side - 1) // 2)
            depth, side = channels, side // 2
        x = node("Relu", node("Add", x, branch))
    embedding = node("MatMul", node("Flatten", node("GlobalAveragePool", x)), next(weights).reshape(256, 128))
    return node.model(embedding)
