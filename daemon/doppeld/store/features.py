"""The file in which ``evaluate`` keeps what it has worked out for each photo. It is safe to delete."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from doppel.errors import DoppelError


class FeatureFile:
    """Values by the name of a feature and the digest of a photo."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch(0o600)
        self._db = sqlite3.connect(path, timeout=60)
        self._execute("PRAGMA synchronous = OFF")
        self._execute("PRAGMA temp_store = MEMORY")
        self._execute("CREATE TABLE IF NOT EXISTS features (feature, photo, value, PRIMARY KEY (feature, photo))")

    def close(self) -> None:
        self._db.close()

    def has(self, feature: str, photo: str) -> bool:
        return bool(self._execute("SELECT 1 FROM features WHERE feature = ? AND photo = ?", feature, photo))

    def read(self, feature: str, photo: str) -> bytes:
        return bytes(self._execute("SELECT value FROM features WHERE feature = ? AND photo = ?", feature, photo)[0])

    def write(self, feature: str, values: Iterable[tuple[str, bytes]]) -> None:
        for photo, value in values:
            self._execute("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", feature, photo, value)
        self._execute("COMMIT")

    def _execute(self, statement: str, *values: str | bytes) -> Any:
        try:
            return self._db.execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            raise DoppelError(f"the cache {self.path}: {error}; it is safe to delete") from None
