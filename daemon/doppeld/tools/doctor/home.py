"""Check what is in the home: the store, the models, the watchlist and the room left."""

import shutil
from collections.abc import Iterator

from doppel.errors import DoppelError
from doppel.faces.face import Face
from doppel.finder import FaceFinder
from doppeld.config import Config
from doppeld.config.section import advice
from doppeld.installation.models import choice, open_recognizer
from doppeld.store import people
from doppeld.store.database import Store
from doppeld.tools.doctor import Check

MIN_FREE_MEGABYTES = 100


def check_store(store: Store) -> Check:
    if damage := store.damage():
        return Check("store", "failed", f"it is damaged: {damage}", "`doppeld restore` a backup")
    if store.home.path.stat().st_mode & 0o077:
        return Check("store", "warning", "other users can enter the home", f"chmod 700 {store.home.path}")
    return Check("store", "ok", "it is sound and private")


def check_disk(store: Store, config: Config) -> Check:
    free = shutil.disk_usage(store.home.path).free / 1e6
    growth = config.retention.max_megabytes - store.home.database.stat().st_size / 1e6
    cure = "free some space, or lower max_megabytes under [retention]"
    if free < MIN_FREE_MEGABYTES:
        return Check("disk", "failed", f"only {free:,.0f} MB is free, so events may soon not be stored", cure)
    if free < growth:
        return Check("disk", "warning", f"{free:,.0f} MB is free, but events may take {growth:,.0f} MB more", cure)
    return Check("disk", "ok", f"{free:,.0f} MB is free")


def check_models(store: Store, config: Config) -> tuple[Check, FaceFinder | None]:
    """Runs every network once. The finder is for the cameras' checks."""
    try:
        pack, _ = choice(store)
        finder = FaceFinder(pack, store.home.models, config.provider)
        recognizer = open_recognizer(store, config.method, config.provider)
        recognizer.describe(Face.blank())
    except DoppelError as error:
        return Check("models", "failed", str(error)), None
    detail = f"the {pack} pack runs on {config.provider}, with a Library of {recognizer.library.size} people"
    return Check("models", "ok", detail), finder


def check_watchlist(store: Store, config: Config) -> Iterator[Check]:
    groups = people.groups_of_listed(store)
    if not groups:
        yield Check("watchlist", "warning", "nobody is enrolled", "`doppeld enroll NAME PHOTO`")
        return
    yield Check("watchlist", "ok", f"{len(groups)} enrolled")
    # Groups live in the store, so reading the settings cannot catch a misspelt one.
    known = sorted(set(filter(None, groups)))
    wanted = {*config.groups, *(group for rule in config.alerts.rules.values() for group in rule.groups or ())}
    for group in sorted(wanted.difference(known)):
        yield Check(f"group {group}", "warning", "the settings name it, but nobody is in it", advice(group, known))
