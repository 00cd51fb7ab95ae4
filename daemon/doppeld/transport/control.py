"""A command's questions to the matcher that runs in its home."""

import contextlib
import time

from doppel.errors import DoppelError
from doppeld.config.running import RESTART_ONLY
from doppeld.home import Home
from doppeld.transport import wire
from doppeld.transport.link import Endpoint, Link

PATIENCE = 30.0
"""A matcher that is starting answers once it has loaded the watchlist."""


def ask_about_settings(home: Home, *, reload: bool = False) -> wire.SettingsState | None:
    """None if no matcher is running."""
    if not _is_running(home):
        return None
    deadline = time.monotonic() + PATIENCE
    with contextlib.chdir(home.path), contextlib.closing(Link(Endpoint())) as link:
        link.send(wire.SettingsRequest(reload))
        while time.monotonic() < deadline:
            for answer in link.receive(0.5):
                if isinstance(answer, wire.SettingsState):
                    return answer
            if not _is_running(home):
                return None
    raise DoppelError(f"the daemon in {home.path} does not answer; see its log, or restart it")


def unapplied_settings(home: Home) -> tuple[list[str], str]:
    """The keys and tables in which a running daemon differs from doppeld.toml, and what to tell the operator."""
    state = ask_about_settings(home)
    if state and state.refusal:
        return ["alerts"], f"the running daemon cannot use doppeld.toml: {state.refusal}"
    if not state or not state.differences:
        return [], ""
    needs_restart = set(state.differences).intersection(RESTART_ONLY)
    cure = "restart it" if needs_restart else "run `doppeld reload`"
    return state.differences, f"the running daemon differs from doppeld.toml in {', '.join(state.differences)}: {cure}"


def _is_running(home: Home) -> bool:
    """Under `doppeld run`, the matcher may be just about to restart."""
    try:
        for job in ("match", "run"):
            if (home.path / f"{job}.lock").exists():
                with home.exclusive(job, "it is running"):
                    pass
    except DoppelError:
        return True
    return False
