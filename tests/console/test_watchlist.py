"""Enrolling and changing people, from the command line and through the API."""

import io
import json
import subprocess
import sys
import time
import unicodedata
from datetime import datetime

import PIL.Image
import pytest

from console.support import hopper, photo, write_folder
from doppel.errors import DoppelError
from doppel.finder import FaceFinder
from doppel.photos import read_photo
from doppeld.config.reading import read_config
from doppeld.store import people
from doppeld.store.text import parse_time
from doppeld.tools.scenes import COLLINS, HOPPER


def test_a_folder_gets_a_verdict_per_photo_and_keeps_the_good_ones(installation, store, tmp_path):
    decomposed = unicodedata.normalize("NFD", "Zoë 李")
    photos = {
        "a.webp": photo(COLLINS, kind="WEBP"),
        "b.webp": photo(COLLINS, kind="WEBP"),
        "c.jpg": photo(COLLINS, HOPPER),
        "d.jpg": photo(),
        "e.jpg": b"",
        ".DS_Store": b"",
    }
    folder = write_folder(
        tmp_path / "faces", {decomposed: photos, "train": {"x.webp": photo(HOPPER)}, "Al": {"a": b""}}
    )
    revision = store.setting("watchlist_revision")

    done = installation.command("enroll", "--from", folder, "--group", "crew", "--json", check=False)

    verdicts = [json.loads(line) for line in done.stdout.splitlines()][1:]
    assert [verdict["outcome"] for verdict in verdicts] == ["enrolled", "duplicate", "rejected", "rejected", "rejected"]
    assert "2 faces of similar size" in verdicts[2]["reason"]
    assert verdicts[3]["reason"] == "no face found"
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    listed = [(person["name"], person["photos"], person["group"]) for person in installation.records("people")]
    assert listed == [(HOPPER.name, 1, None), ("Zoë 李", 1, "crew")]
    assert store.setting("watchlist_revision") != revision


def test_importing_again_after_a_rename_does_not_list_the_person_twice(installation, store, tmp_path):
    folder = write_folder(tmp_path / "faces", {"Ann": {"a.jpg": photo(COLLINS)}})
    installation.command("enroll", "--from", folder)
    people.update_person(store, "test", people.find_person(store, "Ann").id, {"name": "Ann Lee"})
    done = installation.command("enroll", "--from", folder, check=False)
    assert done.returncode == 1
    assert "already enrolled as Ann Lee" in done.stderr
    assert [person.name for person in people.list_people(store)] == ["Ann Lee", HOPPER.name]


def test_enrolling_again_undoes_no_edit(installation, console, tmp_path):
    folder = write_folder(tmp_path / "faces", {"Ann": {"a.jpg": photo(COLLINS)}})
    command = ("enroll", "--from", folder, "--group", "barred", "--expires", "6 months")
    printed = installation.command(*command).stdout
    ann = people.find_person(console.store, "Ann")
    assert f"until {datetime.fromisoformat(ann.expires).astimezone():%Y-%m-%d}" in printed
    people.update_person(console.store, "test", ann.id, {"group": "staff", "expires": ""})

    write_folder(folder, {"Bo": {"b.jpg": photo(HOPPER)}})
    (folder / "Ann/new.jpg").write_bytes(photo(COLLINS, variant=1))
    assert "group, reason and expiry are unchanged" in installation.command(*command).stdout
    assert console.enrol("Ann", photo(COLLINS), group="barred", expires="90d")[0]["outcome"] == "duplicate"
    listed = [(one.name, one.photos, one.group, bool(one.expires)) for one in people.list_people(console.store)]
    assert listed[:2] == [("Ann", 2, "staff", False), ("Bo", 1, "barred", True)]

    [verdict] = console.enrol("Ann", photo(COLLINS, variant=2), expires="2099-01-01T00:00Z")
    assert verdict["expires"].startswith("2099-01-01")


