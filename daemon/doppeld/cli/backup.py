"""``doppeld backup``"""

import argparse
from pathlib import Path

from doppel.errors import DoppelError
from doppeld.cli.export import new_private_file
from doppeld.store.database import Store
from doppeld.terminal import emit


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a new ZIP file; it holds faces and camera passwords")


def run(args: argparse.Namespace) -> None:
    from doppeld.store.backup import back_up

    store = Store(args.home)
    if args.file.resolve().is_relative_to(args.home.path.resolve()):
        raise DoppelError("keep backups outside the home: they would be lost with it, and outlast erasures in it")
    with new_private_file(args.file) as file:
        back_up(store, file)
    size = args.file.stat().st_size
    emit(args, {"file": str(args.file), "bytes": size}, f"Saved {args.home.path} to {args.file} ({size / 1e6:.0f} MB).")
