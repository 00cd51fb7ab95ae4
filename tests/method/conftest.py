import pytest

from doppel.finder import FaceFinder
from doppel.library import Library
from doppel.library.generator import generate_library
from doppel.photos import read_photo
from doppeld.tools import scenes


@pytest.fixture(scope="session")
def default_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("default") / "library"
    generate_library(path)
    return Library.open(path)


@pytest.fixture(scope="session")
def finder():
    return FaceFinder("builtin")


@pytest.fixture(scope="session")
def hopper(finder):
    return finder.subject(read_photo(scenes.HOPPER.path))


@pytest.fixture(scope="session")
def collins(finder):
    return finder.subject(read_photo(scenes.COLLINS.path))