def test_a_page_left_open_does_not_bring_back_somebody_erased(console):
    grace = hopper(console.store)
    assert f'name="person_id" value="{grace.id}"' in console.operator.get(f"/people/{grace.id}").text
    console.operator.delete(f"/api/people/{grace.id}").raise_for_status()
    form = {"data": {"name": grace.name, "person_id": grace.id}, "files": {"photos": photo(HOPPER)}}
    assert console.operator.post("/api/people", **form).status_code == 404
    assert people.list_people(console.store) == []


def test_bad_commands_get_one_line_and_change_nothing(installation, store):
    for arguments, cause in [
        (("enroll", "Al"), "either a NAME"),
        (("enroll", " ", HOPPER.path), "the name is empty"),
        (("enroll", "a\x1b[2J", HOPPER.path), "control characters"),
        (("forget", "grace hopper", "--yes"), "did you mean 'Grace Hopper'?"),
        (("people", HOPPER.name, "--expires", "2001-01-01"), "in the past"),
        (("people", HOPPER.name, "--expires", "6m"), "could be minutes or months"),
        (("events", "--since", "yesterday"), "is not a time"),
    ]:
        assert cause in installation.refusal(*arguments)
    assert "--yes" in installation.command("forget", HOPPER.name, check=False, input="y\n").stderr
    assert [person.name for person in people.list_people(store)] == [HOPPER.name]


@pytest.mark.parametrize("command", ["people", "events"])
def test_listing_loads_nothing_heavy(installation, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "doppeld", command]
    imports = subprocess.run(arguments, env=installation.environment, capture_output=True, text=True, check=True).stderr
    assert "sqlite3" in imports
    assert not [heavy for heavy in ("numpy", "cv2", "pydantic") if heavy in imports]


def test_a_choice_of_faces_and_the_warnings(console):
    both = photo(HOPPER, COLLINS)
    [asked] = console.enrol("Eileen", both)
    assert (asked["outcome"], len(asked["choices"])) == ("rejected", 2)
    assert "no face number 2" in console.enrol("Eileen", both, face=2)[0]["reason"]
    [chosen] = console.enrol("Eileen", both, face=1)
    assert (chosen["outcome"], chosen["warnings"]) == ("enrolled", [])

    [wrong] = console.enrol("Eileen", both, face=0)
    also_matches, disagrees = wrong["warnings"]
    assert f"also matches {HOPPER.name}" in also_matches
    assert "does not look like the other photos" in disagrees

    console.operator.delete(f"/api/photos/{wrong['photo_id']}").raise_for_status()
    assert "only photo" in console.operator.delete(f"/api/photos/{chosen['photo_id']}").json()["detail"]
    assert console.viewer.get(f"/api/photos/{chosen['photo_id']}").content.startswith(b"\xff\xd8")

    names = ["Eileen/1.webp", "train/2.webp", "Eileen/._1.webp"]
    files = [("photos", (name, photo(COLLINS, kind="WEBP"))) for name in names]
    verdicts = console.operator.post("/api/people/import", files=files).json()
    assert [(verdict["photo"], verdict["outcome"]) for verdict in verdicts] == [("Eileen/1.webp", "enrolled")]


def test_enrolling_a_lapsed_name_starts_afresh_and_erases_nobody_else(console):
    old, other = hopper(console.store), people.ensure_person(console.store, "Lapsed Too")
    with console.store.write() as db:
        db.execute("UPDATE people SET expires_at = 1")
    [verdict] = console.enrol(old.name, photo(HOPPER))
    assert [person.id for person in people.list_people(console.store)] == [verdict["person_id"], other]
    assert verdict["person_id"] != old.id
    assert (hopper(console.store).photos, hopper(console.store).expires) == (1, None)


