"""Connections, transactions and the schema's version."""

import contextlib
import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from importlib.resources import files

from doppel.errors import DoppelError
from doppeld.home import Home

VERSION = 1
"""Version N is reached by running the files ``schema/N-*.sql`` in order."""
SCHEMA = files(__package__).joinpath("schema")


class Store:
    """One home's database. Safe to share between threads: each gets a connection of its own."""

    def __init__(self, home: Home, *, create: bool = False) -> None:
        self.home = home
        self._local = threading.local()
        if create:
            home.database.touch(mode=0o600)
        elif not home.database.exists():
            raise DoppelError(f"{home.path} is not set up yet: run `doppeld init`")
        if self._version() < VERSION:
            self._migrate()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection. Outside ``write`` it is for reading."""
        if not hasattr(self._local, "db"):
            self._local.db = sqlite3.connect(self.home.database, timeout=30, isolation_level=None)
            self._local.db.row_factory = sqlite3.Row
            self._local.db.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA synchronous=FULL")
        db: sqlite3.Connection = self._local.db
        return db

    @contextlib.contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction. Inside another one on the same thread, it is part of that."""
        if self.db.in_transaction:
            yield self.db
            return
        with self._sole_writer(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield self.db

    def scrub(self) -> bool:
        """Empty the write-ahead log, where erased rows linger. False if a reader prevented it."""
        with self._sole_writer():
            return not self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def rebuild(self) -> None:
        """Write the database afresh: secure_delete misses the copies of rows that rebalancing leaves in pages."""
        with self._sole_writer():
            self.db.execute("VACUUM")
            for copy in self.home.path.glob("before-upgrade-*.db"):
                copy.unlink()

    def damage(self) -> str | None:
        """What SQLite finds wrong with the file, if anything."""
        verdict: str = self.db.execute("PRAGMA quick_check(1)").fetchone()[0]
        return None if verdict == "ok" else " ".join(verdict.split())

    def close(self) -> None:
        """This thread's connection."""
        self.db.close()
        del self._local.db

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

    @contextlib.contextmanager
    def _sole_writer(self) -> Iterator[None]:
        # SQLite before 3.51.3 can corrupt a database when one connection writes while another checkpoints.
        with (self.home.path / "write.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _version(self) -> int:
        try:
            version: int = self.db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_IOERR_SHMSIZE:  # which SQLite words as "disk I/O error"
                raise DoppelError(f"cannot open the store in {self.home.path}: its disk is full") from None
            raise
        if version > VERSION:
            raise DoppelError(f"{self.home.path} was written by a newer doppeld (format {version}): upgrade to open it")
        return version

    def _migrate(self) -> None:
        with self._sole_writer():
            version = self._version()  # another process may have got here first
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
