"""Listing, exporting, streaming and reviewing events."""

import csv
import io
import json
import random
import time
from typing import get_args

import pytest

from console.support import HOSTILE, hopper, visit
from doppel.visits.decisions import Reason
from doppeld import events, headlines
from doppeld.advice import explain_reason
from doppeld.config.console import Retention
from doppeld.store import audit, people
from doppeld.store.events import Filter, add_event, list_events
from doppeld.tools.scenes import COLLINS, HOPPER
from doppeld.web.evidence import in_plain_words
from rig import new_event


def test_every_filter_pages_as_a_plain_search_would(store):
    dice, grace = random.Random(0), hopper(store)
    other = people.get_person(store, people.ensure_person(store, "Other"))
    stored = []
    with store.write():
        for _ in range(300):
            kind = dice.choice(["doppeld.match", "doppeld.possible", "doppeld.unknown", "doppeld.undetermined"])
            named = [dice.choice([grace, other])] if kind in ("doppeld.match", "doppeld.possible") else []
            event = visit(kind, *named, camera=dice.choice("ab")) | {"time": events.timestamp(dice.randrange(40) / 4)}
            add_event(store, event, [], Retention())
            stored.append((event, named[0].id if named else None))
    for _ in range(60):
        outcomes = dice.sample(["match", "possible", "unknown", "camera.up"], dice.randrange(3))
        wanted = Filter(dice.choice([None, grace.id]), dice.choice([None, "a"]), outcomes, dice.randrange(4), 8)
        expected = [
            event["id"]
            for event, person in sorted(stored, key=lambda pair: pair[0]["time"])
            if wanted.person_id in (None, person)
            and wanted.camera in (None, event["data"]["camera"])
            and (not outcomes or event["type"].removeprefix("doppeld.") in outcomes)
            and wanted.since <= events.unix_time(event) < wanted.until
        ]
        listed, before = [], None
        while page := list_events(store, wanted, before=before, limit=7):
            listed, before = listed + [record.event["id"] for record in page], page[-1].cursor
        assert listed == expected[::-1]


def test_the_command_and_the_api_list_alike_under_the_current_name(installation, console):
    grace = hopper(console.store)
    console.record(visit("doppeld.unknown"))
    console.record(visit("doppeld.match", grace, ago=7200))
    wanted = console.record(visit("doppeld.match", grace))
    installation.command("people", grace.name, "--rename", "Admiral")
    [printed] = installation.records("events", "--person", "Admiral", "--since", "1h")
    [served] = console.viewer.get("/api/events", params={"person": "Admiral", "since": "1h"}).json()
    assert printed == served["event"]
    assert (printed["id"], printed["data"]["person"]["name"]) == (wanted, "Admiral")
    for query in ("outcome=nonsense", "before=x", "since=x", "limit=0", "camera=%00"):
        assert console.viewer.get(f"/api/events?{query}").status_code == 422


def test_every_kind_of_event_has_a_page_and_a_row(console):
    grace = hopper(console.store)
    others = [
        ("doppeld.camera.down", {"camera": "door", "reason": "stalled", "detail": "it sends no video"}),
        ("doppeld.camera.up", {"camera": "door"}),
        ("doppeld.unwatched", {"since": events.timestamp(0), "seconds": 9}),
    ]
    made = [visit("doppeld.match", grace), visit("doppeld.possible", grace), visit("doppeld.unknown")]
    made += [
        visit("doppeld.undetermined", reason="too_small"),
        *(new_event(k, time.time(), d) for k, d in others),
    ]
    for event in made:
        assert headlines.headline(event) in console.operator.get(f"/alerts/{console.record(event)}").text
        assert headlines.headline(event) in console.viewer.get("/alerts").text
    assert len(console.operator.get("/api/events.csv").text.splitlines()) == 1 + len(made)


def test_hostile_text_stays_text_in_csv(console):
    grace = people.update_person(console.store, "test", hopper(console.store).id, {"name": HOSTILE, "group": "＋1"})
    event_id = console.record(visit("doppeld.match", grace, camera="@door;=1", score=-0.5))
    console.operator.put(f"/api/events/{event_id}/hold", json={"reason": "-2+3"}).raise_for_status()
    [row] = csv.DictReader(io.StringIO(console.operator.get("/api/events.csv").content.decode("utf-8-sig")))
    cells = [row[column] for column in ("person", "group", "camera", "hold", "score")]
    assert cells == [f"'{HOSTILE}", "'＋1", "'@door;=1", "'-2+3", "-0.5"]


def test_the_stream_gives_new_events_and_resumes_without_loss(console):
    def next_message(lines):
        number = next(line for line in lines if line.startswith("id: "))
        return number.removeprefix("id: "), json.loads(next(lines).removeprefix("data: "))

    console.record(visit("doppeld.unknown"))
    first, missed = visit("doppeld.unknown"), visit("doppeld.unknown", camera="line\u2028break")
    with console.viewer.stream("GET", "/api/events/stream") as stream:
        lines = stream.iter_lines()
        assert (next(lines), next(lines)) == ("retry: 2000", "id: 1")
        console.record(first)
        number, received = next_message(lines)
    assert received == first
    console.record(missed)
    with console.viewer.stream("GET", "/api/events/stream", headers={"Last-Event-ID": number}) as stream:
        lines = stream.iter_lines()
        assert (next(lines), next(lines)) == ("retry: 2000", f"id: {number}")
        assert next_message(lines)[1] == missed


