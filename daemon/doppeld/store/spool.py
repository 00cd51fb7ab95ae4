"""A file for the changes that the store could not take, so that they outlast the matcher."""

import contextlib
import logging
import os
from collections.abc import Iterable

import msgspec

from doppel.errors import DoppelError
from doppeld import codec
from doppeld.home import Home, remove_drafts, replace_file
from doppeld.store.changes import Amended, Change, NewEvent, event_id_of, naming_erased_people, new_events
from doppeld.store.database import Store
from doppeld.store.errors import StoreError

log = logging.getLogger(__name__)

FILE, RESERVE = ".spool", ".spool-reserve"
"""With a dot, so that a backup leaves them out."""
HEADER = b"doppeld spool 1\n"
RESERVE_BYTES = 2_000_000


def read(home: Home) -> list[Change]:
    """Call it with the "match" lock held."""
    path = home.path / FILE
    remove_drafts(path)  # no erasure would find the names in them
    if not path.exists():
        return []
    try:
        return codec.decode(path.read_bytes().removeprefix(HEADER), list[Change])
    except ValueError:
        log.error("%s is damaged or from another release, so the events in it are lost", path)
        return []


def write(home: Home, changes: Iterable[Change], *, pictures: bool = True) -> None:
    kept = [each if pictures and not isinstance(each, Amended) else _unpictured(each) for each in changes]
    if kept:
        replace_file(home.path / FILE, HEADER + codec.encode(kept))
    else:
        (home.path / FILE).unlink(missing_ok=True)


def _unpictured(change: Change) -> Change:
    """An amendment may picture a stranger, whom only the store knows whether to keep, so the event keeps its own."""
    if isinstance(change, Amended) and change.snapshots:
        return msgspec.structs.replace(change, snapshots=None)
    return msgspec.structs.replace(change, snapshots=()) if isinstance(change, NewEvent) else change


def write_finally(home: Home, changes: list[Change]) -> None:
    """Gives up the reserve, and then the pictures, to fit on a full disk."""
    (home.path / RESERVE).unlink(missing_ok=True)
    try:
        write(home, changes)
    except OSError:
        write(home, changes, pictures=False)


def reserve_room(home: Home) -> None:
    with contextlib.suppress(OSError), (home.path / RESERVE).open("ab") as reserve:
        os.fchmod(reserve.fileno(), 0o600)
        os.posix_fallocate(reserve.fileno(), 0, RESERVE_BYTES)


def drop_erased_people(home: Home) -> None:
    """For commands. A running matcher sees to its own spool."""
    with contextlib.suppress(DoppelError, StoreError):
        store = Store(home)
        with home.exclusive("match", "a matcher is running"):
            changes = read(home)
            if erased := naming_erased_people(store, new_events(changes)):
                write(home, [change for change in changes if event_id_of(change) not in erased])
