"""Writers that are suspended, and other programs that have the database open."""

import contextlib
import signal
import sqlite3
import time

import psutil
import pytest

from console.support import swept, traces
from doppeld.config.console import Retention
from doppeld.store import database, people
from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.store.retention import sweep
from doppeld.tools.scenes import HOPPER
from failures.support import query
from rig import wait_for


def suspended(installation, inject, *command):
    inject("suspend", command[0])
    running = installation.start(*command)
    installation.callback(running.process.send_signal, signal.SIGCONT)
    wait_for(lambda: psutil.Process(running.process.pid).status() == psutil.STATUS_STOPPED, lambda: running.log)
    return running


def test_a_write_gives_up_and_says_who_is_in_its_way(installation, inject):
    store = Store(installation.home)
    with contextlib.closing(sqlite3.connect(installation.home.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked by another program"), store.write(patience=0.1):
            pass

    forget = suspended(installation, inject, "forget", HOPPER.name, "--yes")
    with pytest.raises(StoreError) as refusal, store.write(patience=0.1):
        pass
    assert f"`doppeld forget` (process {forget.process.pid}), which is suspended" in str(refusal.value)
    assert HOPPER.name not in str(refusal.value)
    forget.process.send_signal(signal.SIGCONT)
    assert forget.process.wait() == 0
    store.set_setting("written", "again")


def test_a_reader_keeps_no_writer_waiting(installation):
    store = Store(installation.home)
    with contextlib.closing(sqlite3.connect(installation.home.database, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM people")
        forget = installation.start("forget", HOPPER.name, "--yes")
        while forget.process.poll() is None:
            sweep(store, Retention())
            with store.write(patience=5):
                time.sleep(0.01)
            time.sleep(0.05)
    assert forget.process.returncode == 0
    forget.wait_for_log("kept traces")


def test_a_regular_is_erased_in_turns_and_a_sweep_finishes_what_was_interrupted(installation):
    store = Store(installation.home)
    with store.write() as db:
        db.executemany(
            "INSERT INTO events SELECT NULL, ?, 'doppeld.match', ?, 'door', id, name FROM people",
            [(number, time.time()) for number in range(30_000)],
        )
    forget = installation.start("forget", HOPPER.name, "--yes")
    wait_for(lambda: query(installation, "SELECT count(*) < 30000 FROM events") == [(1,)])
    with store.write():
        forget.process.kill()
        assert query(installation, "SELECT count(*) > 0 FROM events") == [(1,)]
    assert installation.records("people") == []
    swept(store)
    assert traces(installation.home, [HOPPER.name]) == []
    assert query(installation, "SELECT count(*) FROM people") == [(0,)]


def test_a_sweep_piles_up_no_long_checkpoint_behind_a_reader(installation, monkeypatch):
    store = Store(installation.home)
    with store.write() as db:
        rows = [(number,) for number in range(2000)]
        db.executemany("INSERT INTO events VALUES (NULL, ?, 'doppeld.unknown', 0, 'door', NULL, '')", rows)
    store.checkpoint()
    monkeypatch.setattr(database, "LONG_LOG_BYTES", 1)
    monkeypatch.setattr(database, "TURN_SECONDS", 0)
    with contextlib.closing(sqlite3.connect(installation.home.database, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM people")
        sweep(store, Retention())
        size = installation.home.write_ahead_log.stat().st_size
        assert not sweep(store, Retention())
        assert installation.home.write_ahead_log.stat().st_size == size
    monkeypatch.undo()
    swept(store)
    assert query(installation, "SELECT count(*) FROM events") == [(0,)]


def test_no_change_during_a_restore_is_reported_as_made_and_then_lost(installation, inject, tmp_path):
    installation.command("backup", tmp_path / "backup.zip")
    store = Store(installation.home, patience=0.1)
    restore = suspended(installation, inject, "restore", tmp_path / "backup.zip", "--yes")
    with pytest.raises(StoreError, match="locked by `doppeld restore`"):
        people.ensure_person(store, "Newcomer")
    forget = installation.start("forget", HOPPER.name, "--yes")
    waiting = psutil.Process(forget.process.pid)
    wait_for(lambda: any(file.path.endswith("write.lock") for file in waiting.open_files()), lambda: forget.log)

    restore.process.send_signal(signal.SIGCONT)
    assert (restore.process.wait(), forget.process.wait()) == (0, 1)
    forget.wait_for_log("restore")
    with pytest.raises(StoreError, match="a restore has replaced it"):
        people.ensure_person(store, "Newcomer")
    store.close()
    assert [person["name"] for person in installation.records("people")] == [HOPPER.name]


def test_a_matcher_that_waited_for_a_restore_writes_to_the_restored_store(installation, inject, tmp_path):
    installation.command("backup", tmp_path / "backup.zip")
    restore = suspended(installation, inject, "restore", tmp_path / "backup.zip", "--yes")
    matcher = installation.start("match")
    waiting = psutil.Process(matcher.process.pid)
    wait_for(lambda: any(file.path.endswith("match.lock") for file in waiting.open_files()), lambda: matcher.log)
    waiting.suspend()  # so that its patience outlasts a slow restore
    installation.callback(matcher.process.send_signal, signal.SIGCONT)
    restore.process.send_signal(signal.SIGCONT)
    assert restore.process.wait() == 0
    waiting.resume()
    matcher.wait_for_log("^Metrics")
    assert matcher.stop() == 0
    assert query(installation, "SELECT 1 FROM settings WHERE name = 'watched_until'"), matcher.log
