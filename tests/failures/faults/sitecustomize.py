"""Python runs this first in each of a test's processes. Files in the folder $FAULTS switch faults on."""

import contextlib
import os
import signal
import sys
import threading
import time
import zlib
from pathlib import Path

FAULTS = Path(os.environ["FAULTS"])


def shift_the_clock():
    """By the seconds in the file `clock`, whenever that changes."""
    true_time = time.time
    time.time = lambda: true_time() + float((FAULTS / "clock").read_text())


def spoil_one_crop():
    """The file `crop` says what the first crop does to every worker that takes it."""
    from doppel.faces.face import Face
    from doppel.recognizer import Recognizer

    describe, effect = Recognizer.describe, (FAULTS / "crop").read_text()
    blank = zlib.crc32(Face.blank().crop)

    def spoilt(self, face, *arguments):
        if (digest := zlib.crc32(face.crop.tobytes())) != blank:
            with contextlib.suppress(FileExistsError):
                (FAULTS / "chosen").symlink_to(str(digest))
            if str((FAULTS / "chosen").readlink()) == str(digest):
                first = not (FAULTS / "taken").exists()
                (FAULTS / "taken").touch()
                if effect == "raises":
                    raise ZeroDivisionError("a spoilt crop")
                if effect == "crashes" or (effect == "crashes once" and first):
                    signal.raise_signal(signal.SIGKILL)
                if effect == "deadlocks once" and first:
                    time.sleep(3600)
                if effect == "is slow":
                    busy_until = time.monotonic() + 3.5
                    while time.monotonic() < busy_until:
                        pass
        return describe(self, face, *arguments)

    Recognizer.describe = spoilt


def die_at_the_changeover():
    """Inside the transaction that takes another pack or Library into use."""
    from doppeld.store.database import Store

    set_setting = Store.set_setting

    def fatal(self, name, value):
        set_setting(self, name, value)
        if name == "library":
            signal.raise_signal(signal.SIGKILL)

    Store.set_setting = fatal


def suspend_at_the_audit():
    """As Ctrl-Z would, inside the transaction of a change."""
    from doppeld.store import audit

    record = audit.record

    def suspended(*arguments, **options):
        record(*arguments, **options)
        signal.raise_signal(signal.SIGSTOP)

    audit.record = suspended


def end_a_thread():
    """The thread that is named in the file `thread` ends, once, at its next call."""

    def trace(frame, event, argument):
        name = threading.current_thread().name
        if time.monotonic() >= due.get(name, 0):
            due[name] = time.monotonic() + 0.05
            with contextlib.suppress(FileNotFoundError):
                if (FAULTS / "thread").read_text() == name:
                    (FAULTS / "thread").unlink()
                    raise SystemExit

    due = {}
    threading.settrace(trace)


if (FAULTS / "thread").exists() and "match" in sys.orig_argv:
    end_a_thread()
if (FAULTS / "suspend").exists() and (FAULTS / "suspend").read_text() in sys.orig_argv:
    suspend_at_the_audit()
if (FAULTS / "clock").exists():
    shift_the_clock()
if (FAULTS / "crop").exists() and "rank" in sys.orig_argv:
    spoil_one_crop()
if (FAULTS / "changeover").exists():
    die_at_the_changeover()
