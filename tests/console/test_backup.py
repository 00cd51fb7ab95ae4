"""Backup and restore."""

import re
import stat
import zipfile

import pytest

from console.support import PASSWORD, hopper, swept, traces, visit
from doppel.errors import DoppelError
from doppeld.config.console import Retention
from doppeld.home import Home, replace_file
from doppeld.installation.models import load_watchlist, open_recognizer
from doppeld.store import audit, erasure, nodes, people, photos, users
from doppeld.store.backup import back_up, restore
from doppeld.store.database import Store
from doppeld.store.events import Filter, add_event, all_events, hold_event
from doppeld.store.scrubbing import WORKSPACE
from doppeld.tools.scenes import COLLINS, HOPPER
from doppeld.transport import keys
from rig import Installation


def saved(store, path):
    with path.open("wb") as file:
        back_up(store, file)
    return path


def test_a_running_installation_is_restored_elsewhere(installation, store, crops, tmp_path):
    add_event(store, visit("doppeld.match", hopper(store)), [crops[HOPPER]], Retention())
    installation.configure(retention={"unknown_face_hours": 1})
    add_event(store, visit("doppeld.unknown"), [crops[COLLINS]], Retention(unknown_face_hours=1))
    daemon, path = installation.start("match"), tmp_path / "backup.zip"
    daemon.wait_for_log("^Metrics")
    installation.command("backup", path)
    assert "stop the daemon" in installation.refusal("restore", path, "--yes")

    elsewhere = Installation(tmp_path / "elsewhere")
    elsewhere.command("restore", path)
    restored = Store(elsewhere.home)
    assert people.list_people(restored) == people.list_people(store)
    assert elsewhere.records("events") == installation.records("events")
    assert [record.snapshots for record in all_events(restored, Filter())] == [0, 1]
    assert crops[COLLINS].jpeg[-200:] not in path.read_bytes()
    assert hopper(store).id in load_watchlist(restored, open_recognizer(restored))
    assert elsewhere.home.config.read_bytes() == installation.home.config.read_bytes()
    assert restored.db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, elsewhere.home.path)] == [0o600, 0o700]


@pytest.mark.parametrize("database", ["whole", "damaged", "lost"])
def test_a_restore_brings_back_nothing_erased_or_revoked_since(store, crops, tmp_path, database):
    home, other = store.home, people.ensure_person(store, "Somebody Else")
    photos.add_photo(store, other, crops[COLLINS], "fingerprint", b"")
    correction = photos.add_photo(store, other, crops[HOPPER], "fingerprint", b"", lapses=4e9)
    users.add_user(store, "test", "ada", "admin", PASSWORD)
    token = users.add_token(store, "test", "ada", "test", None)[1]
    event = visit("doppeld.match", people.get_person(store, other))
    add_event(store, event, [], Retention())
    for name in ("porch", "yard"):
        keys.add_key(store, name)
    backup = saved(store, tmp_path / "backup.zip")
    nodes.revoke_key(store, "yard")
    erasure.erase_event(store, "test", event["id"])
    erasure.erase_people(store, "test", [hopper(store).id])
    erasure.erase_photo(store, "test", correction)
    users.update_user(store, "test", "ada", disabled=True)
    store.db.close()
    if database == "damaged":
        home.database.write_bytes(b"rubbish" * 1000)
    elif database == "lost":
        home.database.unlink()

    for _ in range(2):
        restore(home, backup)

    restored = Store(home)
    assert [person.name for person in people.list_people(restored)] == ["Somebody Else"]
    assert len(photos.list_photos(restored, other)) == 1
    assert list(all_events(restored, Filter())) == []
    assert traces(home, [HOPPER.name]) == []
    assert users.identify(restored, token) is None
    assert list(nodes.allowed_keys(restored).values()) == ["porch"]
    if database == "whole":
        assert users.get_user(restored, "ada").disabled
        assert [entry.action for entry in audit.list_entries(restored)].count("erased") == 1


def test_a_restore_remembers_what_a_broker_was_given_since(store, tmp_path):
    store.db.execute("INSERT INTO mqtt_retained VALUES ('broker', 'before')")
    backup = saved(store, tmp_path / "backup.zip")
    store.db.execute("INSERT INTO mqtt_retained VALUES ('broker', 'since')")
    store.db.execute("INSERT INTO mqtt_brokers VALUES ('hub:1883', 'broker', 1)")
    store.db.close()
    restore(store.home, backup)
    topics = Store(store.home).db.execute("SELECT topic FROM mqtt_retained ORDER BY topic")
    assert [topic for (topic,) in topics] == ["before", "since"]
    assert Store(store.home).db.execute("SELECT address FROM mqtt_brokers").fetchone()[0] == "hub:1883"


