"""Files pinned by their hash, the two from OpenCV's model zoo, and how to make them runnable."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from doppel.errors import DoppelError

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True)
class ModelFile:
    name: str
    sha256: str

    def check(self, content: bytes, origin: object) -> bytes:
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise DoppelError(f"{origin} is damaged or is another version: its SHA-256 should be {self.sha256}")
        return content

    def read(self, folder: Path) -> bytes:
        path = folder / self.name
        try:
            return self.check(path.read_bytes(), path)
        except OSError as error:
            raise DoppelError(f"cannot read {path}: {error.strerror}") from None


@dataclass(frozen=True)
class ZooFile(ModelFile):
    repository: str

    def load(self, folder: Path) -> "onnx.ModelProto":
        """The network with plain float weights, accepting any input size.

        onnxruntime refuses some of the files' block-quantised tensors, and weights listed as inputs.
        """
        import onnx

        model = onnx.load_from_string(self.read(folder))
        graph = model.graph
        weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        nodes = []
        for node in graph.node:
            if node.op_type == "DequantizeLinear":
                values, scale, zero = (weights[name] for name in node.input)
                blocks = values.reshape(*scale.shape, -1).astype(np.float32)
                blocks -= zero[..., None]
                blocks *= scale[..., None]
                weights[node.output[0]] = blocks.reshape(values.shape)
            elif node.op_type == "Reshape" and node.input[0] in weights:
                weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
            else:
                nodes.append(node)
        used = dict.fromkeys(name for node in nodes for name in node.input if name in weights)
        for value in (graph.input[0], *graph.output):
            value.type.tensor_type.ClearField("shape")
        tensors = [onnx.numpy_helper.from_array(weights[name], name) for name in used]
        plain = onnx.helper.make_graph(nodes, graph.name, graph.input[:1], graph.output, tensors)
        return onnx.helper.make_model(plain, opset_imports=model.opset_import, ir_version=10)


YUNET = ZooFile(
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "opencv/face_detection_yunet",
)
SFACE = ZooFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "opencv/face_recognition_sface",
)
