"""The model pack and Library that a home uses, and the watchlist as they see it."""

import contextlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path

from doppel.errors import DoppelError
from doppel.library import Library
from doppel.models.packs import find_pack
from doppel.models.zoo import ZooFile
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import STUDY, Description
from doppel.watchlist import Watchlist
from doppeld import codec
from doppeld.home import Home, publish, replace_file
from doppeld.processes.parallel import parallel_map
from doppeld.store import descriptions
from doppeld.store.database import Store
from doppeld.store.faces import StoredFace, unpack_face

Progress = Callable[[], object]
BATCH = 200


def initialise(home: Home, pack: str) -> None:
    """Finish a home whose model files are in place. What it already holds is kept."""
    from doppel.library.generator import generate_library

    if not home.config.exists():
        replace_file(home.config, files("doppeld").joinpath("data/doppeld.toml").read_bytes())
    with new_library(Store(home, create=True), pack) as draft:
        generate_library(draft)


def choice(store: Store) -> tuple[str, str]:
    """The names of the pack and the Library in use, read together."""
    found = store.settings("pack", "library")
    if len(found) < 2:
        raise DoppelError(f"{store.home.path} is not set up yet: run `doppeld init`")
    return found["pack"], found["library"]


def open_recognizer(store: Store, method: str = "fused", provider: str = "cpu") -> Recognizer:
    pack, library = choice(store)
    return Recognizer(pack, open_library(store.home, library), store.home.models, method, provider)


def is_in_use(store: Store, recognizer: Recognizer) -> bool:
    """An added model may have been removed since it was opened, and its name given to another."""
    pack, library = choice(store)
    return (recognizer.pack, recognizer.library.fingerprint) == (pack, library) and (
        recognizer.files == find_pack(pack, store.home.models).files
    )


def check_models(home: Home, pack: str) -> None:
    for file in find_pack(pack, home.models).files:
        try:
            file.read(home.models)
        except DoppelError as error:
            if isinstance(file, ZooFile):
                raise DoppelError(f"{error}; `doppeld init` fetches it again, and keeps all else") from None
            raise DoppelError(f"{error}; put it back, or `doppeld models use` another pack") from None


def open_library(home: Home, name: str) -> Library:
    try:
        return Library.open(home.library(name))
    except DoppelError as error:
        raise DoppelError(f"{error}; `doppeld library build` or `doppeld library reset` makes a new one") from None


@contextlib.contextmanager
def new_library(store: Store, pack: str, progress: Progress = lambda: None) -> Iterator[Path]:
    """Yields a path to write a Library to, and then takes that Library into use."""
    with changing(store.home):
        draft = store.home.libraries / "draft"
        try:
            yield draft
            name = Library.open(draft).fingerprint
            publish(draft, store.home.library(name))
        finally:
            draft.unlink(missing_ok=True)
        _switch(store, pack, name, progress)


def use_pack(store: Store, pack: str, progress: Progress = lambda: None) -> None:
    with changing(store.home):
        check_models(store.home, pack)
        _switch(store, pack, choice(store)[1], progress)


def changing(home: Home, keep_waiting: bool = False) -> contextlib.AbstractContextManager[None]:
    return home.exclusive("change", "the models or the Library are already being changed", lambda: keep_waiting)


def _switch(store: Store, pack: str, library: str, progress: Progress) -> None:
    """The new descriptions are made beside the old, and one transaction changes over."""
    recognizer = Recognizer(pack, open_library(store.home, library), store.home.models)
    _describe_missing(store, recognizer, progress)
    with store.write():
        store.set_setting("pack", pack)
        store.set_setting("library", library)
        descriptions.keep_only(store, recognizer.fingerprint)
    for file in store.home.libraries.iterdir():
        if file != store.home.library(library):
            file.unlink()


def _describe_missing(store: Store, recognizer: Recognizer, progress: Progress) -> None:
    def describe(row: tuple[int, StoredFace]) -> tuple[int, bytes]:
        face_id, face = row
        return face_id, codec.encode(recognizer.describe(unpack_face(*face), STUDY))

    described = parallel_map(describe, descriptions.undescribed_faces(store, recognizer.fingerprint))
    while batch := list(itertools.islice(described, BATCH)):
        descriptions.add_descriptions(store, recognizer.fingerprint, batch)
        for _ in batch:
            progress()


def load_watchlist(store: Store, recognizer: Recognizer) -> Watchlist:
    """Everybody whose listing has not expired."""
    # Stored descriptions always have the embedding, so that they serve either method.
    fused = (
        recognizer
        if recognizer.method == "fused"
        else Recognizer(recognizer.pack, recognizer.library, store.home.models)
    )
    _describe_missing(store, fused, lambda: None)
    descriptions.drop_superseded(store, fused.fingerprint)
    people: dict[str, list[Description]] = defaultdict(list)
    negatives: dict[str, list[Description]] = defaultdict(list)
    from_cameras: Counter[str] = Counter()
    for person, is_correction, from_camera, description in descriptions.in_force(store, recognizer.fingerprint):
        (negatives if is_correction else people)[person].append(codec.decode(description, Description))
        from_cameras[person] += from_camera and not is_correction
    shares = {person: from_cameras[person] / len(photos) for person, photos in people.items()}
    return Watchlist(recognizer.calibration, recognizer.method, people, negatives, shares)
