"""What the console's requests share."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from doppel.recognizer import Recognizer
from doppeld.config import Config
from doppeld.installation.models import is_in_use, open_recognizer
from doppeld.status import Status
from doppeld.store import audit
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.web.attempts import Attempts

if TYPE_CHECKING:
    from doppeld.web.blind_test import BlindTest

_VIEW_SECONDS = 300


class Site:
    def __init__(self, store: Store, config: Config, status: Status) -> None:
        self.store, self.config, self.status = store, config, status
        self.console = config.console
        """As at the start: these settings take a restart."""
        self.setup_secret: str | None = None
        """It lets its holder make the first user."""
        self.attempts = Attempts()
        self.blind_tests: dict[str, BlindTest] = {}
        self.listeners: set[Callable[[], object]] = set()
        """Each is called when there are new events, and when the server is stopping."""
        self.stopping = False
        self._views: dict[tuple[str | None, ...], float] = {}
        self._viewing, self._opening, self._working = threading.Lock(), threading.Lock(), threading.Lock()
        self._recognizer: Recognizer | None = None

    def wake_listeners(self) -> None:
        for listener in list(self.listeners):
            listener()

    def recognizer(self) -> Recognizer:
        """For the pack and Library now in use. It loads networks only when it first needs them."""
        with self._opening:
            known = self._recognizer
            if known is None or not is_in_use(self.store, known):
                known = self._recognizer = open_recognizer(self.store)
            return known

    @contextlib.contextmanager
    def photo_work(self) -> Iterator[Recognizer]:
        """One job at a time, so that uploads cannot starve the cameras of memory or cores."""
        with self._working:
            yield self.recognizer()

    def note_view(self, actor: str, what: str, *, person: str | None = None, event: str | None = None) -> None:
        """Audit a look at something. The same look again within five minutes is not a new entry."""
        key, now = (actor, what, person, event), time.monotonic()
        with self._viewing:
            while self._views and next(iter(self._views.values())) < now - _VIEW_SECONDS:
                del self._views[next(iter(self._views))]
            if key in self._views:
                return
            self._views[key] = now
        try:
            audit.record(self.store, actor, "viewed", person=person, event=event, detail=what)
        except StoreError:
            with self._viewing:
                self._views.pop(key, None)  # or asking again would show it unaudited
            raise
