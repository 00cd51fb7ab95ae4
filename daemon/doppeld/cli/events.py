"""``doppeld events``"""

import argparse

from doppel.errors import DoppelError
from doppeld.events import KINDS
from doppeld.headlines import summary
from doppeld.store.database import Store
from doppeld.store.events import event_filter, list_events
from doppeld.store.people import find_person
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--person", metavar="NAME")
    parser.add_argument("--camera")
    parser.add_argument("--outcome", action="append", choices=KINDS, default=[], help="may be repeated")
    parser.add_argument("--since", metavar="WHEN", help="a date, a time, or a span ago such as 12h or 7d")
    parser.add_argument("--until", metavar="WHEN")
    parser.add_argument("--limit", type=int, default=100, help="show the newest so many (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    if not 0 < args.limit <= 100_000:
        raise DoppelError("--limit must be from 1 to 100000; the console exports longer lists as CSV")
    store = Store(args.home)
    person_id = None if args.person is None else find_person(store, args.person).id
    wanted = event_filter(person_id, args.camera, args.outcome, args.since, args.until)
    records = list_events(store, wanted, limit=args.limit + 1)
    if not records:
        remark("No events.")
    elif len(records) > args.limit:
        remark(f"These are the newest {args.limit}; --limit shows more.")
    for record in reversed(records[: args.limit]):
        emit(args, record.event, summary(record.event))
