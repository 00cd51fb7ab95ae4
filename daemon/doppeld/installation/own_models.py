"""Add a user's own embedder to a home, and remove it."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from doppel.errors import DoppelError
from doppel.finder import FaceFinder
from doppel.models.added import VERSION, ModelSpec, added_names, spec_path
from doppel.models.foreign import MAX_BYTES, ForeignEmbedder
from doppel.models.packs import find_pack, pack_names
from doppel.photos import list_people
from doppeld.home import replace_file
from doppeld.installation.models import changing, choice
from doppeld.store.database import Store

if TYPE_CHECKING:
    from doppel.fitting.adoption import Adoption
    from doppel.fitting.conventions import Workers


def add_model(store: Store, name: str, file: Path, people: Path, provider: str, workers: "Workers") -> "Adoption":
    """It takes the detector of the pack in use. Nothing is stored unless the model proves usable."""
    from doppel.fitting.adoption import adopt

    models, in_use = store.home.models, choice(store)[0]
    path, current = spec_path(name, models), find_pack(in_use, models)
    _refuse_taken(name, models)
    photos, content = list_people(people), _read_network(file)
    network = ForeignEmbedder(content, file, provider)
    finder = FaceFinder(in_use, models, provider)
    adopted = adopt(network, photos, finder, current.load_embedder(models, provider), workers)
    calibration = adopted.fit.encode()
    hashes = (hashlib.sha256(each).hexdigest() for each in (content, calibration))
    spec = ModelSpec(VERSION, current.detector, adopted.convention, network.width, adopted.people, *hashes)
    # Waiting for a backup to end is better than losing minutes of fitting.
    with changing(store.home, keep_waiting=True):
        _refuse_taken(name, models)
        replace_file(models / spec.network(name).name, content)
        replace_file(models / spec.calibration(name).name, calibration)
        replace_file(path, spec.encode())  # last: the model exists from here on
    return adopted


def remove_model(store: Store, name: str) -> None:
    """Even one whose files are damaged."""
    models = store.home.models
    with changing(store.home):
        if name not in added_names(models):
            raise DoppelError(f"no model named {name!r} has been added")
        if name == choice(store)[0]:
            raise DoppelError(f"{name} is in use: `doppeld models use` another pack first")
        for suffix in (".json", ".onnx", ".npz"):
            spec_path(name, models).with_suffix(suffix).unlink(missing_ok=True)


def _refuse_taken(name: str, models: Path) -> None:
    if name in pack_names(models):
        raise DoppelError(f"there is already a pack named {name}")


def _read_network(file: Path) -> bytes:
    if not file.is_file():
        raise DoppelError(f"{file} is not a file")
    if (size := file.stat().st_size) > MAX_BYTES:
        raise DoppelError(f"{file} has {size / 1e6:.0f} MB, and a model may have {MAX_BYTES / 1e6:.0f}")
    return file.read_bytes()
