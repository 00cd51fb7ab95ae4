"""How quickly pages, lists and commands answer with a large watchlist and history, and what changing them costs.

The usual size is 1,000 people and 100,000 events. `--scale 10` needs about 5 GB of temporary space.
It fails if a page or list takes over 200 ms, or `people` or `events` over 0.5 s.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from workbench import options, report, rig, timed

from doppeld.config import Config
from doppeld.config.console import Console
from doppeld.home import Home
from doppeld.installation.enrolment import Enroller, Submission
from doppeld.installation.models import initialise, open_recognizer
from doppeld.status import Status
from doppeld.store import users
from doppeld.store.database import Store
from doppeld.store.retention import sweep
from doppeld.tools import scenes
from doppeld.web.server import WebServer

TARGET_MS = 200
COMMAND_TARGET_MS = 500
REPEATS = 9
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :count)"


def fill(store, people, count):
    """A fifth of the events are matches, half of them of one regular; 16 cameras; 29 days."""
    Enroller(store, open_recognizer(store), "benchmark").enrol([Submission("regular", "", scenes.HOPPER.path)])
    data = {
        "camera": "camera 0",
        "track": 1,
        "position": 1.0,
        "box": [10, 10, 60, 80],
        "frame": {"width": 1920, "height": 1080},
        "decided_at": 1.5,
        "pose": {"yaw": 1.0, "pitch": 2.0, "roll": 3.0},
        "score": 1.5,
        "zones": [],
    }
    unknown = json.dumps(rig.new_event("doppeld.unknown", time.time(), data))
    evidence = {"frames": 3, "margin": 2.0, "embedding_similarity": 0.6, "list_similarity": 0.5}
    match = json.dumps(rig.new_event("doppeld.match", time.time(), data | {"evidence": evidence}))
    values = {"now": time.time(), "people": people, "count": count, "unknown": unknown, "match": match}
    store.db.execute("PRAGMA cache_size=-400000")
    with store.write() as db:
        values["regular"], values["face"] = db.execute("SELECT person_id, id FROM faces").fetchone()
        db.execute(
            f"{NUMBERS} INSERT INTO people (id, name, group_name, created_at, expires_at)"
            " SELECT 'p' || i, 'Person ' || hex(randomblob(4)), 'group ' || (i % 7), :now, :now + 3600 * (i + 9)"
            " FROM n",
            values | {"count": people},
        )
        db.execute(
            "INSERT INTO faces (person_id, created_at, geometry, jpeg) SELECT people.id, 0, geometry, jpeg"
            " FROM people, faces WHERE faces.id = :face AND people.id != :regular",
            values,
        )
        db.execute(
            "INSERT INTO descriptions SELECT id, fingerprint, description FROM faces, descriptions"
            " WHERE face_id = :face AND id > :face",
            values,
        )
        db.execute(
            f"""{NUMBERS}, visits AS (SELECT i, printf('%036d', i * 7919 % 1000000007) AS id,
                    CASE i % 10 WHEN 0 THEN :regular WHEN 1 THEN 'p' || (i / 10 % :people) END AS person FROM n)
                INSERT INTO events SELECT NULL, id,
                    iif(person NOTNULL, 'doppeld.match', iif(i % 2, 'doppeld.unknown', 'doppeld.undetermined')),
                    :now - 29 * 86400.0 * (:count - i) / :count, 'camera ' || (i / 10 % 16), person,
                    iif(person NOTNULL,
                        json_set(:match, '$.id', id, '$.data.person', json_object('id', person, 'name', '')),
                        json_set(:unknown, '$.id', id))
                FROM visits""",
            values,
        )
        db.execute(
            "INSERT INTO snapshots SELECT events.id, 0, geometry, jpeg FROM events, faces"
            " WHERE faces.id = :face AND type = 'doppeld.match' ORDER BY happened_at DESC LIMIT 2000",
            values,
        )
        db.execute(
            f"{NUMBERS} INSERT INTO audit SELECT NULL, :now, 'ada', 'viewed', 'p' || (i % :people), NULL, '' FROM n",
            values | {"count": count // 10},
        )
        db.execute(
            "INSERT INTO tallies SELECT happened_at / 3600 AS hour, camera, type, '', count(*), 80 FROM"
            " (SELECT CAST(happened_at AS INTEGER) AS happened_at, camera, type FROM events) GROUP BY 1, 2, 3"
        )
    store.checkpoint()
    return values["regular"]


def paths(regular, event):
    filters = [
        "",
        "outcome=match",
        "outcome=possible",
        "camera=camera 3",
        "camera=nowhere",
        "camera=camera 3&outcome=unknown&until=20d",
        "person=regular",
        "person=regular&camera=nowhere",
        "person=p77",
        "person=Person nobody",
        "since=25d&until=24d",
    ]
    return [
        *(f"{base}?{query}" for base in ("/alerts", "/api/events") for query in filters),
        *(f"{base}/people{query}" for base in ("", "/api") for query in ("", "?after=Person F", "?search=absent")),
        *(f"{base}/people/{regular}" for base in ("", "/api")),
        *(f"{base}/audit{query}" for base in ("", "/api") for query in ("", "?person_id=p77")),
        f"/alerts/{event}",
        f"/api/events/{event}/lists",
        "/people/groups",
        "/live",
        "/api/cameras/outcomes?days=30",
    ]


def median_of(work, *arguments):
    runs = [timed(work, *arguments) for _ in range(REPEATS)]
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def command(home, *arguments):
    line = [sys.executable, "-m", "doppeld", "--home", home.path, *arguments]
    subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def measure_answers(client, regular):
    """Returns the slowest one's milliseconds."""

    def get(path):
        assert client.get(path).status_code == (404 if "nobody" in path else 200), path

    report("the first request, which loads the server", **timed(get, "/login"))
    event = client.get("/api/events?outcome=match").json()[0]["event"]["id"]
    answers = {path: median_of(get, path) for path in paths(regular, event)}
    for path, figures in answers.items():
        report(f"GET {path}", **figures)
    times = [figures["ms"] for figures in answers.values()]
    report("pages and lists", count=len(times), median_ms=statistics.median(times), slowest_ms=max(times))
    return max(times)


