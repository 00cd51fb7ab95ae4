import argon2
import pytest

from console.support import PASSWORD, Console
from doppel.finder import FaceFinder
from doppel.photos import read_photo
from doppeld.store.database import Store
from doppeld.store.faces import pack_face
from doppeld.tools import scenes

QUICK_HASH = argon2.PasswordHasher(time_cost=1, memory_cost=64, parallelism=1).hash(PASSWORD)


@pytest.fixture
def store(installation):
    return Store(installation.home)


@pytest.fixture
def serve(installation):
    """Starts a console, given the keys of its [console] table and any other settings."""

    def start(console=None, **settings):
        installation.configure(console={"port": 0, **(console or {})}, **settings)
        return installation.enter_context(Console(installation, QUICK_HASH))

    return start


@pytest.fixture
def console(serve):
    return serve()


@pytest.fixture(scope="session")
def crops():
    """A stored face of each portrait, unlike the one enrolled."""
    finder = FaceFinder("builtin")
    return {
        portrait: pack_face(finder.subject(read_photo(portrait.path)[:, ::-1].copy()))
        for portrait in (scenes.HOPPER, scenes.COLLINS)
    }
