"""On another host, fetch the Library and the model files from the matcher."""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from doppel.errors import DoppelError
from doppel.models.added import ModelSpec, spec_path
from doppel.models.packs import PACKS, find_pack
from doppel.models.zoo import ModelFile
from doppeld.home import Home, publish
from doppeld.processes.lifecycle import Lifecycle
from doppeld.transport import wire
from doppeld.transport.link import Link

log = logging.getLogger(__name__)

WINDOW = 16 * wire.CHUNK_BYTES
"""Bytes asked for ahead, to cover the network's delay."""
RETRY_SECONDS = 10.0
GIVE_UP_SECONDS = 120.0


def fetch_missing(link: Link, home: Home, lifecycle: Lifecycle, pack: str, library: str | None = None) -> None:
    """Files that are absent or damaged. A local stage shares the matcher's home, and fetches nothing."""
    if not link.is_remote:
        return
    # The stages of one host share a home: the first fetches, and the others find the file there.
    alone = partial(home.exclusive, "fetch", "stopped while waiting for a file", keep_waiting=lifecycle.running)
    if pack not in PACKS:  # the name may stand for another model than it did last time
        with alone():
            _replace(link, lifecycle, spec_path(pack, home.models), ModelSpec.read)
    checks: dict[Path, Callable[[Path], object]] = {
        home.models / file.name: partial(_check_model, file) for file in find_pack(pack, home.models).files
    }
    if library:
        checks[home.libraries / home.library(library).name] = partial(_check_library, library)
    for path, check in checks.items():
        with alone():
            try:
                check(path)
            except (DoppelError, OSError):
                log.info("Fetching %s from the matcher", path.name)
                _replace(link, lifecycle, path, check)
    if library and not home.database.exists():
        for old in set(home.libraries.iterdir()) - checks.keys():
            old.unlink(missing_ok=True)


def _check_model(file: ModelFile, path: Path) -> None:
    file.check(path.read_bytes(), f"the matcher's {file.name}")


def _check_library(fingerprint: str, path: Path) -> None:
    from doppel.library import Library

    if Library.open(path).fingerprint != fingerprint:
        raise DoppelError("the matcher's Library does not have the fingerprint that it announced")


def _replace(link: Link, lifecycle: Lifecycle, path: Path, check: Callable[[Path], object]) -> None:
    """An interrupted transfer leaves its draft, and the next carries on from there."""
    draft = path.with_name(f".{path.name}.part")
    _fetch(link, lifecycle, path.name, draft)
    try:
        check(draft)
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _fetch(link: Link, lifecycle: Lifecycle, name: str, draft: Path) -> None:
    with draft.open("ab") as file:
        asked = file.tell()
        heard_at = retried_at = time.monotonic()
        while lifecycle.running():
            if time.monotonic() - heard_at > GIVE_UP_SECONDS:
                raise DoppelError(f"the matcher has stopped sending {name}")
            if time.monotonic() - max(heard_at, retried_at) > RETRY_SECONDS:
                asked, retried_at = file.tell(), time.monotonic()
            while asked < file.tell() + WINDOW and link.send(wire.Fetch(name, asked)):
                asked += wire.CHUNK_BYTES
            for chunk in link.receive(0.2):
                if isinstance(chunk, wire.Chunk) and (chunk.file, chunk.offset) == (name, file.tell()):
                    heard_at = time.monotonic()
                    if file.write(chunk.content) < wire.CHUNK_BYTES:
                        return
    raise SystemExit
