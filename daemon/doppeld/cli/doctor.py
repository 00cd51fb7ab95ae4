"""doppeld doctor"""

import argparse
import dataclasses
import os
from collections.abc import Iterator

from doppel.errors import DoppelError
from doppeld.terminal import emit
from doppeld.tools.doctor import Check

MAX_SECONDS = 600


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=8, help="how long to watch each camera (default: 8)")
    parser.add_argument("--config-only", action="store_true", help="check doppeld.toml and nothing else")


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.seconds <= MAX_SECONDS:
        raise DoppelError(f"--seconds should be from 1 to {MAX_SECONDS}")
    failed = False
    for check in _checks(args):
        label = "FAILED" if check.verdict == "failed" else check.verdict
        advice = f"\n{'':9}{check.advice}" if check.advice else ""
        emit(args, dataclasses.asdict(check), f"{label:9}{check.subject}: {check.detail}{advice}")
        failed |= check.verdict == "failed"
    return int(failed)


def _checks(args: argparse.Namespace) -> Iterator[Check]:
    from doppeld.config.reading import read_config
    from doppeld.store.database import Store
    from doppeld.transport.control import unapplied_settings

    store = Store(args.home)
    try:
        config = read_config(args.home.config)
    except DoppelError as error:
        yield Check("settings", "failed", str(error))
        return
    yield Check("settings", "ok", f"{args.home.config} is valid")
    try:
        if complaint := unapplied_settings(args.home)[1]:
            yield Check("running settings", "warning", complaint)  # no failure: `doctor && reload` is the usual order
    except DoppelError as error:
        yield Check("running settings", "failed", str(error))
    if args.config_only:
        return

    from doppeld.tools.doctor import cameras, destinations, frigate, home

    os.chdir(args.home.path)  # where the stages look for a relative source
    yield home.check_store(store)
    yield home.check_disk(store, config)
    models, finder = home.check_models(store, config)
    yield models
    yield from home.check_watchlist(store, config)
    yield from cameras.check_cameras(store, config.cameras, finder, args.seconds)
    if config.frigate:
        yield from frigate.check_frigate(config.frigate, config.cameras)
    yield from destinations.check_destinations(store, config.alerts)
