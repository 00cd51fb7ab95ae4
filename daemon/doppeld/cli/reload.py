"""doppeld reload"""

import argparse

from doppel.errors import DoppelError
from doppeld.terminal import emit


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    from doppeld.config.reading import read_config
    from doppeld.config.running import forget_running_settings
    from doppeld.transport.control import ask_about_settings

    state = ask_about_settings(args.home, reload=True)
    if state is None:
        read_config(args.home.config)
        forget_running_settings(args.home)
        raise DoppelError(f"no daemon is running in {args.home.path}; its next start will read doppeld.toml")
    if state.refusal:
        raise DoppelError(f"the old settings are still running: {state.refusal}")
    rest = f" A change to {' and '.join(state.differences)} takes a restart." if state.differences else ""
    emit(args, {"reloaded": True, "needs_restart": state.differences}, f"Settings reloaded.{rest}")
