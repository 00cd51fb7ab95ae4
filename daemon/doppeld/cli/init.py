"""doppeld init"""

import argparse

from doppel.errors import DoppelError
from doppeld.cli.options import PACK_NAMES
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", choices=PACK_NAMES, help="default: opencv if it can be had, else builtin")


def run(args: argparse.Namespace) -> None:
    from doppeld.installation.downloads import fetch_pack
    from doppeld.installation.models import initialise
    from doppeld.store.database import Store

    home = args.home
    in_use = Store(home, create=True).setting("pack") if home.database.exists() else None
    if in_use and args.models not in (None, in_use):
        raise DoppelError(f"{home.path} uses the {in_use} pack: switch with `doppeld models use {args.models}`")
    home.create()
    pack = in_use or args.models or "opencv"
    try:
        fetch_pack(pack, home.models)
    except DoppelError as error:
        if in_use or args.models:
            raise
        pack = "builtin"
        remark(f"Taking the builtin models, which miss more people: {error}. Later: `doppeld models use opencv`.")
    if not in_use:
        initialise(home, pack)
    emit(args, {"home": str(home.path), "pack": pack}, f"{home.path} is ready, with the {pack} models.")
