"""Writers that are suspended, and other programs that have the database open."""

import contextlib
import signal
import sqlite3

import psutil
import pytest

from doppeld.store.database import Store
from doppeld.store.errors import StoreError
from doppeld.tools.scenes import HOPPER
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
