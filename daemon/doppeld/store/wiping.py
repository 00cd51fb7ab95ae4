"""Zero the unused space in the database's pages, where SQLite leaves copies of the rows that it moves.

secure_delete misses those copies, and VACUUM would keep writers out while it rewrote everything. The layouts are
those of https://sqlite.org/fileformat2.html. Only bytes that SQLite never reads are written, so a crash harms nothing.
"""

import contextlib
import functools
import itertools
import os
import sqlite3
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from doppeld.store.database import Store, connect
from doppeld.store.errors import StoreBusyError, StoreUnavailableError

READER_PATIENCE = 2.0
_HEADER_BYTES = {0x02: 12, 0x05: 12, 0x0A: 8, 0x0D: 8}
"""By a B-tree page's first byte. Other pages begin with a page number, whose first byte is 0 or 1 below this limit:"""
_MOST_PAGES = 2**25
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_PAGES_PER_SYNC = 2048
"""One large flush would hold up the writers' small ones."""


def wipe_unused_space(store: Store) -> None:
    """Afterwards no file holds a row that was deleted before. Raises ``StoreBusyError`` if a reader prevents that."""
    home, changed = store.home, set[int]()
    with contextlib.closing(connect(home)) as pin:
        size, count, auto_vacuum = pin.execute(
            "SELECT * FROM pragma_page_size, pragma_page_count, pragma_auto_vacuum"
        ).fetchone()
        if auto_vacuum or count >= _MOST_PAGES:
            raise StoreUnavailableError(f"it cannot be wiped with auto_vacuum on, or past {_MOST_PAGES:,} pages")
        pin.executescript("PRAGMA journal_mode=WAL; PRAGMA busy_timeout=0")  # a copy made by sqlite3 has no log
        with _frozen(store, pin):
            file = _descriptor(home.database, home.database.stat().st_ino)
        _wipe(file, size, range(1, os.fstat(file).st_size // size + 1))  # meanwhile, writers add to the log
        with _frozen(store, pin, lambda: changed.update(_logged_pages(home.write_ahead_log, size))):
            _wipe(file, size, sorted(changed))
            # A commit makes every other connection drop its cached pages, which it might else write back unwiped.
            pin.execute("INSERT OR REPLACE INTO settings VALUES ('wiped_at', ?)", (repr(time.time()),))
            pin.commit()


@contextlib.contextmanager
def _frozen(store: Store, pin: sqlite3.Connection, before: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Holds the write lock, with the log emptied into the main file and a read transaction begun on ``pin``.

    No checkpoint may pass a reader, so until that transaction ends, no program's SQLite writes to the main file.
    """
    deadline = time.monotonic() + READER_PATIENCE
    while time.monotonic() < deadline:
        with store.sole_writer():
            before()
            pin.executescript("PRAGMA wal_checkpoint(TRUNCATE); BEGIN; SELECT count(*) FROM settings")
            if store.home.write_ahead_log.stat().st_size == 0:
                yield
                return
        time.sleep(0.05)
    raise StoreBusyError("another program is reading it")


@functools.cache
def _descriptor(database: Path, _inode: int) -> int:
    """Never closed: closing any descriptor of a file drops all the locks that SQLite holds on it in this process."""
    return os.open(database, os.O_RDWR)


def _logged_pages(log: Path, page_size: int) -> list[int]:
    with log.open("rb", buffering=0) as file:
        frames = range(_LOG_HEADER_BYTES, log.stat().st_size, _FRAME_HEADER_BYTES + page_size)
        return [int.from_bytes(os.pread(file.fileno(), 4, frame), "big") for frame in frames]


def _wipe(file: int, page_size: int, numbers: Iterable[int]) -> None:
    offsets = ((number - 1) * page_size for number in numbers if number > 1)  # the first holds only the schema
    while batch := list(itertools.islice(offsets, _PAGES_PER_SYNC)):
        for offset in batch:
            if stray := _stray_bytes(os.pread(file, page_size, offset)):
                os.pwrite(file, bytes(len(stray)), offset + stray.start)
        os.fsync(file)


def _stray_bytes(page: bytes) -> range | None:
    """The gap between a B-tree page's cell pointers and its cells, if it is not blank and the page is sound."""
    if not page or page[0] not in _HEADER_BYTES:
        return None
    header = _HEADER_BYTES[page[0]]
    cells, content = struct.unpack_from(">HH", page, 3)
    start, end = header + 2 * cells, content or 65536
    if not start < end <= len(page) or page[start:end] == bytes(end - start):
        return None
    return range(start, end) if min(struct.unpack_from(f">{cells}H", page, header), default=end) >= end else None
