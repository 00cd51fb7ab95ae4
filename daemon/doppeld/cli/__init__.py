"""The command line.

Each command is a module here with ``arguments(parser)`` and ``run(args)``, which may return an exit
status. Commands import what is heavy inside ``run``, so that ``--help`` answers at once.
"""

import argparse
import importlib
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, cast

from doppel.errors import DoppelError
from doppeld.home import Home
from doppeld.store.errors import StoreError

COMMANDS = {
    "demo": "run the whole daemon on a generated scene",
    "init": "make the home folder: config, models and Library",
    "enroll": "add people to the watchlist from photos",
    "people": "list the watchlist",
    "forget": "erase a person and everything about them",
    "events": "list past events",
    "run": "watch cameras and raise events",
    "reload": "have the running daemon take up doppeld.toml",
    "scan": "print the events in recordings",
    "verify": "tell whether two photos show the same person",
    "library": "build or describe the reference Library",
    "models": "list or switch model packs, or add your own model",
    "evaluate": "measure recognition methods on labelled photos",
    "calibrate": "measure false alerts on your own recordings and adjust the threshold",
    "alerts": "test the alert destinations",
    "doctor": "check the installation, cameras and destinations",
    "users": "manage the console's users and API tokens",
    "export": "write out all that is held on one person",
    "backup": "save the installation to one file",
    "restore": "restore the installation from a backup",
    "keys": "let captures and workers on other hosts join",
    "capture": "run one capture stage",
    "rank": "run one ranking worker",
    "match": "run the matcher",
}
# Work is spread over processes and threads of our own; the libraries' pools would only spin.
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "NUMBA_NUM_THREADS")
ERASING_COMMANDS = ("forget", "restore")


class Parser(argparse.ArgumentParser):
    """Takes the common options before or after any command, and imports a command only when it is used."""

    def __init__(self, *, command: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._command = command
        unset = argparse.SUPPRESS
        self.add_argument("--home", type=Path, default=unset, help="the state folder (default: $DOPPELD_HOME)")
        self.add_argument("--json", action="store_true", default=unset, help="print one JSON object a line")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._command:
            module = importlib.import_module(f"doppeld.cli.{self._command}")
            module.arguments(self)
            self.set_defaults(run=module.run)
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> NoReturn:
    for limit in THREAD_LIMITS:
        os.environ.setdefault(limit, "1")
    cast("io.TextIOWrapper", sys.stdout).reconfigure(errors="backslashreplace")  # a name may be beyond the locale
    # Pillow warns of photos somewhat under the size at which read_photo refuses them.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("doppeld").setLevel(logging.INFO)
    parser = Parser(prog="doppeld", description="Face verification for your own cameras.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, command=name)
    try:
        args = parser.parse_args(argv, argparse.Namespace(home=None, json=False))
        args.home = Home.locate(args.home)
        status = args.run(args)
        if args.command in ERASING_COMMANDS:  # a stopped matcher may have left events that it could not store
            from doppeld.store.spool import drop_erased_people

            drop_erased_people(args.home)
        sys.exit(status)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as under `| head`; without this, Python complains again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except DoppelError as error:
        sys.exit(f"doppeld: {error}")
    except OSError as error:
        sys.exit(f"doppeld: {error.filename}: {error.strerror}" if error.filename else f"doppeld: {error}")
    except StoreError as error:
        sys.exit(f"doppeld: the store in {args.home.path}: {error}")