def measure_changes(client, store, retention):
    upload = {"data": {"name": "newcomer"}, "files": {"photos": scenes.COLLINS.path.read_bytes()}}
    report("enrolling one photo", **timed(lambda: client.post("/api/people", **upload).raise_for_status()))
    report("a sweep with nothing to remove", **timed(sweep, store, retention))
    report("erasing one person, with the wipe", **timed(lambda: client.delete("/api/people/p77").raise_for_status()))
    report("the sweep after that", **timed(sweep, store, retention))


def main():
    scale = options(__doc__).scale
    people, count = 1_000 * scale, 100_000 * scale
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.create()
        initialise(home, "builtin")
        store, config = Store(home), Config(console=Console(port=0))
        regular = fill(store, people, count)
        report("the store", people=people, events=count, megabytes=home.database.stat().st_size / 1e6)
        commands = {name: median_of(command, home, name) for name in ("people", "events")}
        for name, figures in commands.items():
            report(f"doppeld {name}", **figures)
        users.add_user(store, "benchmark", "ada", "admin", "a long password")
        login = {"Authorization": f"Bearer {users.add_token(store, 'benchmark', 'ada', 'benchmark', None)[1]}"}
        server = WebServer(store, config, Status())
        server.start()
        with httpx.Client(base_url=server.url, headers=login, trust_env=False, timeout=600) as client:
            slowest = measure_answers(client, regular)
            measure_changes(client, store, config.retention)
        server.stop()
    return slowest > TARGET_MS or any(figures["ms"] > COMMAND_TARGET_MS for figures in commands.values())


if __name__ == "__main__":
    sys.exit(main())
