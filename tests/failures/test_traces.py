"""An erasure also reaches what failures and repairs have left in the home."""

import contextlib
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from console.support import hopper, traces, visit
from doppeld.config.console import Retention
from doppeld.store import spool
from doppeld.store.changes import Amended, NewEvent, Route
from doppeld.store.database import Store
from doppeld.store.erasure import erase_people
from doppeld.store.faces import StoredFace
from doppeld.store.writer import Writer
from doppeld.tools.scenes import HOPPER

KILLED_WHILE_SPOOLING = """
import os, signal, sys
from doppeld.home import Home
from doppeld.store import changes, spool

os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)
spool.write(Home.locate(), [changes.NewEvent({"data": {"person": {"name": sys.argv[1]}}}, [], changes.Route(), 0)])
"""


def test_a_spool_that_a_crash_left_half_written_keeps_no_name(installation):
    crash = subprocess.run([sys.executable, "-c", KILLED_WHILE_SPOOLING, HOPPER.name], env=installation.environment)
    assert crash.returncode == -signal.SIGKILL
    installation.command("forget", HOPPER.name, "--yes")
    assert traces(installation.home, [HOPPER.name]) == []


def test_the_spool_keeps_no_picture_of_an_erased_person_who_was_first_called_unknown(installation):
    store, picture = Store(installation.home), StoredFace(b"", b"a picture of her")
    unknown, match = visit("doppeld.unknown"), visit("doppeld.match", hopper(store))
    match["data"]["supersedes"] = unknown["id"]
    writer = Writer(store, Retention(unknown_face_hours=24))  # not started, so it stores nothing
    writer.submit(*(NewEvent(event, [picture], Route(), time.time()) for event in (unknown, match)))
    writer.stop()
    assert traces(store.home, [picture.jpeg]) == [".spool"]
    installation.command("forget", HOPPER.name, "--yes")
    assert traces(store.home, [picture.jpeg]) == []


@pytest.mark.parametrize("repair", ["moved to another disk", "rebuilt by sqlite3"])
def test_a_store_that_was_repaired_by_hand_is_wiped_too(installation, tmp_path, repair):
    database = installation.home.database
    moved = database.rename(tmp_path / "moved.db")
    if repair == "moved to another disk":
        database.symlink_to(moved)
    else:
        with contextlib.closing(sqlite3.connect(moved)) as old:
            old.execute("VACUUM INTO ?", (str(database),))
    store = Store(installation.home)
    assert erase_people(store, "test", [hopper(store).id])
    assert traces(store.home, [HOPPER.name]) == []


def test_an_amendment_in_the_spool_has_no_pictures_and_erases_only_what_it_was_meant_to(installation):
    better_crops, withdrawn = Amended("a", {"duration": 2.0}, [StoredFace(b"", b"jpeg")]), Amended("b", {}, ())
    spool.write(installation.home, [better_crops, withdrawn])
    kept, erased = (each.snapshots for each in spool.read(installation.home))
    assert kept is None and list(erased) == []
