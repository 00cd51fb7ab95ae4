"""``doppeld forget``"""

import argparse
import sys

from doppel.errors import DoppelError
from doppeld.store.audit import COMMAND_LINE
from doppeld.store.database import Store
from doppeld.store.erasure import erase_people
from doppeld.store.people import find_person
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask first")


def run(args: argparse.Namespace) -> None:
    store = Store(args.home)
    person = find_person(store, args.name)
    if not args.yes:
        confirm(f"Erase {person.name}, with their photos and all their events, even those on hold?")
    if not erase_people(store, COMMAND_LINE, [person.id]):
        remark("A reader or a full disk kept traces in the store's files; the daemon will clear them when it can.")
    emit(args, {"id": person.id, "name": person.name, "erased": True}, f"Erased {person.name}.")


def confirm(question: str) -> None:
    """Raises unless the user agrees to something that cannot be undone."""
    if not sys.stdin.isatty():
        raise DoppelError("this cannot be undone, and there is no terminal to ask on: add --yes")
    remark(f"{question} [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise DoppelError("nothing was changed")
