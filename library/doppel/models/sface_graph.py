"""SFace's layers, rewritten to run in under half the time on a CPU.

onnxruntime's PReLU takes as long as all the convolutions, so it is spelt with faster operators. All but the
first layers then run in 8 bits. Their ranges come from the batch normalisations, so this needs no sample
data (Nagel et al. 2019, "Data-Free Quantization").
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from doppel.arrays import Floats
from doppel.models.graphs import ONNXRUNTIME_OPERATORS, Graph

FLOAT_LAYERS = 8
"""These are no faster in 8 bits, and the most harmed."""
SPREADS = 11
"""The 8-bit range, in standard deviations of a channel."""
WEIGHT_LIMIT = 63
"""AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow."""
_UNIT = (np.float32(1), np.uint8(128))


@dataclass
class _Layer:
    """A convolution with its batch normalisation folded in, and a PReLU."""

    filters: Floats
    bias: Floats
    slope: Floats
    step: Floats
    """What one 8-bit step of each channel is worth."""
    attributes: dict[str, Any]


def rewrite(model: onnx.ModelProto) -> onnx.ModelProto:
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    nodes = list(model.graph.node)

    def attributes(node: onnx.NodeProto) -> dict[str, Any]:
        return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}

    def affine(normalisation: onnx.NodeProto) -> tuple[Floats, Floats]:
        spread, centre, mean, variance = (weights[name] for name in normalisation.input[1:])
        gain = spread / np.sqrt(variance + attributes(normalisation)["epsilon"])
        return gain, centre - mean * gain

    layers = []
    for convolution, normalisation, prelu in zip(nodes, nodes[1:], nodes[2:], strict=False):
        if convolution.op_type == "Conv":
            gain, bias = affine(normalisation)
            spread, centre = (np.abs(weights[name]) for name in normalisation.input[1:3])
            filters = weights[convolution.input[1]] * gain[:, None, None, None]
            step = (centre + SPREADS * spread) / 127
            layers.append(_Layer(filters, bias, weights[prelu.input[1]].ravel(), step, attributes(convolution)))

    graph = Graph(side=112)
    x = graph("Mul", graph("Sub", graph.input, weights[nodes[0].input[1]]), weights[nodes[1].input[1]])
    for layer in layers[:FLOAT_LAYERS]:
        x = _float_layer(graph, x, layer)
    step = layers[FLOAT_LAYERS - 1].step
    x = graph("QuantizeLinear", _scaled(graph, x, 1 / step), *_UNIT)
    for layer in layers[FLOAT_LAYERS:]:
        x, step = _quantised_layer(graph, x, step, layer), layer.step

    before, after = (affine(node) for node in [node for node in nodes if node.op_type == "BatchNormalization"][-2:])
    dense = next(node for node in nodes if node.op_type == "Gemm")
    matrix = weights[dense.input[1]].reshape(128, len(step), -1)
    bias = (weights[dense.input[2]] + matrix.sum(2) @ before[1]) * after[0] + after[1]
    integers, scales = _quantise((matrix * (before[0] * step)[:, None]).reshape(128, -1), WEIGHT_LIMIT)
    product = graph("MatMulInteger", graph("Flatten", x), np.ascontiguousarray(integers.T), _UNIT[1])
    return graph.model(
        graph("Add", graph("Mul", graph("Cast", product, to=onnx.TensorProto.FLOAT), scales * after[0]), bias)
    )


def _scaled(graph: Graph, x: str, factors: Floats) -> str:
    """As a depthwise convolution, which keeps onnxruntime's blocked layout and absorbs a sum after it."""
    return graph("Conv", x, factors.reshape(-1, 1, 1, 1), group=len(factors))


def _float_layer(graph: Graph, x: str, layer: _Layer) -> str:
    """``prelu(y) = a * y + (1 - a) * relu(y)``; where it is positive, ``1 - a`` moves into the filters."""
    bend = 1 - layer.slope
    if bend.min() < 0.01:
        y = graph("Conv", x, layer.filters, layer.bias, **layer.attributes)
        return graph("Add", _scaled(graph, y, layer.slope), _scaled(graph, graph("Relu", y), bend))
    y = graph("Conv", x, layer.filters * bend[:, None, None, None], layer.bias * bend, **layer.attributes)
    return graph("Add", _scaled(graph, y, layer.slope / bend), graph("Relu", y))


def _quantised_layer(graph: Graph, x: str, input_step: Floats, layer: _Layer) -> str:
    """These layers' slopes are all under one, so ``prelu(y) = max(y, a * y)``."""
    depthwise = layer.attributes["group"] > 1
    filters = layer.filters * (input_step[:, None, None, None] if depthwise else input_step[:, None, None])
    integers, scales = _quantise(filters, 127 if depthwise else WEIGHT_LIMIT)
    bias, zeros = np.round(layer.bias / scales).astype(np.int32), np.zeros(len(scales), np.int8)
    y = graph("QLinearConv", x, *_UNIT, integers, scales / layer.step, zeros, *_UNIT, bias, **layer.attributes)
    slope = np.round(layer.slope * 127 + 128).astype(np.uint8).reshape(1, -1, 1, 1)
    sloped = graph("QLinearMul", y, *_UNIT, slope, np.float32(1 / 127), _UNIT[1], *_UNIT, domain=ONNXRUNTIME_OPERATORS)
    return graph("Max", y, sloped)


def _quantise(weights: Floats, limit: int) -> tuple[Floats, Floats]:
    """Integers, and a scale for each output."""
    rows = weights.reshape(len(weights), -1)
    scales = np.abs(rows).max(1) / np.float32(limit)
    return np.round(rows / scales[:, None]).astype(np.int8).reshape(weights.shape), scales
