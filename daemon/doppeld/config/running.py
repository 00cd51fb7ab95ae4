"""The settings that a matcher runs on, and the copy from which it restarts: doppeld.toml may be half edited by then."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.reading import check_table, read_config, read_table
from doppeld.home import Home, replace_file

log = logging.getLogger(__name__)

RESTART_ONLY = ("workers", "metrics", "nodes", "console")
COPY = ".running-settings"
"""With a dot, so that a backup leaves it out."""
VERSION = 1


class _Copy(msgspec.Struct):
    version: int
    home: str
    table: dict[str, Any]
    secrets: dict[str, str]
    """From the secret files in the home. Those that the operator keeps elsewhere are never written here."""


class RunningSettings:
    def __init__(self, home: Home) -> None:
        """Those of a matcher that did not stop on purpose, or else those in doppeld.toml."""
        self._home = home
        self._saved = self._read_copy()
        if self._saved is None:
            self._take(read_table(home.config), {})
            return
        try:
            self._take(self._saved.table, self._saved.secrets)
        except DoppelError as error:
            log.warning("Reading the file but for [retention], since the settings that last ran fail: %s", error)
            self._take(_keeping(self._saved.table, ("retention",), read_table(home.config)), {})

    def reload(self) -> None:
        """Raises ``DoppelError``, and changes nothing, if the file is not valid."""
        table = read_table(self._home.config)
        check_table(table, self._home.config)
        self._take(_keeping(self._copy.table, RESTART_ONLY, table), {})

    def differences(self) -> list[str]:
        """The keys and tables that doppeld.toml would change. Raises ``DoppelError`` if it is not valid."""
        return differences(self.config, read_config(self._home.config))

    def save(self) -> None:
        """Call it once they have proved to work, and again after a reload."""
        if self._saved != self._copy:
            replace_file(self._home.path / COPY, msgspec.json.encode(self._copy))
            self._saved = self._copy

    def _take(self, table: dict[str, Any], secrets: dict[str, str]) -> None:
        self.config, home = check_table(table, self._home.config, secrets), self._home.path.resolve()
        at_home = {path: secret for path, secret in secrets.items() if Path(path).resolve().is_relative_to(home)}
        self._copy = _Copy(VERSION, str(home), table, at_home)

    def _read_copy(self) -> _Copy | None:
        """None unless this release left one, in this home rather than one that it was copied from."""
        try:
            copy = msgspec.json.decode((self._home.path / COPY).read_bytes(), type=_Copy)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        return copy if (copy.version, copy.home) == (VERSION, str(self._home.path.resolve())) else None


def _keeping(old: dict[str, Any], keys: Sequence[str], new: dict[str, Any]) -> dict[str, Any]:
    return {key: new[key] for key in new if key not in keys} | {key: old[key] for key in old if key in keys}


def forget_running_settings(home: Home) -> None:
    """So that the next matcher reads doppeld.toml."""
    (home.path / COPY).unlink(missing_ok=True)


def differences(one: Config, other: Config) -> list[str]:
    return [key for key, value in one if value != getattr(other, key)]
