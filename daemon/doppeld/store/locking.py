"""The lock that lets one thread of one process write to a home's database, and that says who has it."""

import contextlib
import fcntl
import itertools
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from doppeld.home import Home
from doppeld.store.errors import StoreBusyError

POLL_SECONDS = 0.003
_LABEL_BYTES = 64


@contextlib.contextmanager
def write_lock(home: Home, patience: float) -> Iterator[None]:
    """Checkpoints take it too: SQLite before 3.51.3 can corrupt a database that is written during one."""
    deadline = time.monotonic() + patience
    with os.fdopen(os.open(home.path / "write.lock", os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as lock:
        while not _take(lock.fileno()):
            if time.monotonic() >= deadline:
                raise StoreBusyError(f"it is locked by {_holder(lock.read(_LABEL_BYTES))}")
            time.sleep(POLL_SECONDS)
        _label(lock.fileno(), f"{os.getpid()} {_command()}")
        try:
            yield
        finally:
            _label(lock.fileno(), "")


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _label(lock: int, text: str) -> None:
    with contextlib.suppress(OSError):  # on a full disk, the holder goes unnamed
        os.pwrite(lock, text.encode("ascii", "replace").ljust(_LABEL_BYTES)[:_LABEL_BYTES], 0)


def _command() -> str:
    """Without its arguments, which may name a person."""
    words = (word for before, word in itertools.pairwise(sys.argv) if before != "--home")
    return f"doppeld {next((word for word in words if word.isalpha()), '')}"


def _holder(label: bytes) -> str:
    pid, _, command = label.decode("ascii", "replace").strip().partition(" ")
    if not pid.isdigit():
        return "another process"
    return f"`{command}` (process {pid})" + (", which is suspended: resume or end it" if _is_suspended(pid) else "")


def _is_suspended(pid: str) -> bool:
    try:
        return b"\nState:\tT" in Path("/proc", pid, "status").read_bytes()
    except OSError:
        return False
