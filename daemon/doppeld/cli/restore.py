"""``doppeld restore``"""

import argparse
from pathlib import Path

from doppeld.cli.forget import confirm
from doppeld.store import ledger
from doppeld.store.database import Store
from doppeld.store.people import count_people
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask before replacing what the home holds")


def run(args: argparse.Namespace) -> None:
    from doppeld.config.running import forget_running_settings
    from doppeld.store.backup import restore

    home = args.home
    if home.database.exists() and not args.yes:
        confirm(f"Replace the people, events and settings in {home.path} with those in {args.file}?")
    is_new = not home.database.exists() and not (home.path / ledger.FILE).exists()
    restore(home, args.file)
    forget_running_settings(home)  # or a crashed matcher's limits would be applied to the restored events
    people = count_people(Store(home))
    emit(args, {"home": str(home.path), "people": people}, f"Restored {home.path}, with {people} enrolled.")
    if is_new:
        remark(
            "If anything was erased or revoked after this backup,"
            f" copy the old home's {ledger.FILE} here and restore again."
        )
