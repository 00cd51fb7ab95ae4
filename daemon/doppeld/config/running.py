"""The settings that a matcher runs on, and the copy from which it restarts: doppeld.toml may be half edited by then."""

import json
import logging
from typing import Any

from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.reading import check_table, read_table
from doppeld.home import Home, replace_file

log = logging.getLogger(__name__)

RESTART_ONLY = ("workers", "metrics", "nodes", "console")
COPY = ".running-settings"
"""With a dot, so that a backup leaves it out. Secrets that have files of their own stay in them."""
VERSION = 1


class RunningSettings:
    def __init__(self, home: Home) -> None:
        """Those of a matcher that did not stop on purpose, or else those in doppeld.toml."""
        self._home, self._copy = home, home.path / COPY
        self._saved: dict[str, Any] | None = None
        try:
            self._table, self.config = self._read_copy()
            self._saved = self._table
        except (DoppelError, OSError, ValueError, KeyError) as error:
            if not isinstance(error, FileNotFoundError):
                log.warning("Reading %s, since the settings that last ran cannot be used: %s", home.config, error)
            self._table, self.config = self._read_file()

    def reload(self) -> None:
        """Raises ``DoppelError``, and changes nothing, if the file is not valid."""
        table, config = self._read_file()
        kept = {key: value for key, value in self._table.items() if key in RESTART_ONLY}
        self._table = {key: value for key, value in table.items() if key not in RESTART_ONLY} | kept
        self.config = config.model_copy(update={key: getattr(self.config, key) for key in RESTART_ONLY})

    def differences(self) -> list[str]:
        """The keys and tables that doppeld.toml would change. Raises ``DoppelError`` if it is not valid."""
        return differences(self.config, self._read_file()[1])

    def save(self) -> None:
        """Call it once they have proved to work, and again after a reload."""
        if self._saved is not self._table:
            copy = {"version": VERSION, "home": str(self._home.path.resolve()), "settings": self._table}
            replace_file(self._copy, json.dumps(copy).encode())
            self._saved = self._table

    def _read_file(self) -> tuple[dict[str, Any], Config]:
        table = read_table(self._home.config)
        return table, check_table(table, self._home.config)

    def _read_copy(self) -> tuple[dict[str, Any], Config]:
        copy = json.loads(self._copy.read_bytes())
        if (copy["version"], copy["home"]) != (VERSION, str(self._home.path.resolve())):
            raise DoppelError("they are from another home or release")
        return copy["settings"], check_table(copy["settings"], self._home.config)


def forget_running_settings(home: Home) -> None:
    """So that the next matcher reads doppeld.toml."""
    (home.path / COPY).unlink(missing_ok=True)


def differences(one: Config, other: Config) -> list[str]:
    return [key for key, value in one if value != getattr(other, key)]
