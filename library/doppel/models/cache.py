"""Keep each network as rebuilt for onnxruntime: importing onnx and rebuilding would double a stage's start-up."""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

if TYPE_CHECKING:
    import onnx


def built_once(name: str, weights: bytes, build: Callable[[], "onnx.ModelProto"]) -> bytes:
    """What ``build`` makes of ``weights``, serialised. A stale or damaged copy is made again."""
    recipe = hashlib.sha256(weights)
    for source in sorted(Path(__file__).parent.glob("*.py")):
        recipe.update(source.read_bytes())

    def seal(model: bytes) -> bytes:
        return recipe.digest() + hashlib.sha256(model).digest()

    path = user_cache_path("doppel") / f"{name}.network"
    with contextlib.suppress(OSError), path.open("rb") as file:
        if file.read(2 * recipe.digest_size) == seal(kept := file.read()):
            return kept
    model: bytes = build().SerializeToString()
    with contextlib.suppress(OSError):  # without a cache it is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (draft := Path(folder) / "draft").write_bytes(seal(model) + model)
            draft.replace(path)
    return model
