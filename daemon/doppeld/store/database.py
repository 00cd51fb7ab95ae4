"""Connections, transactions and the schema's version."""

import contextlib
import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from importlib.resources import files

from doppel.errors import DoppelError
from doppeld.home import Home
from doppeld.store.errors import StoreBusyError, StoreUnavailableError
from doppeld.store.locking import POLL_SECONDS, write_lock

VERSION = 2
"""Version N is reached by running the files ``schema/N-*.sql`` in order."""
SCHEMA = files(__package__).joinpath("schema")
PATIENCE = 10.0
"""Seconds for which a write waits for another, unless its caller says otherwise."""
TURN_SECONDS = 0.05
LONG_LOG_BYTES = 64_000_000
"""A reader keeps the write-ahead log from being emptied. Emptying much more than this would hold up writers."""


def connect(home: Home) -> sqlite3.Connection:
    db = sqlite3.connect(home.database, timeout=PATIENCE, isolation_level=None)
    db.row_factory = sqlite3.Row
    try:
        db.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA synchronous=FULL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_IOERR_SHMSIZE:  # which SQLite words as "disk I/O error"
            raise StoreUnavailableError("its disk is full") from None
        raise
    db.execute("PRAGMA temp_store=MEMORY")  # or sorts and statement journals put rows in the system's temporary folder
    return db


def read_version(db: sqlite3.Connection, home: Home) -> int:
    """Raises if it is newer than this release."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise DoppelError(f"{home.path} was written by a newer doppeld (format {version}): upgrade to open it")
    return version


class Store:
    """One home's database. Safe to share between threads: each gets a connection of its own."""

    def __init__(self, home: Home, *, create: bool = False, patience: float = PATIENCE) -> None:
        self.home, self.patience = home, patience
        self._local = threading.local()
        if not home.database.exists():
            if not create:
                raise DoppelError(f"{home.path} is not set up yet: run `doppeld init`")
            home.database.touch(mode=0o600)
        self._inode = home.database.stat().st_ino
        version = read_version(self.db, home)
        if version == 0 and not create:
            raise DoppelError(f"{home.database} is empty: restore a backup, or start afresh with `doppeld init`")
        if version < VERSION:
            self._migrate()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection. Outside ``write`` it is for reading."""
        if not hasattr(self._local, "db"):
            self._local.db = connect(self.home)
        db: sqlite3.Connection = self._local.db
        return db

    @contextlib.contextmanager
    def write(self, patience: float | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction. Inside another one on the same thread, it is part of that.

        Raises ``StoreBusyError``, which says who is in the way, if it cannot begin within ``patience`` seconds.
        """
        if self.db.in_transaction:
            yield self.db
            return
        patience = self.patience if patience is None else patience
        deadline = time.monotonic() + patience
        with self.sole_writer(patience), self.db:
            self._begin(deadline - time.monotonic())
            yield self.db

    def write_in_turns(self, steps: Iterator[None], seconds: float = math.inf) -> bool:
        """Take the steps in short transactions, and let other writers in between.

        False if some may be left, because ``seconds`` ran out or a reader has let the write-ahead log grow long.
        """
        deadline = time.monotonic() + seconds
        while not self._is_log_long() or self.checkpoint():
            with self.write():
                turn_ends = time.monotonic() + TURN_SECONDS
                for _ in steps:
                    if time.monotonic() > turn_ends:
                        break
                else:
                    return True
            if time.monotonic() > deadline:
                break
            time.sleep(5 * POLL_SECONDS)
        return False

    @contextlib.contextmanager
    def sole_writer(self, patience: float | None = None) -> Iterator[None]:
        with write_lock(self.home, self.patience if patience is None else patience):
            if self.home.database.stat().st_ino != self._inode:  # what it wrote would go with the old file
                raise StoreUnavailableError("a restore has replaced it meanwhile, so this was not done: try again")
            yield

    def checkpoint(self) -> bool:
        """Empty the write-ahead log, where deleted rows linger. False, at once, if a reader prevents it."""
        with self.sole_writer(), self._waiting(0):
            return not self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def damage(self, *, thorough: bool = False) -> str | None:
        """What SQLite finds wrong with the file, if anything. Only a thorough check compares indexes with tables."""
        verdict: str = self.db.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()[0]
        return None if verdict == "ok" else " ".join(verdict.split())

    def close(self) -> None:
        """This thread's connection."""
        if db := vars(self._local).pop("db", None):
            db.close()

    def setting(self, name: str) -> str | None:
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return str(row["value"]) if row else None

    def settings(self, *names: str) -> dict[str, str]:
        """Those that are set, read at one moment."""
        rows = self.db.execute(f"SELECT name, value FROM settings WHERE name IN ({', '.join('?' * len(names))})", names)
        return dict(rows.fetchall())

    def set_setting(self, name: str, value: str) -> None:
        with self.write() as db:
            db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def _is_log_long(self) -> bool:
        return self.home.write_ahead_log.exists() and self.home.write_ahead_log.stat().st_size > LONG_LOG_BYTES

    def _begin(self, patience: float) -> None:
        try:
            with self._waiting(patience):
                self.db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise StoreBusyError(f"it is locked by another program that has {self.home.database} open") from None
            raise

    @contextlib.contextmanager
    def _waiting(self, seconds: float) -> Iterator[None]:
        """Sets how long SQLite waits for its own locks, which other programs may hold."""
        self.db.execute(f"PRAGMA busy_timeout={max(0, seconds) * 1000:.0f}")
        try:
            yield
        finally:
            self.db.execute(f"PRAGMA busy_timeout={PATIENCE * 1000:.0f}")

    def _migrate(self) -> None:
        with self.sole_writer():
            version = read_version(self.db, self.home)  # another process may have got here first
            if version == 0:
                self.db.execute("PRAGMA journal_mode=WAL")
                self._run_steps(version)
            elif version < VERSION:
                with self.home.exclusive("match", "before upgrading, stop the older doppeld that is running"):
                    self._upgrade(version)

    def _upgrade(self, version: int) -> None:
        saved = self.home.path / f"before-upgrade-{version}.db"
        try:
            saved.touch(mode=0o600)
            with contextlib.closing(sqlite3.connect(saved)) as copy:
                self.db.backup(copy)
            self._run_steps(version)
        except sqlite3.Error as error:
            raise DoppelError(f"cannot upgrade {self.home.database}, which is unchanged: {error}") from None
        finally:
            # Only a crash leaves the copy. Kept, it would outlive the erasure of the people in it.
            saved.unlink(missing_ok=True)

    def _run_steps(self, version: int) -> None:
        scripts = sorted(SCHEMA.iterdir(), key=lambda script: script.name)
        steps = [
            script.read_text("utf-8")
            for step in range(version + 1, VERSION + 1)
            for script in scripts
            if script.name.startswith(f"{step}-")
        ]
        with self.db:
            self.db.executescript("\n".join(["BEGIN IMMEDIATE;", *steps, f"PRAGMA user_version={VERSION};"]))
