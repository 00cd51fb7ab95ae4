"""A whole daemon beside Frigate, with a real broker, restream and browser."""

import itertools
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from console.support import photo
from console.test_browser import browser, go, log_in, page, press, upload  # noqa: F401
from doppeld.store.database import Store
from doppeld.store.frigate import next_due
from doppeld.tools import scenes
from doppeld.tools.scenes import COLLINS, HOPPER, Walk
from frigate.stand_in import USERS, Frigate, message
from pipeline.webcam import make_certificate
from rig import wait_for

TOGETHER = {
    "hopper": Walk(HOPPER, 0.2, 1.6, across=(0.15, 0.3), heights=(130, 170)),
    "collins": Walk(COLLINS, 0.2, 1.6, across=(0.85, 0.7), heights=(130, 170)),
}
HOODED = {"hooded": Walk(None, 0.2, 1.6)}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    walks = {"together": list(TOGETHER.values()), "empty": []}
    return {name: scenes.record(folder / f"{name}.mp4", scenes.render(some, 2)) for name, some in walks.items()}


class Hall:
    """Plays the scene that is asked for into the restream, and has Frigate see the same people."""

    def __init__(self, frigate, restream, clips):
        self.frigate, self.walks = frigate, {}
        restream.play(self._choose(clips), "hall_main", self._detect)

    def _choose(self, clips):
        while True:
            self._playing, self._frames = self.walks, itertools.count()
            yield clips["together" if self._playing is TOGETHER else "empty"]

    def _detect(self, packet):
        seconds, boxes = next(self._frames) / scenes.FPS, {}
        for who, walk in self._playing.items():
            if 0 <= (progress := (seconds - walk.start) / walk.seconds) < 1:
                x, head = np.interp(progress, (0, 1), walk.across), np.interp(progress, (0, 1), walk.heights) / 360
                boxes[who] = (x - head / 3, 0.45 - head / 2, x + head / 3, 1)
        self.frigate.see(boxes)
        return packet


def named(frigate):
    return {(frigate_id.partition("-")[2], name) for frigate_id, name in frigate.written if name}


def test_from_nothing_to_a_named_visit(page, installation, mosquitto, rtsp_server, program, tmp_path, clips):  # noqa: F811
    certificate = make_certificate(program("openssl"), tmp_path / "frigate.pem")
    frigate = installation.enter_context(Frigate(mosquitto.start().port, certificate).start())
    hall = Hall(frigate, rtsp_server.start(), clips)
    installation.configure(console={"port": 0})
    daemon = installation.run()
    log_in(page, daemon.wait_for_log(r"http\S+/setup#\S+")[0], "ada")
    press(page, "Enrol a person")
    page.get_by_label("Name", exact=True).fill(COLLINS.name)
    page.get_by_label("Choose photos").set_input_files([upload("collins.jpg", photo(COLLINS))])
    press(page, "Enrol")
    expect(page.get_by_text(f"enrolled as {COLLINS.name}")).to_be_visible()

    page.goto(f"{daemon.console_url}/live")
    press(page, "Frigate")
    page.get_by_label("Frigate's URL").fill(frigate.url)
    page.get_by_label("Frigate's admin").fill("admin")
    page.get_by_label("Admin's password").fill(USERS["admin"][0])
    page.get_by_label("MQTT broker's URL").fill(f"mqtt://127.0.0.1:{mosquitto.port}")
    press(page, "Connect")
    expect(page.get_by_text(certificate.fingerprint.replace(":", " "))).to_be_visible()
    press(page, "Trust this certificate")
    expect(page.get_by_text("Turn off Frigate's own face recognition")).to_be_visible()
    expect(page.get_by_label("shed")).to_be_disabled()
    page.get_by_label("yard").uncheck()
    page.get_by_text("Restream settings").click()
    page.get_by_label("Restream's port").fill(str(rtsp_server.port))
    press(page, "Add cameras")
    expect(page.locator("[data-camera=hall] [data-state]")).to_have_text("up")

    hall.walks = TOGETHER
    wait_for(lambda: len(named(frigate)) >= 2, lambda: f"two names: {frigate.written} {daemon.log} {daemon.events}")
    hall.walks = HOODED
    [faceless, *_] = wait_for(lambda: [each for each in daemon.events if each["data"].get("reason") == "no_face"])
    assert named(frigate) == {("hopper", HOPPER.name), ("collins", COLLINS.name)}
    hall.walks = {}
    frigate.stop()
    expect(page.get_by_text("Frigate: the connection was refused")).to_be_visible()
    page.goto(f"{daemon.console_url}/alerts/{faceless['id']}")
    expect(page.get_by_role("heading", name="Somebody at hall, face not seen")).to_be_visible()
    assert USERS["admin"][0] not in "".join(daemon.log)


def test_waking_a_frozen_frigate_and_restarts(installation, frigate, mosquitto, rtsp_server, clips):
    hall = Hall(frigate, rtsp_server.start(), clips)
    installation.command("enroll", COLLINS.name, COLLINS.path, "--group", "family")
    installation.configure(
        frigate=frigate.settings(timeout_seconds=600),
        cameras={"door": {"source": rtsp_server.url("hall_main"), "frigate_camera": "hall"}},
        groups={"family": {"record": False}},
    )
    daemon = installation.run()

    def is_resting():
        """Whether any frame goes undecoded in the time of one keyframe to the next."""
        before, frames = daemon.metric("doppeld_frames_total", fate="idle"), daemon.metric("doppeld_frames_total")
        wait_for(lambda: daemon.metric("doppeld_frames_total") > frames + 2 * scenes.FPS)
        return daemon.metric("doppeld_frames_total", fate="idle") > before + scenes.FPS

    wait_for(is_resting, "the camera to rest")
    frigate.publish(b"\xff not JSON")
    frigate.publish(message("new", "1-creeping", time.time(), (0.4, 0.1, 0.6, 0.9), position_changes=0))
    wait_for(lambda: not is_resting(), "the camera to wake")

    frigate.stop()
    mosquitto.stop()
    daemon.wait_for_log("Frigate's broker: ")
    mosquitto.start()
    frigate.start()
    daemon.wait_for_log("Frigate's broker works again")
    frigate.answering.clear()
    hall.walks = TOGETHER
    [match, *_] = daemon.wait_for_events("match")
    assert match["data"]["person"]["name"] == HOPPER.name
    store = Store(installation.home)
    wait_for(lambda: next_due(store), "a label to wait")
    assert frigate.written == []

    hall.walks = {}
    daemon.stop()
    frigate.stop()
    frigate.sessions.clear()
    frigate.start()
    installation.run()
    wait_for(lambda: not next_due(store), "the label")
    assert named(frigate) == {("hopper", HOPPER.name)}
