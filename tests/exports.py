"""The shipped embedders as a stranger might export them, and small networks that are no embedders."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT = onnx.TensorProto.FLOAT


def disguised(model, *, side, gain, offset, width, bgr=False, channels_last=False, batch="n"):
    """It takes pixels ``x`` for which ``model`` wants ``x * gain + offset``, and gives ``width`` numbers and one."""
    graph, node = model.graph, helper.make_node
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((width, 128)))[0].T
    constants = {
        "order": np.array([2, 1, 0] if bgr else [0, 1, 2]),
        "gain": np.float32(gain),
        "offset": np.float32(offset).reshape(-1, 1, 1),
        "turn": np.float32(turn),
    }
    nodes = [
        node("Transpose", ["pixels"], ["planes"], perm=[0, 3, 1, 2] if channels_last else [0, 1, 2, 3]),
        node("Gather", ["planes", "order"], ["rgb"], axis=1),
        node("Mul", ["rgb", "gain"], ["gained"]),
        node("Add", ["gained", "offset"], [graph.input[0].name]),
        *graph.node,
        node("MatMul", [graph.output[0].name, "turn"], ["vector"]),
        node("ReduceL2", ["vector"], ["quality"]),
    ]
    shape = [batch, side, side, 3] if channels_last else [batch, 3, side, side]
    return network(nodes, shape, ["quality", "vector"], constants, graph.initializer, model.opset_import)


def network(nodes, shape, outputs=("vector",), constants=None, tensors=(), versions=None, kind=FLOAT):
    tensors = [*tensors, *(numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items())]
    results = [helper.make_tensor_value_info(name, kind, None) for name in outputs]
    graph = helper.make_graph(nodes, "export", [helper.make_tensor_value_info("pixels", kind, shape)], results, tensors)
    return helper.make_model(graph, opset_imports=versions or [helper.make_opsetid("", 17)], ir_version=10)


def thumbnail(shape=("n", 3, 112, 112), more=(), **options):
    """Its vector is the picture, reduced."""
    nodes = [
        helper.make_node("AveragePool", ["pixels"], ["small"], kernel_shape=[14, 14], strides=[14, 14]),
        helper.make_node("Flatten", ["small"], ["vector"]),
    ]
    return network([*nodes, *more], shape, **options)
