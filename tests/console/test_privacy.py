"""What reaches the disk, how long it stays, and what leaves the host."""

import contextlib
import dataclasses
import json
import os
import random
import re
import sqlite3
import stat
import time
import zipfile

import httpx
import numpy as np
import pytest

from console.support import hopper, photo, swept, traces, visit
from doppeld import codec
from doppeld.config.console import Retention
from doppeld.store import audit, erasure, people, photos, users, wiping
from doppeld.store.database import Store
from doppeld.store.events import Filter, add_event, all_events, hold_event, rate_event
from doppeld.store.export import export_person
from doppeld.store.faces import StoredFace, pack_snapshot, unpack_face
from doppeld.tools.scenes import COLLINS, HOPPER
from rig import wait_for

DAY = 86400
JPEG_START = b"\xff\xd8\xff\xe0\x00\x10JFIF"


def noise(size=3000):
    return StoredFace(os.urandom(size), os.urandom(size))


def kept(store):
    return {record.event["id"]: record.snapshots for record in all_events(store, Filter())}


def record(store, event, retention=None):
    assert add_event(store, event, [noise()], retention or Retention())
    return event["id"]


@pytest.mark.parametrize("how", ["forget", "expiry"])
def test_erasure_leaves_no_trace_in_the_homes_bytes(installation, store, how):
    grace = people.update_person(store, "test", hopper(store).id, {"reason": "a private reason"})
    other = people.get_person(store, people.ensure_person(store, "Somebody Else"))
    snapshot, correction = noise(), noise()
    match, near_miss, theirs = (
        visit("doppeld.match", grace),
        visit("doppeld.possible", other, grace),
        visit("doppeld.match", other),
    )
    add_event(store, match, [snapshot], Retention())
    for event in (near_miss, theirs):
        record(store, event)
    hold_event(store, "test", match["id"], "a private note")
    photos.add_photo(store, grace.id, correction, "fingerprint", b"a negative signature", time.time() + DAY)
    with store.write() as db:
        db.execute("INSERT INTO deliveries (destination, event_id, queued_at) VALUES ('hook', ?, 0)", (match["id"],))
    enrolled = store.db.execute(
        "SELECT geometry, jpeg, description FROM faces JOIN descriptions ON face_id = id"
    ).fetchall()
    needles = [grace.name, "a private reason", "a private note", "a negative signature"]
    needles += [blob[700:724] for blob in (*snapshot, *correction, *enrolled[0])]
    assert all(traces(installation.home, [needle]) for needle in needles)

    if how == "forget":
        installation.command("forget", grace.name, "--yes")
    else:
        with store.write() as db:
            db.execute("UPDATE people SET expires_at = 1 WHERE id = ?", (grace.id,))
        swept(store)
        assert kept(store) == {match["id"]: 1, theirs["id"]: 1}
        assert traces(installation.home, [enrolled[0]["jpeg"][700:724], "a negative signature"]) == []
        hold_event(store, "test", match["id"], None)
        swept(store)

    assert traces(installation.home, needles) == []
    assert list(kept(store)) == [theirs["id"]]
    assert not store.db.execute("SELECT * FROM deliveries").fetchall()
    assert (audit.list_entries(store)[0].action, audit.list_entries(store)[0].person_id) == ("erased", grace.id)
    assert not add_event(store, visit("doppeld.possible", other, grace), [], Retention())


def test_erasure_reaches_the_copies_that_sqlite_leaves_as_it_rebalances_pages(store, monkeypatch):
    dice = random.Random(1)
    with store.write() as db:
        names = {f"{dice.getrandbits(128):032x}": f"name-{dice.getrandbits(60):x}." for _ in range(1000)}
        db.executemany("INSERT INTO people (id, name, created_at) VALUES (?, ?, 0)", names.items())
        for number, (person, name) in enumerate(dice.choices(list(names.items()), k=10_000)):
            body = "x" * dice.randint(200, 500) + name
            db.execute("INSERT INTO events VALUES (NULL, ?, 'match', 0, 'door', ?, ?)", (str(number), person, body))
        for number in dice.sample(range(10_000), 3000):
            db.execute("UPDATE events SET body = body || ? WHERE sequence = ?", ("z" * dice.randint(1, 300), number))
    doomed, wipe, other = dice.sample(sorted(names), 200), wiping._wipe, Store(store.home, patience=0)
    needles = [names[person] for person in doomed]

    def wipe_beside_a_writer(*arguments):
        """It takes half of the pages as they were, and writes them to the log."""
        monkeypatch.undo()
        assert traces(store.home, needles), "SQLite left no copies to wipe"
        with other.write() as db:
            db.execute("UPDATE events SET body = replace(body, 'x', 'y') WHERE sequence < 5000")
        wipe(*arguments)

    monkeypatch.setattr(wiping, "_wipe", wipe_beside_a_writer)
    assert erasure.erase_people(store, "test", doomed)
    assert traces(store.home, needles) == []
    assert store.damage(thorough=True) is None
    assert not store.db.execute("SELECT 1 FROM events WHERE (body LIKE 'y%') != (sequence < 5000)").fetchall()