def test_a_held_strangers_crop_stays_in_the_home_and_out_of_a_backup(store, crops, tmp_path):
    event = visit("doppeld.unknown")
    add_event(store, event, [crops[COLLINS]], Retention(unknown_face_hours=1))
    hold_event(store, "test", event["id"], "evidence")
    elsewhere = Home(tmp_path / "elsewhere")
    restore(elsewhere, saved(store, tmp_path / "backup.zip"))
    for place, snapshots in ((store, 1), (Store(elsewhere), 0)):
        assert [(one.hold, one.snapshots) for one in all_events(place, Filter())] == [("evidence", snapshots)]


def test_a_bad_backup_changes_nothing(store, tmp_path):
    whole, bad = saved(store, tmp_path / "backup.zip").read_bytes(), tmp_path / "bad.zip"
    people.ensure_person(store, "Added Since")
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for content, cause in [(whole[:-999], "cut short"), (b"", "not a doppeld backup"), (flipped, "damaged")]:
        bad.write_bytes(content)
        with pytest.raises(DoppelError, match=cause):
            restore(store.home, bad)
    assert people.count_people(Store(store.home)) == 2
    assert not (store.home.path / WORKSPACE).exists()


def flip(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("suffix", "spoil", "cause"),
    [
        (".library", flip, "Library .* is damaged"),
        (".toml", lambda settings: b"workres = 2\n" + settings, "workres"),
        (".db", lambda _: b"", "doppeld.db is empty"),
        (".db", lambda database: database.replace(HOPPER.name.encode(), b"Grace Hoppex", 1), "database is damaged"),
    ],
)
def test_a_home_that_would_not_work_is_neither_saved_nor_restored(installation, store, tmp_path, suffix, spoil, cause):
    good, bad = saved(store, tmp_path / "good.zip"), tmp_path / "bad.zip"
    with zipfile.ZipFile(good) as whole, zipfile.ZipFile(bad, "w") as spoilt:
        for name in whole.namelist():
            spoilt.writestr(name, spoil(whole.read(name)) if name.endswith(suffix) else whole.read(name))
    people.ensure_person(store, "Added Since")
    store.close()
    assert re.search(cause, installation.refusal("restore", bad, "--yes"))
    assert len(installation.records("people")) == 2

    [path] = store.home.path.rglob(f"*{suffix}")
    replace_file(path, spoil(path.read_bytes()))
    assert re.search(cause, installation.refusal("backup", tmp_path / "new.zip"))
    assert not (tmp_path / "new.zip").exists()
    restore(store.home, good)
    assert people.count_people(Store(store.home)) == 1


def test_a_secret_that_only_the_daemon_is_given_does_not_prevent_a_backup(installation, store, tmp_path):
    installation.configure(cameras={"door": {"source_file": "a-systemd-credential"}})
    restore(Home(tmp_path / "elsewhere"), saved(store, tmp_path / "backup.zip"))
    assert (tmp_path / "elsewhere/doppeld.toml").read_text() == store.home.config.read_text()


def test_a_restore_keeps_the_holds_and_renewals_made_since_and_undoes_no_expiry(store, crops, tmp_path):
    grace, renewed = hopper(store), people.ensure_person(store, "Renewed")
    held, other = visit("doppeld.match", grace), visit("doppeld.match", grace)
    for event in (held, other):
        add_event(store, event, [crops[HOPPER]], Retention())
    store.db.execute("UPDATE people SET expires_at = 1 WHERE id = ?", (renewed,))
    backup = saved(store, tmp_path / "backup.zip")
    hold_event(store, "test", held["id"], "evidence")
    store.db.execute("UPDATE people SET expires_at = iif(id = ?, NULL, 1)", (renewed,))
    swept(store)

    restore(store.home, backup)
    restored = Store(store.home)
    listed = [(one.name, one.photos, one.expired) for one in people.list_people(restored)]
    assert listed == [(grace.name, 0, True), ("Renewed", 0, False)]
    assert [(one.event["id"], one.hold) for one in all_events(restored, Filter())] == [(held["id"], "evidence")]


def test_a_backup_cannot_write_outside_the_home(store, tmp_path):
    backup = saved(store, tmp_path / "backup.zip")
    with zipfile.ZipFile(backup, "a") as archive:
        archive.writestr("../../escaped", "x")
        archive.writestr(str(tmp_path / "escaped"), "x")
    restore(Home(tmp_path / "new"), backup)
    assert not list(tmp_path.rglob("escaped"))
