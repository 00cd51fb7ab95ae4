"""One real daemon, with working and broken cameras, scraped by a real Prometheus."""

import contextlib
import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
import yaml

from alerts import footage
from alerts.servers import AWKWARD, CONFIG, EVENT_SCHEMA, Receiver, serving
from doppeld.tools import scenes
from rig import free_port, wait_for

BROKEN = {
    "black": footage.black,
    "blurred": footage.blurred,
    "no_keyframe": footage.without_keyframes,
    "frozen": footage.frozen,
}


@pytest.fixture(scope="module")
def live(template, scene, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    # She crosses the picture's middle only once she has long been named.
    walks = [scenes.Walk(scenes.HOPPER, 4, 7, across=(0.2, 0.6), heights=(190, 210))]
    walks.append(scenes.Walk(scenes.COLLINS, 13, 3, heights=(190, 210)))
    crossing = str(scenes.record(folder / "crossing.mp4", scenes.render(walks, 18)))
    in_two_days = f"{datetime.now(UTC) + timedelta(days=2):%a}"
    cameras = {
        AWKWARD: {"source": crossing, "zones": {"porch": [[0.52, 0], [1, 0], [1, 1], [0.52, 1]]}},
        "masked": {"source": str(scene), "masks": [[[0.2, 0.1], [0.9, 0.1], [0.9, 0.9], [0.2, 0.9]]]},
        "demanding": {"source": str(scene), "min_face_height": 250},
        "off duty": {"source": str(scene), "schedule": {"time_zone": "UTC", "hours": [in_two_days]}},
        "still": {"source": str(footage.empty_hall(folder / "still.mp4", 20)), "loop": True},
        **{fault: {"source": str(film(folder / f"{fault}.mkv")), "loop": True} for fault, film in BROKEN.items()},
    }
    with contextlib.ExitStack() as running:
        porch, everything, monitor = receivers = [Receiver().start() for _ in range(3)]
        for receiver in receivers:
            running.callback(receiver.stop)
        alerts = {
            "destinations": {"porch": porch.webhook(), "everything": everything.webhook()},
            "rules": {
                "porch": {"to": ["porch"], "events": ["match"], "zones": ["porch"]},
                "all": {"to": ["everything"], "events": ["match", "unknown", "undetermined", "camera.down"]},
            },
            "heartbeat": {"url": monitor.url, "interval_seconds": 1},
        }
        installation = running.enter_context(template.copy(folder / "home"))
        installation.configure(cameras=cameras, alerts=alerts, workers=1)
        daemon = installation.run()
        job = {"job_name": "doppeld", "static_configs": [{"targets": [httpx.URL(daemon.metrics_url).netloc.decode()]}]}
        (config := folder / "prometheus.yml").write_text(
            json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
        )
        address = f"127.0.0.1:{(port := free_port())}"
        options = [f"--config.file={config}", f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"]
        running.enter_context(serving([program("prometheus"), *options], port))

        def query(expression):
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False)
            assert answer.status_code in (200, 503), answer.text
            return answer.json()["data"]["result"] if answer.is_success else []

        def at(camera):
            return [event for event in daemon.events if event["data"].get("camera") == camera]

        for camera in (AWKWARD, "masked", "demanding"):
            daemon.wait_for_log(f"^{re.escape(camera)} has played to its end")
        yield SimpleNamespace(daemon=daemon, query=query, at=at, porch=porch, everything=everything, monitor=monitor)


def test_somebody_already_named_raises_an_event_on_entering_a_zone(live):
    named, entered = [event["data"] for event in live.at(AWKWARD) if event["type"] == "doppeld.match"]
    assert (named["zones"], entered["zones"], entered["entered"]) == ([], ["porch"], True)
    assert named["person"] == entered["person"]
    assert [event["data"] for event in live.porch.wait_for(1)] == [entered]
    assert live.daemon.metric("doppeld_tracks_total", camera=AWKWARD, outcome="match") == 1


def test_masks_schedules_and_the_least_face_size_are_heeded(live):
    assert live.daemon.metric("doppeld_frames_total", camera="masked") > 0
    assert live.daemon.metric("doppeld_frames_total", camera="off duty") == 0
    assert live.at("masked") == live.at("off duty") == []
    assert {event["data"].get("reason") for event in live.at("demanding")} <= {"too_small"}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_camera_that_shows_nothing_is_reported_once(live, fault):
    [event] = wait_for(lambda: live.at(fault), fault, timeout=120)
    assert (event["type"], event["data"]["reason"]) == ("doppeld.camera.down", fault)
    wait_for(lambda: event | {"late": False} in live.everything.taken)
    assert live.daemon.metric("doppeld_camera_up", camera=fault) == 0
    ready = live.daemon.get("/readyz")
    assert (ready.status_code, live.daemon.get("/healthz").status_code) == (503, 200)
    assert f"camera {fault} is down" in ready.text
    assert live.at("still") == []
    assert live.daemon.metric("doppeld_camera_up", camera="still") == 1
    assert live.monitor.requests == [], "one camera never worked, so there is no heartbeat"


def test_events_and_alerts_fit_the_published_schema(live):
    assert {event["type"] for event in live.daemon.events} >= {"doppeld.match", "doppeld.camera.down"}
    example = re.search("```json(.+?)```", (CONFIG.parent / "docs/events.md").read_text(), re.DOTALL)[1]
    for event in (json.loads(example), *live.daemon.events, *live.everything.taken):
        EVENT_SCHEMA.validate(event)
    match = live.daemon.of_type("match")[0]
    assert not EVENT_SCHEMA.is_valid(match | {"type": "doppeld.unknown"})
    assert not EVENT_SCHEMA.is_valid(match | {"data": match["data"] | {"box": [1, 2]}})
    assert set(match["data"]) <= set(EVENT_SCHEMA.schema["$defs"]["MatchData"]["properties"])


def test_the_metrics_follow_the_conventions_and_name_nobody(live, program):
    text = live.daemon.get("/metrics").text
    linted = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stderr
    assert not re.search(r"Hopper|://|\.mp4|track=", text)
    rules = yaml.safe_load((CONFIG / "prometheus-rules.yml").read_text())["groups"][0]["rules"]
    for selector in re.findall(r"doppeld_\w+(?:\{.*?\})?", " ".join(rule["expr"] for rule in rules)):
        wait_for(lambda selector=selector: live.query(selector), selector, timeout=20)
    documented = (CONFIG.parent / "docs/monitoring.md").read_text()
    assert not [name for name in re.findall(r"^# TYPE (doppeld_\w+)", text, re.MULTILINE) if name not in documented]


def test_every_query_of_the_dashboard_finds_data(live):
    dashboard = json.loads((CONFIG / "grafana-dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) > 15
    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        queries.append(f'count by ({label}) ({selector}) and on ({label}) {{{label}!="", job="doppeld"}}')
    for query in queries:
        filled = re.sub(r"\$(instance|camera)", ".*", re.sub(r"\$__(rate_interval|range)", "10m", query))
        wait_for(lambda filled=filled: live.query(filled), filled, timeout=20)
    assert AWKWARD in [series["metric"]["camera"] for series in live.query("doppeld_crops_total > 0")]