def test_undetermined_visits_are_counted_with_advice(console):
    for _ in range(2):
        console.record(visit("doppeld.undetermined", reason="too_small"))
    console.record(visit("doppeld.undetermined", reason="blurred", ago=9 * 86400))
    console.record(visit("doppeld.match", hopper(console.store)))
    console.record(visit("doppeld.match", hopper(console.store), entered=True))
    door = console.viewer.get("/api/cameras/outcomes").json()["door"]
    [cause] = door["causes"]
    assert (door["match"], door["undetermined"], cause["visits"]) == (1, 2, 2)
    assert "about 20 px" in cause["advice"]


@pytest.mark.parametrize(
    ("score", "words"), [(3.28, "one stranger in 2,000 "), (400, "under one stranger in a million")]
)
def test_a_score_is_explained_as_odds(store, score, words):
    assert words in " ".join(in_plain_words(visit("doppeld.match", hopper(store), score=score)))


def test_each_reason_has_advice_of_its_own():
    reasons = [*get_args(Reason), "from a later release"]
    assert len({explain_reason(reason, 20) for reason in reasons}) == len(reasons)


def test_nothing_is_learnt_until_an_operator_rates_and_then_asks(console, crops):
    grace, operator = hopper(console.store), console.operator
    right, wrong = (
        f"/api/events/{console.record(visit('doppeld.match', grace), [crops[p]])}" for p in (HOPPER, COLLINS)
    )

    def kinds():
        return [photo["correction"] for photo in operator.get(f"/api/people/{grace.id}").json()["photos"]]

    assert operator.post(f"{right}/enrolment", json={}).status_code == 409
    assert operator.post(f"{wrong}/correction", json={}).status_code == 409
    assert operator.put(f"{right}/rating", json={"rating": 6}).status_code == 422
    assert operator.put(f"{right}/rating", json={"rating": 5}).json()["rated_by"] == "operator"
    operator.put(f"{wrong}/rating", json={"rating": 1})
    assert operator.post(f"{wrong}/enrolment", json={}).status_code == 409
    assert kinds() == [False]

    assert operator.post(f"{right}/enrolment", json={}).json()["outcome"] == "enrolled"
    correction = operator.post(f"{wrong}/correction", json={}).json()["photo_id"]
    assert kinds() == [False, False, True]
    [(lapses,)] = console.store.db.execute("SELECT expires_at FROM faces WHERE negative")
    assert lapses == pytest.approx(time.time() + 90 * 86400, abs=600)
    operator.delete(f"/api/photos/{correction}").raise_for_status()
    assert kinds() == [False, False]

    actions = {(entry.actor, entry.action) for entry in audit.list_entries(console.store, person=grace.id)}
    assert actions >= {("operator", action) for action in ("viewed", "rated", "enrolled", "corrected")}

    shared = [sum(one["shared"] for one in operator.get(f"{path}/lists").json()["seen"]) for path in (right, wrong)]
    assert shared[0] > shared[1]


def test_a_correction_that_resembles_the_person_is_queried(console, crops):
    path = f"/api/events/{console.record(visit('doppeld.match', hopper(console.store)), [crops[HOPPER]])}"
    console.operator.put(f"{path}/rating", json={"rating": 2})
    assert console.operator.post(f"{path}/correction", json={}).status_code == 428
    assert console.operator.post(f"{path}/correction", json={"insist": True}).json()["photo_id"]
    console.operator.put(f"{path}/rating", json={"rating": 4})
    assert "remove that first" in console.operator.post(f"{path}/enrolment", json={}).json()["reason"]


def test_a_correction_stops_the_naming_until_it_is_removed(installation, console, crops, scene):
    """The generated scene has no look-alike, so the operator insists that Grace Hopper's own face is not hers."""
    path = f"/api/events/{console.record(visit('doppeld.match', hopper(console.store)), [crops[HOPPER]])}"
    console.operator.put(f"{path}/rating", json={"rating": 1})
    photo_id = console.operator.post(f"{path}/correction", json={"insist": True}).json()["photo_id"]
    assert installation.records("scan", scene)[0]["data"].get("reason") == "corrected"
    console.operator.delete(f"/api/photos/{photo_id}").raise_for_status()
    assert installation.records("scan", scene)[0]["type"] == "doppeld.match"


def test_a_stranger_can_be_enrolled_only_if_crops_are_kept(serve, crops):
    console = serve(retention={"unknown_face_hours": 2})
    kept, unkept = console.record(visit("doppeld.unknown"), [crops[COLLINS]]), console.record(visit("doppeld.unknown"))
    assert console.operator.post(f"/api/events/{unkept}/enrolment", json={"name": "Eileen"}).status_code == 404
    assert (
        console.operator.post(f"/api/events/{kept}/enrolment", json={"name": "Eileen"}).json()["outcome"] == "enrolled"
    )
    assert people.find_person(console.store, "Eileen").photos == 1
