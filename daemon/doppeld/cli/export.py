"""``doppeld export``"""

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from doppeld.store.audit import COMMAND_LINE
from doppeld.store.database import Store
from doppeld.store.people import find_person
from doppeld.terminal import emit


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a new ZIP file (default: person-ID.zip)")


def run(args: argparse.Namespace) -> None:
    from doppeld.store.export import export_person

    store = Store(args.home)
    person = find_person(store, args.name)
    path = args.file or Path(f"person-{person.id}.zip")
    with new_private_file(path) as file:
        export_person(store, COMMAND_LINE, person.id, file)
    emit(args, {"id": person.id, "file": str(path)}, f"Wrote what is held on {person.name} to {path}.")


@contextlib.contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It never replaces a file, and is removed again unless it is finished."""
    with (
        open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        contextlib.ExitStack() as undo,
    ):
        undo.callback(path.unlink)
        yield file
        file.flush()
        os.fsync(file.fileno())
        undo.pop_all()
