"""doppeld keys"""

import argparse

from doppeld.terminal import emit


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="make a key and print it, once; save it as a file on the other host")
    add.add_argument("name", help="as a capture, it may read the cameras whose `capture` key is this")
    actions.add_parser("list", help="show the keys that are allowed")
    actions.add_parser("revoke", help="shut a key out, at once").add_argument("name")


def run(args: argparse.Namespace) -> None:
    from doppeld.store import nodes
    from doppeld.store.database import Store
    from doppeld.transport import keys

    store = Store(args.home)
    if args.action == "add":
        key = keys.add_key(store, args.name).text()
        emit(args, {"name": args.name, "key": key}, key)
    elif args.action == "revoke":
        nodes.revoke_key(store, args.name)
        emit(args, {"revoked": args.name}, f"Revoked {args.name}.")
    else:
        for public_key, name in nodes.allowed_keys(store).items():
            emit(args, {"name": name, "public_key": public_key}, name)
