"""``doppeld people``"""

import argparse

from doppel.errors import DoppelError
from doppeld.store import people
from doppeld.store.audit import COMMAND_LINE
from doppeld.store.database import Store
from doppeld.store.text import local_time
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("person", nargs="?", metavar="NAME", help="show or change one person")
    parser.add_argument("--rename", metavar="NAME")
    add_detail_options(parser)


def add_detail_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--group", help='their group, for alert rules and per-group settings ("" for none)')
    parser.add_argument("--reason", help="why they are listed")
    parser.add_argument(
        "--expires", metavar="WHEN", help='erase them on a date, or after a span like 90d or 6months ("" for never)'
    )


def given_details(args: argparse.Namespace) -> dict[str, str]:
    return {key: value for key in ("group", "reason", "expires") if (value := getattr(args, key)) is not None}


def run(args: argparse.Namespace) -> None:
    store = Store(args.home)
    details = given_details(args) | ({} if args.rename is None else {"name": args.rename})
    if args.person is not None:
        listed = [people.find_person(store, args.person)]
        if details:
            listed = [people.update_person(store, COMMAND_LINE, listed[0].id, details)]
    elif details:
        raise DoppelError("name the person to change")
    else:
        listed = people.list_people(store)
    if not listed:
        remark("Nobody is enrolled yet: see `doppeld enroll --help`.")
    width = min(32, max((len(person.name) for person in listed), default=0))
    if args.json:
        for person in listed:
            emit(args, vars(person), "")
    elif listed:  # as one write, since there may be thousands
        emit(args, {}, "\n".join(f"{person.name:{width}}  {_particulars(person)}" for person in listed))


def _particulars(person: people.Person) -> str:
    parts = [f"{person.photos} photo{'s' * (person.photos != 1)}"]
    if person.group:
        parts.append(f"group {person.group}")
    if person.expires:
        state = "EXPIRED" if person.expired else "EXPIRES SOON," if person.expires_soon else "expires"
        parts.append(f"{state} {local_time(person.expires)}")
    if person.expired and not person.photos:
        parts.append("kept only for events on hold")
    if person.reason:
        parts.append(person.reason)
    return ", ".join(parts)
