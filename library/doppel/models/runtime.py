"""Run networks on one thread each, silently, and without reporting usage."""

import contextlib
import importlib.util
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from doppel.arrays import Floats
from doppel.errors import DoppelError

CPU = "cpu"
PROVIDERS = {CPU: "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "openvino": "OpenVINOExecutionProvider"}


def bundled_file(package: str, path: str) -> Path:
    """A file inside an installed package, found without importing it."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None or not (file := Path(spec.origin).parent / path).is_file():
        raise DoppelError(f"the {package} package lacks {path}: reinstall doppeld")
    return file


class OnnxNetwork:
    """Safe to call from several threads."""

    def __init__(self, model: bytes, provider: str) -> None:
        # Both are read on import; switching telemetry off afterwards is too late for the first report.
        os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
        import onnxruntime

        missing = DoppelError(f"this onnxruntime cannot use the {provider} provider; install its build for that")
        if PROVIDERS[provider] not in onnxruntime.get_available_providers():
            raise missing
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.enable_mem_pattern = False  # it keeps a plan for each input size, without limit
        self._session = onnxruntime.InferenceSession(model, options, [PROVIDERS[provider]], enable_fallback=False)
        if PROVIDERS[provider] not in self._session.get_providers():
            raise missing
        self.inputs = self._session.get_inputs()

    def __call__(self, batch: Floats) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, {self.inputs[0].name: batch})
        return outputs


class LiteNetwork:
    """One of MediaPipe's networks, run without its graph so that we choose what it looks at.

    Safe to call from several threads: each gets an interpreter of its own.
    """

    _loading = threading.Lock()

    def __init__(self, module: str) -> None:
        self._file = bundled_file("mediapipe", f"modules/{module}.tflite")
        self._local = threading.local()
        self._load()

    def _load(self) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with self._loading, _muted_stderr():
            interpreter = Interpreter(str(self._file), num_threads=1)
            interpreter.allocate_tensors()
        self._input = interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in interpreter.get_output_details()]
        self._local.interpreter = interpreter

    def __call__(self, image: Floats) -> list[Floats]:
        if not hasattr(self._local, "interpreter"):
            self._load()
        interpreter = self._local.interpreter
        interpreter.set_tensor(self._input, image[None])
        interpreter.invoke()
        return [interpreter.get_tensor(index)[0] for index in self._outputs]


@contextlib.contextmanager
def _muted_stderr() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no setting to stop that."""
    original, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(sink)
