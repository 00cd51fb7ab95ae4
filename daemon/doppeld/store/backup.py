"""Save a home to one ZIP file, even while it runs, and bring it back."""

import contextlib
import math
import shutil
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from doppel.errors import DoppelError
from doppeld.home import Home, publish
from doppeld.store import audit, ledger
from doppeld.store.database import PATIENCE, Store, connect, read_version
from doppeld.store.errors import StoreError
from doppeld.store.locking import write_lock
from doppeld.store.retention import drop_strangers
from doppeld.store.screening import screen_old_photos
from doppeld.store.scrubbing import WORKSPACE
from doppeld.store.soundness import check_soundness
from doppeld.store.wiping import wipe_unused_space

_MARK = "doppeld-backup"
_VERSION = b"1"


def back_up(store: Store, destination: IO[bytes]) -> None:
    """Logins and the crops of people who are not enrolled are left out: both are meant to last hours."""
    home = store.home
    screen_old_photos(store)
    with _workspace(home) as scratch, zipfile.ZipFile(destination, "w", strict_timestamps=False) as archive:
        audit.record(store, audit.COMMAND_LINE, "backed up")
        ledger.write_out(store)
        with _refusing(f"{home.path} cannot be backed up", scratch):
            store.db.execute("VACUUM INTO ?", (str(scratch.database),))
            copy = Store(scratch)
            check_soundness(copy, home)
        with copy.write() as db:
            db.execute("DELETE FROM credentials WHERE label IS NULL")
            drop_strangers(db, math.inf, -1, even_held=True)
        _finish(copy)
        archive.writestr(_MARK, _VERSION)
        archive.write(scratch.database, scratch.database.name)
        for path in sorted(home.path.rglob("*")):
            name = path.relative_to(home.path)
            if path.is_file() and _is_carried(home, name):
                archive.write(path, name)


def restore(home: Home, backup: Path) -> None:
    """Nothing in the home changes until the backup has proved sound. Erasures made since it stand."""
    with _open(backup) as archive:
        home.create()
        with (
            home.exclusive("match", "stop the daemon first: it is running"),
            _workspace(home) as staged,
            write_lock(home, PATIENCE),  # whatever was written from now on would be lost with the old database
        ):
            _unpack(archive, backup, staged)
            with _refusing(f"{backup} cannot be restored", staged):
                store = Store(staged)
                check_soundness(store, staged)
            unwritten = _keep_what_must_not_roll_back(home, store)
            erased = dict.fromkeys([*ledger.read(staged), *ledger.read(home), *unwritten])
            ledger.replace(staged, erased)
            ledger.apply(store, erased)
            audit.record(store, audit.COMMAND_LINE, "restored a backup")
            _finish(store)
            _move_in(staged, home)


@contextlib.contextmanager
def _refusing(complaint: str, workspace: Home) -> Iterator[None]:
    try:
        yield
    except (DoppelError, StoreError) as error:
        raise DoppelError(f"{complaint}: {str(error).replace(f'{workspace.path}/', '')}") from None


@contextlib.contextmanager
def _workspace(home: Home) -> Iterator[Home]:
    with home.exclusive("change", "a backup, a restore or a change of models is under way"):
        scratch = Home(home.path / WORKSPACE)
        shutil.rmtree(scratch.path, ignore_errors=True)
        scratch.create()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch.path)


def _is_carried(home: Home, name: Path) -> bool:
    """Whether a file is copied as it is, unlike databases, locks, drafts and earlier backups."""
    return not (
        name.is_absolute()
        or any(part.startswith(".") for part in name.parts)
        or name.name.startswith(home.database.name)
        or name.suffix in (".db", ".lock", ".zip")
    )


