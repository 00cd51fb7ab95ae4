"""Write an ONNX graph as a chain of calls."""

from typing import Any

import numpy as np
import onnx

from doppel.arrays import Floats

ONNXRUNTIME_OPERATORS = "com.microsoft"


class Graph:
    """From a batch of RGB squares, ``(n, 3, side, side)``, to a vector for each."""

    input = "chips"

    def __init__(self, side: int) -> None:
        self._side = side
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: "str | Floats | np.generic", **attributes: Any) -> str:
        """Add a node, whose inputs are earlier results or constants. Returns the name of its result."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        result = f"n{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def model(self, output: str) -> onnx.ModelProto:
        make, floats = onnx.helper, onnx.TensorProto.FLOAT
        inputs = [make.make_tensor_value_info(self.input, floats, ["n", 3, self._side, self._side])]
        outputs = [make.make_tensor_value_info(output, floats, None)]
        versions = [make.make_opsetid("", 17), make.make_opsetid(ONNXRUNTIME_OPERATORS, 1)]
        graph = make.make_graph(self._nodes, "embedder", inputs, outputs, self._constants)
        return make.make_model(graph, opset_imports=versions, ir_version=10)
