"""The watchlist as a matcher holds it, and keeping that up to date."""

import logging
import threading
import time
from dataclasses import dataclass

from doppel.errors import DoppelError
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import METHODS
from doppel.watchlist import Watchlist
from doppeld.events import NamedPerson
from doppeld.installation.models import check_models, choice, load_watchlist, open_library
from doppeld.store import people
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.transport import wire

log = logging.getLogger(__name__)

POLL_INTERVAL = 0.2


def read_adjustment(store: Store, method: str) -> float:
    return float(store.setting(_adjustment_name(choice(store)[0], method)) or 0)


def write_adjustment(store: Store, method: str, adjustment: float) -> None:
    store.set_setting(_adjustment_name(choice(store)[0], method), str(adjustment))


def reset_adjustments(store: Store, pack: str) -> None:
    for method in METHODS:
        store.set_setting(_adjustment_name(pack, method), "0")


def _adjustment_name(pack: str, method: str) -> str:
    """What suits one pack or method says nothing of another."""
    return f"adjustment:{pack}:{method}"


@dataclass(frozen=True, eq=False)
class EnrolledPeople:
    models: wire.Models
    fingerprint: str
    watchlist: Watchlist
    people: dict[str, NamedPerson]
    """Each person as events name them."""
    revision: str | None
    loaded_at: float
    next_expiry: float
    adjustment: float = 0.0
    """What ``calibrate`` adds to the threshold."""

    @classmethod
    def load(cls, store: Store, method: str, provider: str) -> "EnrolledPeople":
        revision, now = store.setting("watchlist_revision"), time.time()  # first, so that no later change is missed
        pack, library = choice(store)
        check_models(store.home, pack)  # one message here, rather than one from every stage
        recognizer = Recognizer(pack, open_library(store.home, library), store.home.models, method, provider)
        watchlist = load_watchlist(store, recognizer)
        named, next_expiry = people.as_in_events(store), people.next_expiry(store, now)
        models, adjustment = wire.Models(pack, library, method, provider), read_adjustment(store, method)
        return cls(models, recognizer.fingerprint, watchlist, named, revision, now, next_expiry, adjustment)


class WatchlistReloader(threading.Thread):
    """Reloads off the matcher's loop, since a large watchlist takes seconds."""

    def __init__(self, store: Store, method: str, provider: str) -> None:
        super().__init__(name="enrolled", daemon=True)
        self.method, self.provider = method, provider
        self.enrolled = EnrolledPeople.load(store, method, provider)
        self._store = store

    def run(self) -> None:
        while True:
            time.sleep(POLL_INTERVAL)
            try:
                if self._is_stale():
                    self.enrolled = EnrolledPeople.load(self._store, self.method, self.provider)
            except (DoppelError, StoreError, OSError) as error:
                log.error("Keeping the watchlist as it was, since it cannot be loaded: %s", error)
                time.sleep(5)

    def _is_stale(self) -> bool:
        return (
            self.enrolled.revision != self._store.setting("watchlist_revision")
            or self.enrolled.adjustment != read_adjustment(self._store, self.method)
            or self.enrolled.models != wire.Models(*choice(self._store), self.method, self.provider)
            or not self.enrolled.loaded_at <= time.time() < self.enrolled.next_expiry  # a clock may also go back
        )