def _open(backup: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(backup)
        version = archive.read(_MARK)
    except (zipfile.BadZipFile, KeyError):
        raise DoppelError(f"{backup} is not a doppeld backup, or is cut short") from None
    if version != _VERSION:
        raise DoppelError(f"{backup} was made by a newer doppeld: upgrade to restore it")
    return archive


def _unpack(archive: zipfile.ZipFile, backup: Path, staged: Home) -> None:
    members = [member for member in archive.infolist() if _is_carried(staged, Path(member.filename))]
    needed = sum(member.file_size for member in archive.infolist())
    if needed > shutil.disk_usage(staged.path).free:
        raise DoppelError(f"{backup} needs {needed / 1e6:.0f} MB, which is more than is free")
    try:
        archive.extractall(staged.path, [staged.database.name, *(m for m in members if m.filename != _MARK)])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise DoppelError(f"{backup} is damaged: {error}") from None


def _keep_what_must_not_roll_back(home: Home, restored: Store) -> list[str]:
    """Takes over what it can from the database that is being replaced. Returns the erasures not yet in its ledger."""
    unwritten: list[str] = []
    if not home.database.exists():
        return unwritten
    # A damaged database is the usual reason for restoring, so each part is tried alone.
    with contextlib.suppress(StoreError), contextlib.closing(connect(home)) as current:
        read_version(current, home)
        with contextlib.suppress(StoreError):
            unwritten = ledger.unwritten(current)
        for keep in (_keep_accounts, _keep_audit, _keep_retained_topics, _keep_frigate_labels, _keep_reprieves):
            with contextlib.suppress(StoreError), restored.write() as db:
                keep(current, db)
    return unwritten


def _keep_accounts(current: sqlite3.Connection, restored: sqlite3.Connection) -> None:
    restored.executemany(
        "INSERT INTO users VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT DO UPDATE SET role = ?2, password_hash = ?3, disabled = ?4",
        current.execute("SELECT * FROM users"),
    )
    tokens = current.execute("SELECT * FROM credentials WHERE label IS NOT NULL")
    restored.executemany("INSERT OR IGNORE INTO credentials VALUES (?, ?, ?, ?, ?, ?, ?)", tokens)


def _keep_audit(current: sqlite3.Connection, restored: sqlite3.Connection) -> None:
    last = restored.execute("SELECT ifnull(max(happened_at), 0) FROM audit").fetchone()[0]
    later = current.execute("SELECT * FROM audit WHERE happened_at > ? ORDER BY sequence", (last,))
    restored.executemany("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?)", (entry[1:] for entry in later))


def _keep_retained_topics(current: sqlite3.Connection, restored: sqlite3.Connection) -> None:
    """Without the list of what a broker retains, that would never be cleared."""
    retained = current.execute("SELECT * FROM mqtt_retained")
    restored.executemany("INSERT OR IGNORE INTO mqtt_retained VALUES (?, ?)", retained)
    restored.executemany("REPLACE INTO mqtt_brokers VALUES (?, ?, ?)", current.execute("SELECT * FROM mqtt_brokers"))


def _keep_frigate_labels(current: sqlite3.Connection, restored: sqlite3.Connection) -> None:
    """A name whose match is not in the backup is due to be cleared, since no erasure could find it later."""
    restored.executemany(
        "REPLACE INTO frigate_labels SELECT ?1, id, ?3 OR id IS NULL FROM (SELECT 1) LEFT JOIN events ON id = ?2",
        current.execute("SELECT frigate_id, event_id, is_due FROM frigate_labels"),
    )


def _keep_reprieves(current: sqlite3.Connection, restored: sqlite3.Connection) -> None:
    """Holds placed and listings renewed since the backup, without which the next sweep would erase for good."""
    holds = current.execute("SELECT event_id, reason, held_by FROM holds")
    restored.executemany("INSERT OR IGNORE INTO holds SELECT id, ?2, ?3 FROM events WHERE id = ?1", holds)
    listed = current.execute("SELECT id, expires_at, ?1 FROM people WHERE ifnull(expires_at > ?1, 1)", (time.time(),))
    restored.executemany("UPDATE people SET expires_at = ?2 WHERE id = ?1 AND expires_at <= ?3", listed)


def _finish(store: Store) -> None:
    wipe_unused_space(store)
    store.close()


def _move_in(staged: Home, home: Home) -> None:
    """The database goes last, so that a crash leaves the old one with its Library, or the new one with its own."""
    files = [path.relative_to(staged.path) for path in staged.path.rglob("*") if path.is_file()]
    for name in [*(name for name in files if _is_carried(home, name)), Path(home.database.name)]:
        if name.name == home.database.name:
            for suffix in ("-wal", "-shm"):
                Path(f"{home.database}{suffix}").unlink(missing_ok=True)
        (home.path / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (staged.path / name).chmod(0o600)
        publish(staged.path / name, home.path / name)
