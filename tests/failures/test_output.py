"""Whatever becomes of the reader of the matcher's output, events are stored."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time

import pytest

from doppeld.store.database import Store
from failures.support import query
from rig import DOPPELD, wait_for

BURST = """
import argparse
from doppeld import events
from doppeld.cli.match import printer

with printer(argparse.Namespace(json=True)) as show:
    for number in range(3000):
        show(events.unwatched(0, number))
"""


@pytest.mark.parametrize("reader", ["stalled", "gone"])
def test_the_matcher_records_and_stops_without_a_reader(installation, reader):
    store, began = Store(installation.home), time.time()
    store.set_setting("watched_until", "0")  # so that it has an event to print at once
    installation.environment.pop("PYTHONUNBUFFERED", None)
    with contextlib.ExitStack() as stack:
        outlet, inlet = (stack.enter_context(os.fdopen(end, mode)) for end, mode in zip(os.pipe(), "rw", strict=True))
        os.write(inlet.fileno(), bytes(fcntl.fcntl(inlet, fcntl.F_GETPIPE_SZ)))
        if reader == "gone":
            outlet.close()
        matcher = stack.enter_context(subprocess.Popen([*DOPPELD, "match"], env=installation.environment, stdout=inlet))
        stack.callback(matcher.kill)
        wait_for(lambda: query(installation, "SELECT 1 FROM events"), "the first event")
        first = float(store.setting("watched_until"))
        wait_for(lambda: float(store.setting("watched_until")) > first > began, "the next commit")
        matcher.terminate()
        assert matcher.wait(30) == 0


def test_a_burst_of_events_is_printed_in_order_before_the_exit():
    lines = subprocess.run([sys.executable, "-c", BURST], capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["data"]["seconds"] for line in lines] == list(range(3000))


def test_the_log_loses_no_line_while_a_network_loads():
    program = """
import logging, time
from doppel.models.runtime import _muted_stderr
from doppeld.processes.output import unblock_standard_error
unblock_standard_error()
with _muted_stderr():
    logging.warning("a line")
    time.sleep(0.2)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == "a line\n"