def test_a_scrub_that_a_reader_prevents_is_finished_by_the_next_sweep(store):
    with contextlib.closing(sqlite3.connect(store.home.database, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM people").fetchall()
        assert not erasure.erase_people(store, "test", [hopper(store).id])
        assert traces(store.home, [HOPPER.name])
    swept(store)
    assert not traces(store.home, [HOPPER.name])


def test_events_corrections_and_strangers_expire_unless_held(store):
    grace, opted_in = hopper(store), Retention(unknown_face_hours=2)
    old, held, recent = (record(store, visit("doppeld.match", grace, ago=days * DAY)) for days in (31, 31, 29))
    stale, fresh = (record(store, visit("doppeld.unknown", ago=hours * 3600), opted_in) for hours in (3, 1))
    hold_event(store, "test", held, "evidence")
    photos.add_photo(store, grace.id, noise(), "fingerprint", b"", lapses=time.time() - 1)
    assert old in kept(store)

    swept(store, opted_in)
    assert kept(store) == {held: 1, recent: 1, stale: 0, fresh: 1}
    assert [photo.correction for photo in photos.list_photos(store, grace.id)] == [False]

    hold_event(store, "test", held, None)
    swept(store)
    assert kept(store) == {recent: 1, stale: 0, fresh: 0}
    assert [entry.action for entry in audit.list_entries(store, limit=2)] == ["released", "held"]


def test_a_false_alert_and_its_correction_can_each_be_erased_alone(console):
    grace, snapshot, correction = hopper(console.store), noise(), noise()
    wrong, right = (console.record(visit("doppeld.match", grace), [face]) for face in (snapshot, noise()))
    photo_id = photos.add_photo(console.store, grace.id, correction, "fingerprint", b"", time.time() + DAY)
    hold_event(console.store, "test", right, "evidence")
    assert console.operator.delete(f"/api/events/{right}").status_code == 409
    for path, face in ((f"events/{wrong}", snapshot), (f"photos/{photo_id}", correction)):
        assert traces(console.home, [face.jpeg[300:324]])
        console.operator.delete(f"/api/{path}").raise_for_status()
        assert not traces(console.home, [face.jpeg[300:324]])
    assert (kept(console.store), hopper(console.store).photos) == ({right: 1}, 1)


def test_a_snapshot_blurs_the_bystander_and_keeps_the_face(crops):
    face = unpack_face(*crops[HOPPER])
    speckled = np.random.default_rng(0).integers(0, 256, (*face.crop.shape[:2], 1), np.uint8).repeat(3, axis=2)
    stored = unpack_face(*pack_snapshot(dataclasses.replace(face, crop=speckled))).crop.astype(float)
    left, top, width, height = face.detection.box.astype(int)
    middle = np.s_[top + height // 10 : top + height * 9 // 10, left + width // 10 : left + width * 9 // 10]
    assert np.abs(stored - speckled)[middle].mean() < 3
    assert stored[:, :4].std() < 10 < speckled[:, :4].std()


def test_the_disk_cap_takes_strangers_first_and_then_the_oldest(store):
    grace, retention = hopper(store), Retention(max_megabytes=1, unknown_face_hours=9)
    matches, stranger = (
        [visit("doppeld.match", grace, ago=99 - number) for number in range(8)],
        visit("doppeld.unknown"),
    )
    for event in (*matches, stranger):
        add_event(store, event, [noise(110_000)], retention)
    hold_event(store, "test", matches[0]["id"], "evidence")
    swept(store, retention)
    assert kept(store) == {event["id"]: 1 for event in (matches[0], *matches[5:])} | {stranger["id"]: 0}
    assert hopper(store).photos == 1


def test_an_export_has_all_of_one_person_and_nothing_of_another(installation, store, crops, tmp_path):
    grace, other = hopper(store), people.get_person(store, people.ensure_person(store, "Somebody Else"))
    match, near_miss = visit("doppeld.match", grace, ago=9), visit("doppeld.possible", other, grace)
    add_event(store, match, [crops[HOPPER]], Retention())
    for event in (near_miss, visit("doppeld.match", other)):
        add_event(store, event, [crops[COLLINS]], Retention())
    with store.write() as db:
        db.execute("INSERT INTO descriptions SELECT id, 'older', ? FROM faces", (codec.encode({"gone": np.ones(2)}),))
    path = tmp_path / "grace.zip"
    installation.command("export", grace.name, path)

    with zipfile.ZipFile(path) as archive:
        text = archive.read("person.json").decode()
        held = json.loads(text)
        assert archive.read(held["events"][0]["snapshots"][0]["file"]) == crops[HOPPER].jpeg
        assert sum(name.endswith(".jpg") for name in archive.namelist()) == 2
    assert [entry["event"]["id"] for entry in held["events"]] == [match["id"], near_miss["id"]]
    signatures = held["photos"][0]["signatures"]
    assert signatures.pop("older") == {"gone": [1, 1]}
    assert [len(signature["embedding"]) > 100 for signature in signatures.values()] == [True]
    assert [entry["action"] for entry in held["audit"]] == ["exported", "enrolled"]
    assert other.name not in text
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "exists" in installation.refusal("export", grace.name, path)
    assert zipfile.is_zipfile(path)


@pytest.mark.parametrize(
    ("kind", "rating", "corrected", "exported"),
    [
        ("doppeld.match", 1, False, False),
        ("doppeld.match", 2, False, False),
        ("doppeld.match", 3, False, True),
        ("doppeld.match", 3, True, False),
        ("doppeld.possible", 3, False, False),
    ],
)
def test_an_export_has_no_crop_that_may_show_a_stranger(store, crops, tmp_path, kind, rating, corrected, exported):
    grace = hopper(store)
    event = visit(kind, grace)
    add_event(store, event, list(crops.values()), Retention())
    rate_event(store, "test", event["id"], rating)
    if corrected:
        photos.add_photo(store, grace.id, crops[HOPPER], "fingerprint", b"", time.time() + DAY)
    with (tmp_path / "grace.zip").open("wb") as file:
        export_person(store, "test", grace.id, file)
    with zipfile.ZipFile(file.name) as archive:
        assert any(name.startswith("events/") for name in archive.namelist()) == exported
        assert [entry["rating"] for entry in json.loads(archive.read("person.json"))["events"]] == [rating]


def test_a_run_keeps_nothing_of_a_passer_by_and_connects_to_nothing(installation, store, scene, program, tmp_path):
    """Under strace, since libraries that report usage do so from native code, and hold back when they see CI."""
    erasure.erase_people(store, "test", [hopper(store).id])
    users.add_user(store, "test", "ada", "admin", "a long password")
    token = users.add_token(store, "test", "ada", "test", None)[1]
    installation.configure(console={"port": 0})
    installation.environment = {name: installation.environment[name] for name in ("PATH", "DOPPELD_HOME")}
    installation.environment["HOME"] = str(tmp_path)
    calls = tmp_path / "calls"
    tracer = [
        program("strace"),
        "-DfqqI1",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto,sendmmsg",
        "-s0",
        "-o",
        calls,
    ]

    daemon = installation.start("run", scene, prefix=tracer)
    wait_for(lambda: len(daemon.of_type("unknown") + daemon.of_type("undetermined")) >= 2, lambda: daemon.log)
    uploads = {"a": photo(COLLINS), "b": photo(COLLINS, variant=1)}
    login = {"Authorization": f"Bearer {token}"}
    assert httpx.post(f"{daemon.console_url}/api/verify", files=uploads, headers=login, timeout=120).json()["same"]
    assert traces(installation.home, [JPEG_START]) == []
    assert daemon.stop() == 0

    assert len(kept(store)) >= 2
    for table in ("snapshots", "faces", "descriptions"):
        assert not store.db.execute(f"SELECT * FROM {table}").fetchall()
    assert max(len(body) for (body,) in store.db.execute("SELECT body FROM events")) < 600  # no room for a signature
    assert stat.S_IMODE(installation.home.path.stat().st_mode) == 0o700
    on_a_network = [line for line in calls.read_text().splitlines() if "AF_INET" in line]
    assert on_a_network, "strace saw nothing, not even the console and the metrics start to listen"
    assert [line for line in on_a_network if not re.search(r'bind\(.*"127\.0\.0\.1"', line)] == []
