"""Fixtures for all tests. The classes behind them are in tests/rig.py."""

import os
import shutil
from pathlib import Path

import pytest

from doppeld.tools import scenes
from rig import Installation, RtspServer

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and models beside the checkout. With REQUIRE_SHARED set, its absence fails."""
    if not (SHARED / "data").is_dir():
        absent = pytest.fail if os.environ.get("REQUIRE_SHARED") else pytest.skip
        absent("needs the real data and models in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """Finds an outside program, or skips. With REQUIRE_PROGRAMS set, its absence fails."""

    def find(name):
        path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(ROOT / ".tools/bin")]))
        if not path:
            absent = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
            absent(f"needs {name}")
        return path

    return find


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    made = Installation(tmp_path_factory.mktemp("template") / "home")
    made.command("init", "--models", "builtin")
    made.command("enroll", scenes.HOPPER.name, scenes.HOPPER.path)
    return made


@pytest.fixture
def installation(template, tmp_path):
    """A home of its own with the builtin pack, Grace Hopper enrolled, and free ports."""
    with template.copy(tmp_path / "home") as copy:
        yield copy


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Eight seconds in which Grace Hopper walks up (0.5 s to 3 s), and then Eileen Collins (4.5 s to 7 s)."""
    walks = [scenes.Walk(scenes.HOPPER, 0.5, 2.5), scenes.Walk(scenes.COLLINS, 4.5, 2.5, across=(0.7, 0.45))]
    return scenes.record(tmp_path_factory.mktemp("scene") / "scene.mp4", scenes.render(walks, 8))


@pytest.fixture
def rtsp_server(program, tmp_path):
    with RtspServer(program("mediamtx"), tmp_path) as server:
        yield server
