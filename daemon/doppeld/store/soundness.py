"""Whether a home would work: a backup of one that would not is worthless, and restoring it breaks a good one."""

from pydantic import ValidationError

from doppel.errors import DoppelError
from doppel.library import Library
from doppel.models.packs import find_pack
from doppeld.config.reading import read_config
from doppeld.home import Home
from doppeld.store import ledger
from doppeld.store.database import Store


def check_soundness(store: Store, files: Home) -> None:
    """Raises unless the database is whole, and ``files`` has all that it needs."""
    if damage := store.damage(thorough=True):
        raise DoppelError(f"the database is damaged: {damage}")
    pack, library = store.setting("pack"), store.setting("library")
    if not pack or not library:
        raise DoppelError("the database names no models or no Library")
    Library.open(files.library(library))
    for model in find_pack(pack, files.models).files:
        model.read(files.models)
    ledger.read(files)
    _check_settings(files)


def _check_settings(home: Home) -> None:
    """A secret's file may be out of reach: systemd gives it only to the daemon, and a new machine has yet to get it."""
    try:
        read_config(home.config)
    except DoppelError as error:
        problems = error.__context__.errors() if isinstance(error.__context__, ValidationError) else []
        if not problems or not all("cannot read that file" in problem["msg"] for problem in problems):
            raise
