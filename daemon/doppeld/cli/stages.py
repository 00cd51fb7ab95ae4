"""What the commands that run one stage share."""

import argparse
import os

from doppel.errors import DoppelError
from doppeld.processes.lifecycle import Lifecycle
from doppeld.processes.supervisor import die_with_supervisor
from doppeld.store.database import Store
from doppeld.transport.keys import NodeKey
from doppeld.transport.link import LOCAL_ADDRESS, Endpoint


def endpoint_for(args: argparse.Namespace) -> Endpoint:
    """A node on another host needs no `init`: its home is only a cache of what the matcher sends."""
    if not args.key and (not args.matcher or args.matcher.startswith("ipc://")):
        return Endpoint(args.matcher or LOCAL_ADDRESS)
    if not args.key or not args.matcher:
        raise DoppelError("a matcher on another host needs both --matcher and --key; see `doppeld keys add`")
    key = NodeKey.read(args.key)
    args.home.create()
    return Endpoint(f"tcp://{args.matcher.removeprefix('tcp://')}", key)


def begin(args: argparse.Namespace) -> Lifecycle:
    """Stages run inside the home, so that relative paths in the config, and the matcher's socket, are found."""
    die_with_supervisor()
    if not args.home.path.is_dir():
        Store(args.home)  # says how to make one
    os.chdir(args.home.path)
    return Lifecycle()
