"""Run an embedder from an ONNX file that a user brings. Nothing in the file is trusted."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from doppel.arrays import Floats, Image
from doppel.errors import DoppelError
from doppel.models.dlib_resnet import DlibResNet
from doppel.models.embedder import Embedder
from doppel.models.runtime import OnnxNetwork
from doppel.models.sface import SFace

MAX_BYTES = 1_000_000_000
SIDES, WIDTHS, MAX_BATCH = range(32, 513), range(32, 4097), 16
SCALINGS: dict[str, tuple[Any, Any]] = {
    "-1 to 1": (127.5, 127.5),
    "0 to 255": (0, 1),
    "0 to 1": (0, 255),
    "-0.5 to 0.5": (127.5, 255),
    "-128 to 128": (127.5, 1),
    "ImageNet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
"""What is taken from red, green and blue, and what they are then divided by."""
ALIGNMENTS: dict[str, type[SFace] | type[DlibResNet]] = {"ArcFace": SFace, "dlib": DlibResNet}
"""Each with the shipped embedder that was trained on it."""

_PIXEL_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_REFUSED_OPERATORS = ("Loop", "EPContext")
"""The first may never end, and the second holds machine code or the path of some."""


class Convention(NamedTuple):
    """How a network wants its faces, which its file does not say."""

    channels: Literal["RGB", "BGR"] = "RGB"
    scaling: str = "-1 to 1"
    alignment: str = "ArcFace"


class ForeignEmbedder:
    gains_from_a_poor_view = False

    def __init__(self, content: bytes, label: object, provider: str) -> None:
        """``label`` names the file in errors."""
        self._label = label
        with self._blaming_the_file():
            _screen(content)
            self._network = OnnxNetwork(content, provider)
            self._read_input()
            self._follow(Convention())
            self._output, self.width = self._find_output()

    def following(self, convention: Convention) -> Embedder:
        """The same network, shown its faces in that way."""
        other = copy.copy(self)
        other._follow(convention)
        return other

    def embed(self, chips: Image) -> Floats:
        with self._blaming_the_file():
            vectors = np.array([self._run(chip)[self._output].reshape(-1, self.width)[0] for chip in chips], np.float32)
            if not (np.abs(vectors) < 1e15).all() or not (np.abs(vectors) > 1e-15).any(1).all():
                raise DoppelError("it answers with zeros, or with numbers out of range")
        return vectors

    def _follow(self, convention: Convention) -> None:
        like = ALIGNMENTS[convention.alignment]
        self.template: Floats = like.template * (self.side / like.side)
        self.framings = like.framings
        self._convention = convention

    def _run(self, chip: Image) -> list[Floats]:
        offset, divisor = SCALINGS[self._convention.scaling]
        pixels = (chip - np.array(offset, np.float32)) / np.array(divisor, np.float32)
        if self._convention.channels == "BGR":
            pixels = pixels[..., ::-1]
        if self._channels_first:
            pixels = pixels.transpose(2, 0, 1)
        return self._network(np.ascontiguousarray([pixels] * self._batch, self._pixel_type))

    def _read_input(self) -> None:
        if len(self._network.inputs) != 1:
            raise DoppelError(f"it takes {len(self._network.inputs)} inputs, and an embedder takes one picture")
        (given,) = self._network.inputs
        if given.type not in _PIXEL_TYPES:
            raise DoppelError(f"its input is {given.type}, not 32-bit or 16-bit floats")
        shape = [size if isinstance(size, int) and size > 0 else None for size in given.shape]
        if len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise DoppelError(f"its input has the shape {given.shape}, not [n, 3, side, side] or [n, side, side, 3]")
        self._pixel_type, self._channels_first, self._batch = _PIXEL_TYPES[given.type], shape[1] == 3, shape[0] or 1
        height, width = (size or SFace.side for size in (shape[2:] if self._channels_first else shape[1:3]))
        if height != width or height not in SIDES:
            raise DoppelError(f"it takes {width}×{height} px, not a square of {SIDES[0]} to {SIDES[-1]} px")
        if self._batch > MAX_BATCH:
            raise DoppelError(f"it takes {self._batch} faces at a time: export it for one, or for any number")
        self.side = height

    def _find_output(self) -> tuple[int, int]:
        """Its place and its width. Some networks also give a number for the picture's quality."""
        vectors = [
            (place, output.size // self._batch)
            for place, output in enumerate(self._run(np.full((self.side, self.side, 3), 100, np.uint8)))
            if isinstance(output, np.ndarray)
            and output.dtype.kind == "f"
            and output.size // self._batch in WIDTHS
            and output.size == self._batch * max(output.shape)
        ]
        if len(vectors) != 1:
            raise DoppelError(
                f"{len(vectors)} of its outputs are vectors of {WIDTHS[0]} to {WIDTHS[-1]} floats, and one should be"
            )
        return vectors[0]

    @contextlib.contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 (onnxruntime's errors have no other base class)
            cause = " ".join(str(error).split())[:300]
            raise DoppelError(f"{self._label} cannot be used: {cause}") from None


def _screen(content: bytes) -> None:
    """Before onnxruntime sees it, which would open whatever files it names."""
    import onnx

    try:
        model = onnx.load_from_string(content)
    except Exception:  # noqa: BLE001 (protobuf's parsers differ in what they raise)
        model = onnx.ModelProto()
    if not model.graph.node:
        raise DoppelError("it is not an ONNX file, or is cut short")
    parts: list[Any] = [model]
    while parts:  # tensors and nodes also lie in attributes, subgraphs and functions
        part = parts.pop()
        if isinstance(part, onnx.TensorProto):
            if part.external_data or part.data_location == onnx.TensorProto.EXTERNAL:
                raise DoppelError("it keeps weights in other files: save it as one file")
        elif isinstance(part, onnx.NodeProto) and part.op_type in _REFUSED_OPERATORS:
            raise DoppelError(f"it uses the {part.op_type} operator, which is not allowed")
        else:
            for field, value in part.ListFields():
                if field.message_type:
                    parts += [value] if hasattr(value, "ListFields") else value
