import os
from pathlib import Path

import pytest

from doppeld.tools import scenes


@pytest.fixture
def inject(installation, tmp_path):
    """Sets one of the faults in faults/sitecustomize.py for the installation's processes. None clears it."""
    folder = tmp_path / "faults"
    folder.mkdir()
    paths = [Path(__file__).with_name("faults"), installation.environment.get("PYTHONPATH")]
    installation.environment |= {"FAULTS": str(folder), "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths)))}

    def set_fault(name, value=""):
        (folder / "draft").write_text(str(value))
        (folder / "draft").replace(folder / name)
        if value is None:
            (folder / name).unlink()

    return set_fault


@pytest.fixture(scope="session")
def hall(tmp_path_factory):
    """A camera's settings. Every four seconds, Grace Hopper and Eileen Collins walk up it side by side."""
    walks = [
        scenes.Walk(scenes.HOPPER, 0.1, 2.2, across=(0.3, 0.25)),
        scenes.Walk(scenes.COLLINS, 0.5, 2.2, across=(0.7, 0.75)),
    ]
    video = scenes.record(tmp_path_factory.mktemp("hall") / "hall.mp4", scenes.render(walks, 4))
    return {"source": str(video), "loop": True}
