"""The one private folder that holds an installation's state."""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from doppel.errors import DoppelError


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls, given: Path | None = None) -> "Home":
        path = given or os.environ.get("DOPPELD_HOME") or platformdirs.user_data_dir("doppeld")
        return cls(Path(path).expanduser().absolute())

    @property
    def config(self) -> Path:
        return self.path / "doppeld.toml"

    @property
    def database(self) -> Path:
        return self.path / "doppeld.db"

    @property
    def write_ahead_log(self) -> Path:
        return Path(f"{self.database.resolve()}-wal")  # SQLite keeps it beside the target of a link

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def libraries(self) -> Path:
        return self.path / "libraries"

    def library(self, name: str) -> Path:
        return self.libraries / f"{name}.library"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        for folder in (self.models, self.libraries):
            folder.mkdir(mode=0o700, exist_ok=True)

    @contextlib.contextmanager
    def exclusive(self, job: str, complaint: str, keep_waiting: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """Be the only process doing this job here. The lock goes with the process, however that ends."""
        with (self.path / f"{job}.lock").open("a") as lock:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if not keep_waiting():
                    raise DoppelError(f"{complaint} in {self.path}")
                time.sleep(0.05)
            yield


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that a crash leaves either the old one or the new one, whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that crashes in ``replace_file`` have left. Nobody may be writing the file."""
    for draft in path.parent.glob(f".{path.name}.*"):
        draft.unlink()


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name, durably."""
    _flush(draft)
    draft.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
