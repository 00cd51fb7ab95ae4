"""Change doppeld.toml, keeping its comments, and have the daemon read it again."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import tomlkit

from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.reading import parse_config
from doppeld.config.running import RESTART_ONLY, differences
from doppeld.home import replace_file
from doppeld.store import audit
from doppeld.store.errors import ConflictError
from doppeld.web.site import Site

_editing = threading.Lock()


@contextlib.contextmanager
def edited_tables(site: Site, key: str, actor: str, action: str, detail: str) -> Iterator[Any]:
    """Yields the tables under ``key``. They are saved only if the whole file is still valid."""
    path = site.store.home.config
    with _editing:
        try:
            text = path.read_text("utf-8-sig")
            _refuse_unapplied(site.config, parse_config(text, path), key)
            document = tomlkit.parse(text)
            yield document.setdefault(key, tomlkit.table(is_super_table=True))
            text = tomlkit.dumps(document)
            config = parse_config(text, path)
            replace_file(path.resolve(), text.encode())
        except (OSError, UnicodeError) as error:
            raise DoppelError(f"cannot change {path}: {getattr(error, 'strerror', 'it is not UTF-8')}") from None
        site.config = config
    audit.record(site.store, actor, action, detail=detail)
    site.status.reload_wanted.set()


def _refuse_unapplied(running: Config, saved: Config, key: str) -> None:
    """The reload would take up the whole file, and with it somebody's unfinished edit."""
    # The cameras of `doppeld run SOURCE` always differ from the file's.
    if unapplied := set(differences(running, saved)) - {key, "cameras", *RESTART_ONLY}:
        raise ConflictError(
            f"doppeld.toml has changes to {', '.join(sorted(unapplied))} that are not running: "
            "finish them and run `doppeld reload` first"
        )
