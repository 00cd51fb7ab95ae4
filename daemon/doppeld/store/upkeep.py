"""The part of a sweep that takes long in a large store, and so has a thread of its own."""

import contextlib
import logging
import threading

from doppel.errors import DoppelError
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.store.screening import screen_old_photos
from doppeld.store.scrubbing import scrub

log = logging.getLogger(__name__)

_ONE_SCREENING = threading.Lock()


def start_upkeep(store: Store) -> threading.Thread:
    thread = threading.Thread(target=_keep_up, args=(store,), name="upkeep", daemon=True)
    thread.start()
    return thread


def _keep_up(store: Store) -> None:
    try:
        with contextlib.closing(store):
            scrub(store, patience=0)
            _screen(store)
    except (DoppelError, StoreError, OSError) as error:
        log.warning("The store's upkeep is put off: %s", error)


def _screen(store: Store) -> None:
    """It may take many minutes, during which later sweeps must still scrub."""
    if _ONE_SCREENING.acquire(blocking=False):
        try:
            screen_old_photos(store)
        finally:
            _ONE_SCREENING.release()
