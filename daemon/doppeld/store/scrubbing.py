"""Clear what erasures leave in the home's files."""

import shutil
import time
import uuid

from doppel.errors import DoppelError
from doppeld.store.database import PATIENCE, Store
from doppeld.store.errors import StoreBusyError
from doppeld.store.wiping import wipe_unused_space

WORKSPACE = ".workspace"
"""Where a backup or a restore keeps its copy of the database."""
_UNSCRUBBED = "unscrubbed"


def ask_for_scrub(store: Store) -> None:
    """Call it inside the transaction that erases something."""
    store.set_setting(_UNSCRUBBED, uuid.uuid4().hex)


def scrub(store: Store, patience: float = PATIENCE) -> bool:
    """False if a reader, a backup or another scrub is in the way, so that traces may be left for a later sweep."""
    home, deadline = store.home, time.monotonic() + patience
    try:
        with home.exclusive("scrub", "a scrub is under way", lambda: time.monotonic() < deadline):
            if erasure := store.setting(_UNSCRUBBED):
                wipe_unused_space(store)
                for copy in home.path.glob("before-upgrade-*.db"):
                    copy.unlink()
                with store.write() as db:  # unless another erasure has come since
                    db.execute("DELETE FROM settings WHERE name = ? AND value = ?", (_UNSCRUBBED, erasure))
            else:
                store.checkpoint()
        if (home.path / WORKSPACE).exists():
            with home.exclusive("change", "a backup is under way"):  # else one was killed, and left its copy
                shutil.rmtree(home.path / WORKSPACE, ignore_errors=True)
    except (DoppelError, StoreBusyError):
        return False
    return True
