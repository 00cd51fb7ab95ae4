"""doppeld match"""

import argparse
import contextlib
import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterator

from doppeld import events, headlines
from doppeld.terminal import emit

SOURCES = "DOPPELD_SOURCES"
"""How `run` passes its sources on: a command line is for all users to see, and these may hold passwords."""
HANDOVER_SECONDS = 3.0
"""A matcher whose supervisor was killed may take this long to go."""
DRAIN_SECONDS = 2.0
"""How long the last events wait for a reader of the output."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep-settings",
        action="store_true",
        help="restart on the running settings even after SIGTERM, as it does after a crash",
    )


def run(args: argparse.Namespace) -> None:
    from doppeld.cli.stages import begin

    lifecycle = begin(args)

    from doppeld.config.cameras import CameraSettings
    from doppeld.config.running import forget_running_settings
    from doppeld.match.stage import Matcher
    from doppeld.store.database import Store

    Store(args.home).close()  # an upgrade takes the "match" lock itself
    sources = {
        name: CameraSettings(source=source) for name, source in json.loads(os.environ.pop(SOURCES, "{}")).items()
    }
    deadline = time.monotonic() + HANDOVER_SECONDS
    with (
        printer(args) as show,
        args.home.exclusive("match", "a matcher is already running", lambda: time.monotonic() < deadline),
    ):
        store = Store(args.home)  # only now, since it may have waited for a restore
        Matcher(store, sources, show).serve(lifecycle)
        if not args.keep_settings:
            forget_running_settings(args.home)


@contextlib.contextmanager
def printer(args: argparse.Namespace) -> Iterator[Callable[[events.Event], None]]:
    """Prints events on a thread of its own, so that a pager or a paused terminal holds up no alert."""
    from doppeld.alerts.feeds import Feed
    from doppeld.store.writer import MAX_EVENTS

    def show(event: events.Event) -> None:
        with contextlib.suppress(OSError):  # alerts go on when nobody reads the output any more
            emit(args, event, headlines.summary(event))

    # No buffer: Python aborts as it exits if a blocked thread holds the buffer's lock.
    unbuffered = io.FileIO(sys.stdout.fileno(), "w", closefd=False)
    sys.stdout = io.TextIOWrapper(unbuffered, sys.stdout.encoding, sys.stdout.errors)
    feed = Feed("standard output", contextlib.nullcontext(show), MAX_EVENTS)
    feed.start()
    try:
        yield feed.offer
    finally:
        feed.stop()
        feed.join(DRAIN_SECONDS)
