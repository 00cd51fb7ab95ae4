"""One real matcher sends a backlog to receivers that are slow, busy or particular."""

import contextlib
import json
import re
import threading
import time
from types import SimpleNamespace

import httpx
import pytest
import yaml
from aiosmtpd.controller import Controller

from alerts.servers import CONFIG, Mailbox, Receiver, Site, serving
from rig import free_port, wait_for

CLOUDEVENTS = "application/cloudevents+json"
QUICK = {"timeout_seconds": 1}


def after(seconds):
    return lambda body: (body and time.sleep(seconds)) or 200


def ntfy(running, program, folder):
    """As it is when just installed, with no place for attachments."""
    (config := folder / "ntfy.yml").write_text(json.dumps({"listen-http": f"127.0.0.1:{(port := free_port())}"}))
    running.enter_context(serving([program("ntfy"), "serve", "--config", config], port))
    return f"127.0.0.1:{port}"


def alertmanager(running, program, folder, pager):
    """With the route in the docs."""
    manual = (CONFIG.parent / "docs/alerts.md").read_text()
    settings = yaml.safe_load(re.search("```yaml(.+?)```", manual, re.DOTALL)[1])
    settings["receivers"][0]["webhook_configs"][0]["url"] = pager.url
    (config := folder / "alertmanager.yml").write_text(json.dumps(settings))
    address = f"127.0.0.1:{(port := free_port())}"
    options = [f"--config.file={config}", f"--storage.path={folder}", f"--web.listen-address={address}"]
    running.enter_context(serving([program("prometheus-alertmanager"), *options, "--cluster.listen-address="], port))
    return f"http://{address}"


@pytest.fixture(scope="module")
def live(template, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("receivers")
    with contextlib.ExitStack() as running:
        names = ("ordered", "slow", "frozen", "slow_phone", "late_phone", "busy_phone", "proxy", "pager")
        made = SimpleNamespace(**{name: Receiver().start() for name in names})
        for receiver in vars(made).values():
            running.callback(receiver.stop)
        made.thaw = threading.Event()
        running.callback(made.thaw.set)
        made.slow.answer = made.late_phone.answer = after(1.3)
        made.slow_phone.answer = after(4.3)
        made.frozen.answer = lambda body: 200 if made.thaw.is_set() else made.thaw.wait() and 503
        made.busy_phone.answer = lambda body: 200 if made.busy_phone.requests else (429, {"Retry-After": "3"})
        made.mailbox = Mailbox()
        (smtp := Controller(made.mailbox, "127.0.0.1", free_port())).start()
        running.callback(smtp.stop)
        made.ntfy = ntfy(running, program, folder)

        def apprise(url, **settings):
            return {"type": "apprise", "url": url} | settings

        recipients = "from=doppeld@example.org&to=me@example.org,gone@example.org"
        copied = "from=doppeld@example.org&to=you@example.org&cc=gone@example.org"
        destinations = {
            "ordered": made.ordered.webhook(content_type=CLOUDEVENTS),
            "slow": made.slow.webhook(**QUICK),
            "frozen": made.frozen.webhook(**QUICK),
            "slow_phone": apprise(f"json://127.0.0.1:{made.slow_phone.port}/"),
            "late_phone": apprise(f"json://127.0.0.1:{made.late_phone.port}/", **QUICK),
            "busy_phone": apprise(f"json://127.0.0.1:{made.busy_phone.port}/"),
            "mail": apprise(f"mailto://127.0.0.1:{smtp.port}?{recipients}", **QUICK),
            "copied": apprise(f"mailto://127.0.0.1:{smtp.port}?{copied}"),
            "ntfy": apprise(f"ntfy://{made.ntfy}/door?mode=private"),
            "on_call": {"type": "alertmanager", "url": alertmanager(running, program, folder, made.pager)},
        }
        rules = {
            "faces": {"events": ["match"]},
            "rest": {"to": ["ordered"], "events": ["camera.down", "camera.up", "unknown"]},
        }
        installation = running.enter_context(template.copy(folder / "home"))
        installation.configure(alerts={"destinations": destinations, "rules": rules})
        installation.environment |= {"http_proxy": made.proxy.url, "no_proxy": "", "NO_PROXY": ""}
        made.site = site = Site(installation.home)
        site.open(destinations=destinations, rules=rules)
        made.changes = [site.record(kind, detail="it is dark") for kind in ("camera.down", "camera.up") * 2]
        made.unknown = site.record("unknown")
        made.matches = [site.match("Ada", at=time.time() - 84), site.match("Bea", supersedes=made.unknown["id"])]
        site.stop()
        made.matcher = installation.start("match")
        yield made


def given_up(live, name):
    return live.matcher.metric("doppeld_alerts_expired_total", destination=name, reason="unconfirmed")


def test_changes_of_state_keep_their_order_and_late_is_true_to_the_event(live):
    arrived = {event["id"]: event for event in live.ordered.wait_for(7)}
    for expected in (live.changes, [live.unknown, live.matches[1]]):
        ids = [event["id"] for event in expected]
        assert [key for key in arrived if key in ids] == ids
    assert arrived[live.matches[0]["id"]]["late"] is True
    assert {request.headers["content-type"] for request in live.ordered.requests} == {CLOUDEVENTS}


def test_a_receiver_that_answers_too_late_gets_every_alert_and_none_over_three_times(live):
    wait_for(lambda: given_up(live, "slow") == given_up(live, "late_phone") == 2)
    sent = [event["id"] for event in live.slow.wait_for(6)]
    assert sorted(sent) == sorted([event["id"] for event in live.matches] * 3)
    assert sent[0] != sent[1]
    assert len(live.late_phone.wait_for(6)) == 6


def test_a_receiver_that_froze_for_longer_than_that_loses_nothing(live):
    wait_for(lambda: live.matcher.metric("doppeld_alert_failures_total", destination="frozen") >= 5)
    assert "alerts do not reach frozen" in live.matcher.get("/readyz").text
    live.thaw.set()
    assert {event["id"] for event in live.frozen.wait_for(2)} == {event["id"] for event in live.matches}


def test_apprise_waits_as_long_as_a_webhook_and_uses_no_proxy_in_the_clear(live):
    wait_for(lambda: "slow_phone" not in live.site.waiting())
    assert len(live.slow_phone.requests) == 2
    assert live.proxy.requests == []


def test_apprise_heeds_retry_after(live):
    assert all(message["attachments"] for message in live.busy_phone.wait_for(2))
    assert live.busy_phone.requests[1].at - live.busy_phone.requests[0].at >= 3


def test_one_bad_recipient_does_not_repeat_an_alert_to_the_others(live):
    wait_for(lambda: given_up(live, "mail") == 2 and "copied" not in live.site.waiting())
    assert sorted(mail["subject"].split()[-3] for mail in live.mailbox.messages) == ["Ada", "Ada", "Bea", "Bea"]


def test_ntfy_gets_the_text_when_it_refuses_the_picture(live):
    wait_for(lambda: "ntfy" not in live.site.waiting())
    lines = httpx.get(f"http://{live.ntfy}/door/json?poll=1", trust_env=False).text.splitlines()
    assert sorted(json.loads(line)["title"].split()[-3] for line in lines) == ["Ada", "Bea"]
    live.matcher.wait_for_log("without its picture.*attachments not allowed")


def test_the_documented_alertmanager_route_pages_for_each_visitor(live):
    assert sorted(page["commonLabels"]["person"] for page in live.pager.wait_for(2)) == ["Ada", "Bea"]
