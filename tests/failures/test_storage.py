"""A full disk, a wrong clock, damaged files, interrupted changes and upgrades."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest

from console.support import hopper, visit
from doppel.errors import DoppelError
from doppeld import clock
from doppeld.config.console import Retention
from doppeld.home import Home
from doppeld.store import database, erasure, people
from doppeld.store.database import Store
from doppeld.store.events import add_event, hold_event
from doppeld.tools import scenes
from failures.support import next_match, query, restarts
from rig import Installation, free_port, new_event, wait_for

DAY = 86400
STATE = "SELECT value FROM settings WHERE name IN ('pack', 'library') ORDER BY name"


@pytest.fixture
def small_disk(tmp_path, template):
    disk = tmp_path / "disk"
    disk.mkdir()
    size = sum(file.stat().st_size for file in template.home.path.rglob("*")) + 2**23
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", disk], capture_output=True)
    if mounting.returncode:
        pytest.skip("mounting a small file system is not permitted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def move_to(disk, installation):
    subprocess.run(["cp", "-a", installation.home.path, disk], check=True)
    installation.home = Home(disk / "home")
    installation.environment["DOPPELD_HOME"] = str(installation.home.path)


def fill(disk):
    with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(2**16))


def test_on_a_full_disk_events_wait_and_commands_fail_in_one_line(installation, small_disk, hall):
    move_to(small_disk, installation)
    installation.configure(cameras={"hall": hall})
    daemon = installation.run()
    next_match(daemon, scenes.HOPPER.name)

    fill(small_disk)
    daemon.wait_for_log("Cannot write to the store .*full")
    assert "events cannot be stored" in daemon.get("/readyz").text
    assert "full" in installation.refusal("enroll", scenes.COLLINS.name, scenes.COLLINS.path)
    wait_for(lambda: daemon.metric("doppeld_queue_depth", stage="store") >= 2)
    decided = daemon.metric("doppeld_tracks_total")

    (small_disk / "filler").unlink()
    wait_for(lambda: len(daemon.events) >= decided and daemon.get("/readyz").is_success)
    assert (daemon.stop(), restarts(daemon)) == (0, [])
    query(installation, "PRAGMA user_version")  # the last connection to close takes the write-ahead log with it
    fill(small_disk)
    assert "full" in installation.refusal("run")
    (small_disk / "filler").unlink()
    assert query(installation, "SELECT id FROM events ORDER BY sequence") == [(e["id"],) for e in daemon.events]
    assert query(installation, "SELECT name FROM people") == [(scenes.HOPPER.name,)]
    assert query(installation, "PRAGMA integrity_check") == [("ok",)]


def test_a_forget_that_fails_on_a_full_disk_is_not_carried_out_by_a_restore(installation, small_disk, tmp_path):
    installation.command("backup", tmp_path / "backup.zip")
    move_to(small_disk, installation)
    store = Store(installation.home)  # kept open, as by a daemon
    erasure.erase_people(store, "test", [people.ensure_person(store, "Erased Earlier")])  # erased.txt now has room
    store.checkpoint()
    fill(small_disk)
    assert "full" in installation.refusal("forget", scenes.HOPPER.name, "--yes")

    elsewhere = Installation(tmp_path / "elsewhere")
    elsewhere.home.create()
    shutil.copy(installation.home.path / "erased.txt", elsewhere.home.path)
    assert elsewhere.records("restore", tmp_path / "backup.zip")[0]["people"] == 1


def test_an_erasure_that_missed_the_ledger_still_stands_after_a_restore(installation, tmp_path):
    installation.command("backup", tmp_path / "backup.zip")
    ledger = installation.home.path / "erased.txt"
    ledger.mkdir()
    assert "Erased" in installation.command("forget", scenes.HOPPER.name, "--yes").stdout
    ledger.rmdir()
    assert installation.records("restore", tmp_path / "backup.zip", "--yes")[0]["people"] == 0


def test_erasing_and_backing_up_use_no_temporary_folder(installation, tmp_path):
    store, temporary = Store(installation.home), tmp_path / "temporary"
    with store.write() as db:  # more than SQLite's cache holds
        db.executemany(
            "INSERT INTO events SELECT NULL, ?, 'doppeld.match', 0, 'door', id, hex(randomblob(2000)) FROM people",
            [(number,) for number in range(1500)],
        )
        db.execute("UPDATE events SET person_id = NULL WHERE sequence > 500")
    temporary.mkdir()
    os.utime(temporary, (0, 0))  # a file that is unlinked at once still changes this
    installation.environment |= dict.fromkeys(("TMPDIR", "SQLITE_TMPDIR"), str(temporary))
    installation.command("backup", tmp_path / "backup.zip")
    installation.command("forget", scenes.HOPPER.name, "--yes")
    installation.command("restore", tmp_path / "backup.zip", "--yes")
    assert temporary.stat().st_mtime == 0


def test_an_expiry_spares_what_is_on_hold_and_a_wrong_clock_brings_none_forward(installation, inject):
    store = Store(installation.home)
    grace = people.update_person(store, "test", hopper(store).id, {"expires": "1h"})
    held, other = visit("doppeld.match", grace), visit("doppeld.match", grace)
    for event in (held, other):
        add_event(store, event, [], Retention())
    hold_event(store, "test", held["id"], "evidence")

    def state():
        return [(one.id, one.photos) for one in people.list_people(store)], len(
            query(installation, "SELECT * FROM events WHERE person_id NOTNULL")
        )

    inject("clock", 400 * DAY)
    assert "check this machine's clock" in installation.command("enroll", grace.name, scenes.COLLINS.path).stdout
    with installation.start("match") as first_run:
        first_run.wait_for_log("The clock has leapt ahead by 400 days")
        wait_for(lambda: (installation.home.path / "scrub.lock").exists(), "a sweep")
    assert state() == ([(grace.id, 2)], 2)

    inject("clock", 0)
    store.db.execute("UPDATE people SET expires_at = ?", (time.time() - 1,))
    with installation.start("match") as matcher:
        matcher.wait_for_log(f"The listing of person {grace.id} has expired")
    assert state() == ([(grace.id, 0)], 1)
    assert "kept only for events on hold" in installation.command("people").stdout
    installation.command("enroll", grace.name, scenes.HOPPER.path)
    assert (state(), hopper(store).expires) == (([(grace.id, 1)], 1), None)


def test_a_wrong_clock_is_reported_and_erases_nothing(installation, hall, inject):
    inject("clock", 0)
    hook = {"type": "webhook", "url": f"http://127.0.0.1:{free_port()}/"}
    installation.configure(cameras={"hall": hall}, alerts={"destinations": {"unreachable": hook}})
    store = Store(installation.home)
    add_event(store, new_event("doppeld.camera.up", time.time() - 20 * DAY, {"camera": "hall"}), [], Retention())
    with store.write() as db:
        db.execute("UPDATE people SET expires_at = ?", (time.time() + 7 * DAY,))
    daemon = installation.run()
    next_match(daemon, scenes.HOPPER.name)
    tables = [f"SELECT id FROM {table}" for table in ("events", "people", "deliveries")]
    before = [set(query(installation, table)) for table in tables]

    inject("clock", 3650 * DAY)
    daemon.wait_for_log("The clock has leapt ahead by 3650 days")
    daemon.stop()
    daemon = installation.run()  # a start also sweeps
    daemon.wait_for_log("The clock has leapt ahead by .* since doppeld last ran")
    wait_for(lambda: daemon.metric("doppeld_tracks_total"))
    inject("clock", 0)
    daemon.wait_for_log("The clock has gone back by 3650 days")
    next_match(daemon, scenes.HOPPER.name)

    for table, rows in zip(tables, before, strict=True):
        assert rows
        assert rows <= set(query(installation, table))
    assert not restarts(daemon)


def test_a_clock_that_stays_ahead_for_a_day_of_running_is_believed(monkeypatch):
    ticks, leap = [0.0], [0.0]
    monkeypatch.setattr(clock.time, "monotonic", lambda: ticks[0])
    monkeypatch.setattr(clock.time, "time", lambda: 1e9 + ticks[0] + leap[0])
    leap[0] = 0.5 * DAY  # switched off overnight
    expiry = clock.ExpiryClock(f"[{1e9}, 0]")
    assert expiry.now() == 1e9 + 0.5 * DAY
    leap[0], ticks[0] = 100 * DAY, 0.6 * DAY
    expiry = clock.ExpiryClock(expiry.saved())
    assert expiry.now() == 1e9 + 1.1 * DAY
    ticks[0] = 1.2 * DAY
    assert expiry.now() == 1e9 + 101.2 * DAY


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.unlink()  # it is a hard link to the template's
    path.write_bytes(content)


def test_a_damaged_library_is_named_with_its_remedy(installation):
    damage(next(installation.home.libraries.iterdir()))
    complaint = installation.refusal("run")
    assert "damaged" in complaint
    assert "doppeld library reset" in complaint
    installation.command("library", "reset")
    assert installation.run().metric("doppeld_watchlist_people") == 1


def test_a_damaged_model_is_named_with_its_remedy(installation, shared):
    installation.environment["DOPPELD_MODELS_DIR"] = str(shared / "models")
    installation.command("models", "use", "opencv")
    model = min(installation.home.models.glob("*.onnx"))
    damage(model)
    complaint = installation.refusal("run")
    assert f"{model} is damaged" in complaint
    assert "doppeld init" in complaint
    installation.command("init")
    assert model.read_bytes() == (shared / "models" / model.name).read_bytes()


@pytest.mark.parametrize("change", ["library build", "models use"])
def test_an_interrupted_change_leaves_the_old_state_whole(installation, inject, tmp_path, shared, change):
    if change == "models use":
        installation.environment["DOPPELD_MODELS_DIR"] = str(shared / "models")
        command = ["models", "use", "opencv"]
    else:
        for person in sorted((shared / "data/london").glob("0*"))[:4]:
            shutil.copytree(person, tmp_path / "people" / person.name)
        command = ["library", "build", tmp_path / "people"]
    state, descriptions = query(installation, STATE), query(installation, "SELECT * FROM descriptions")

    inject("changeover")
    assert installation.command(*command, check=False).returncode == -signal.SIGKILL
    assert query(installation, STATE) == state
    assert set(descriptions) < set(query(installation, "SELECT * FROM descriptions"))
    assert installation.records("library", "info")[0]["fingerprint"] == state[0][0]

    inject("changeover", None)
    installation.command(*command)
    assert query(installation, STATE) != state
    assert len(list(installation.home.libraries.iterdir())) == 1


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    """Takes the script of a next version of the schema."""

    def install(script):
        (tmp_path / "schema").mkdir()
        (tmp_path / "schema" / f"{database.VERSION + 1}-next.sql").write_text(script)
        monkeypatch.setattr(database, "SCHEMA", tmp_path / "schema")
        monkeypatch.setattr(database, "VERSION", database.VERSION + 1)

    return install


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return [*db.execute("PRAGMA user_version"), *db.iterdump()]


def test_a_migration_backs_up_first(installation, next_release, monkeypatch):
    before, copies, run_steps = dump(installation.home.database), [], Store._run_steps

    def watched(store, version):
        copies.extend(map(dump, installation.home.path.glob("before-upgrade-*.db")))
        run_steps(store, version)

    monkeypatch.setattr(Store, "_run_steps", watched)
    next_release("ALTER TABLE people ADD COLUMN nickname TEXT;")
    Store(installation.home)
    assert copies == [before]
    assert query(installation, "SELECT name, nickname FROM people") == [(scenes.HOPPER.name, None)]
    assert not list(installation.home.path.glob("before-upgrade-*"))


def test_a_migration_that_fails_halfway_changes_nothing(installation, next_release):
    before = dump(installation.home.database)
    next_release("DELETE FROM people; DROP TABLE audit; DROP TABLE absent;")
    with pytest.raises(DoppelError, match="unchanged: no such table"):
        Store(installation.home)
    assert dump(installation.home.database) == before


def test_a_migration_is_refused_under_a_running_matcher(installation, next_release):
    next_release("DROP TABLE audit;")
    with installation.home.exclusive("match", ""), pytest.raises(DoppelError, match="stop the older doppeld"):
        Store(installation.home)


@pytest.mark.parametrize(
    "command", [["run"], ["match"], ["init"], ["people"], ["models", "use", "builtin"]], ids=" ".join
)
def test_a_home_from_a_newer_version_is_refused_untouched(installation, command):
    def contents():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in installation.home.path.rglob("*")}

    query(installation, f"PRAGMA user_version={database.VERSION + 1}")
    before = contents()
    assert "newer doppeld" in installation.refusal(*command)
    assert contents() == before
