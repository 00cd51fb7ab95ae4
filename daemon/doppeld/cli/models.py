"""doppeld models"""

import argparse

from doppeld.cli.options import PACK_NAMES
from doppeld.terminal import emit, progress_bar


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the packs")
    actions.add_parser("use", help="switch, and recompute the watchlist").add_argument("pack", choices=PACK_NAMES)


def run(args: argparse.Namespace) -> None:
    from doppel.models.packs import PACKS
    from doppeld.installation.downloads import fetch_pack
    from doppeld.installation.models import choice, use_pack
    from doppeld.store.database import Store

    store = Store(args.home)
    if args.action == "use":
        fetch_pack(args.pack, args.home.models)
        with progress_bar("Recomputing the watchlist", None, "face") as bar:
            use_pack(store, args.pack, bar.update)
        emit(args, {"pack": args.pack}, f"Now using the {args.pack} models.")
        return
    in_use = choice(store)[0]
    for name, pack in PACKS.items():
        hashes = {file.name: file.sha256 for file in pack.files}
        record = {"pack": name, "in_use": name == in_use, "models": pack.summary, "sha256": hashes}
        emit(args, record, f"{'*' if name == in_use else ' '} {name:8} {pack.summary}")
