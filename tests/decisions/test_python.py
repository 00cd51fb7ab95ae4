import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import doppel
from doppel.photos import read_photo
from doppel.recognizer import Recognizer
from doppeld.tools.scenes import COLLINS, HOPPER


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.S)[1]
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).write_bytes(HOPPER.path.read_bytes())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    done = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("True ") and done.stderr == "" and len([*filter(None, example.splitlines())]) == 5


def test_importing_it_loads_nothing_heavy():
    subprocess.run([sys.executable, "-c", "import doppel, sys; assert 'numpy' not in sys.modules"], check=True)


def test_importing_it_leaves_the_host_program_as_it_was():
    program = """
import importlib, os, pkgutil, cv2, PIL.Image, PIL.ImageFile
def state():
    PIL.Image.init()
    return dict(os.environ), PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES, set(PIL.Image.OPEN)
before = state()
import doppel
for module in pkgutil.walk_packages(doppel.__path__, "doppel."):
    if not module.name.startswith("doppel.evaluation"):
        importlib.import_module(module.name)
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True, env={"PATH": os.environ["PATH"]})


@pytest.mark.parametrize("method", ["fused", "doppelganger"])
def test_it_tells_two_people_apart(library, method):
    recognizer = Recognizer("builtin", library, method=method)
    same = recognizer.verify(HOPPER.path, read_photo(HOPPER.path)[::2, ::2])
    different = recognizer.verify(str(HOPPER.path), COLLINS.path.read_bytes())
    assert same.same and not different.same and len(same.shared_doppelgangers) > len(different.shared_doppelgangers)
    assert (same.embedding_similarity is None) == (method == "doppelganger")
    assert sorted(recognizer.doppelgangers(HOPPER.path)) == list(range(library.size))


def test_bad_input_names_its_cause(library):
    with pytest.raises(doppel.DoppelError, match="opencv, builtin"):
        Recognizer("dlib", library)
    for pixels, cause in ((np.zeros((99, 99, 3), np.uint8), "no face"), (np.zeros((99, 99)), "RGB")):
        with pytest.raises(doppel.PhotoError, match=cause):
            Recognizer("builtin", library).doppelgangers(pixels)
