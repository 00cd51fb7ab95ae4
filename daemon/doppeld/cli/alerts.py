"""doppeld alerts test"""

import argparse
import dataclasses

from doppel.errors import DoppelError
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    summary = "send a sample to each destination, whatever the rules, and explain any failure"
    test = parser.add_subparsers(metavar="ACTION", required=True).add_parser("test", help=summary, description=summary)
    test.add_argument("names", nargs="*", metavar="DESTINATION", help="only these (default: all)")


def run(args: argparse.Namespace) -> int:
    from doppeld.alerts.checks import try_destinations
    from doppeld.config.reading import read_config
    from doppeld.config.section import advice
    from doppeld.transport.control import unapplied_settings

    destinations = read_config(args.home.config).alerts.destinations
    if not destinations:
        raise DoppelError(f"there is no destination yet: add an [alerts.destinations.NAME] table to {args.home.config}")
    for name in args.names:
        if name not in destinations:
            raise DoppelError(f"there is no destination called {name!r}; {advice(name, destinations)}")
    failed = False
    for trial in try_destinations({name: destinations[name] for name in args.names or destinations}, send=True):
        emit(
            args, dataclasses.asdict(trial), f"{'ok' if trial.ok else 'FAILED':6}  {trial.destination}: {trial.detail}"
        )
        failed |= not trial.ok
    differences, complaint = unapplied_settings(args.home)
    if complaint:
        remark(f"doppeld: {complaint}")
    return int(failed or "alerts" in differences)