def test_editing_a_person(console):
    path, revision = f"/api/people/{hopper(console.store).id}", console.store.setting("watchlist_revision")
    people.ensure_person(console.store, "Taken")
    changed = console.operator.patch(path, json={"name": " Amazing Grace ", "reason": "guest", "expires": "3d"}).json()
    assert (changed["name"], changed["reason"], changed["expires_soon"]) == ("Amazing Grace", "guest", True)
    assert "Soon to expire" in console.viewer.get("/alerts").text
    assert console.store.setting("watchlist_revision") != revision
    for body, status in [
        ({"name": "Taken"}, 409),
        ({"name": None}, 422),
        ({"expires": "1999-01-01"}, 422),
        ({"expires": "6m"}, 422),
        ({"x": 1}, 422),
    ]:
        assert console.operator.patch(path, json=body).status_code == status
    broken = console.operator.patch(path, content=b'{"name": "\\ud800"}', headers={"Content-Type": "application/json"})
    assert broken.status_code == 422
    assert console.operator.patch(path, json={"expires": None}).json() == changed | {
        "expires": None,
        "expires_soon": False,
    }


def test_a_group_marked_unrecorded_is_told_apart_but_leaves_no_event(installation, console, scene):
    def outcomes():
        return [event["type"] for event in installation.records("scan", scene)]

    console.operator.patch(f"/api/people/{hopper(console.store).id}", json={"group": "night/staff"})
    named, stranger = outcomes()
    assert named == "doppeld.match"
    console.admin.put("/api/groups/night/staff", json={"record": False}).raise_for_status()
    assert outcomes() == [stranger]

    [group] = console.viewer.get("/api/groups").json()
    assert (group["name"], group["people"], group["settings"]["record"]) == ("night/staff", 1, False)
    assert "Never recorded" in console.viewer.get("/people").text
    for wrong in ({"false_alert_rate": 0.9}, {"recrod": True}):
        assert console.admin.put("/api/groups/night/staff", json=wrong).status_code == 422
    console.admin.put("/api/groups/night/staff", json={}).raise_for_status()
    assert read_config(console.home.config).groups == {}


def test_frigates_tight_crops_are_enrolled(console):
    files = []
    for portrait in (HOPPER, COLLINS):
        picture, tight = read_photo(portrait.path), io.BytesIO()
        left, top, width, height = FaceFinder("builtin").detect(picture)[0].box
        PIL.Image.fromarray(picture).crop((left, top, left + width, top + height)).resize((70, 90)).save(tight, "WEBP")
        files.append(("photos", (f"{portrait.name}/1.webp", tight.getvalue())))
    verdicts = console.operator.post("/api/people/import", files=files).json()
    assert [(verdict["outcome"], verdict["warnings"]) for verdict in verdicts] == [("enrolled", [])] * 2


def test_people_are_paged_and_searched_in_any_case(store):
    for name in ["al", "Al", "AL", "Émile", "50%", "bob"]:
        people.ensure_person(store, name)
    paged, after = [], ""
    while page := people.list_people(store, after=after, limit=2):
        paged += [person.name for person in page]
        after = paged[-1]
    assert paged == ["50%", "AL", "Al", "al", "bob", HOPPER.name, "Émile"]
    for search, found in [("éM", ["Émile"]), ("%", ["50%"]), ("_", [])]:
        assert [person.name for person in people.list_people(store, search=search)] == found


def test_times_as_people_type_them():
    assert parse_time("2030-01-01T01:00+01:00") == parse_time(" 2030-01-01T00:00:00Z ") == 1893456000
    assert parse_time("2h", future=True) - parse_time("1d") == pytest.approx(26 * 3600, abs=60)
    assert time.time() - parse_time("30m") == pytest.approx(1800, abs=60)
    for text, days in [("6 months", 182.5), ("6mo", 182.5), ("1 Year", 365), ("2y", 730), ("3 weeks", 21), ("9min", 0)]:
        assert (parse_time(text, future=True) - time.time()) / 86400 == pytest.approx(days, abs=2)
    for text in ("01/02/2030", "0001-01-01", "9999-12-31", "1e9", "6M", "6ms", "9999y", "3 moons"):
        with pytest.raises(DoppelError):
            parse_time(text)
