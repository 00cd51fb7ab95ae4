"""From nothing to a named visit, in the console alone."""

import itertools
import shlex
import subprocess
import sys
from datetime import timedelta

from playwright.sync_api import expect

from console.support import HOSTILE
from console.test_browser import OFFLINE, go, log_in, press
from doppeld.tools.scenes import HOPPER
from hosts.network import Network
from onvif import device as stand_in
from onvif.device import ELSEWHERE, LOGIN, Device
from pipeline.webcam import make_certificate


def open_finder(page, daemon):
    log_in(page, daemon.wait_for_log(r"http\S+/setup#\S+")[0], "ada")
    go(page, "Live")
    press(page, "Find a camera")


def list_streams(page, password=LOGIN[1]):
    page.get_by_label("ONVIF user").fill(LOGIN[0])
    page.get_by_label("ONVIF password").fill(password)
    press(page, "List its streams")


def test_from_a_host_and_a_login_to_a_named_visit(installation, rtsp_server, scene, page, program, tmp_path):
    rtsp_server.start(login=LOGIN)
    rtsp_server.play(itertools.repeat(scene), "main")
    profiles = [
        (HOSTILE, 320, 180, f"rtsp://{ELSEWHERE}:{rtsp_server.port}/off"),
        ("main", 640, 360, f"rtsp://{ELSEWHERE}:{rtsp_server.port}/main?channel=1&subtype=0"),
    ]
    certificate = make_certificate(program("openssl"), tmp_path / "camera.pem")
    installation.configure(console={"port": 0})
    daemon = installation.run()
    open_finder(page, daemon)

    with Device(certificate=certificate, profiles=profiles, clock_error=timedelta(days=-9000)) as device:
        page.get_by_label("Camera's host").fill(device.address)
        list_streams(page, "not it")
        expect(page.get_by_text(certificate.fingerprint.replace(":", " "))).to_be_visible()
        press(page, "Trust this certificate")
        expect(page.get_by_text("It refuses the user name or password")).to_be_visible()
        list_streams(page)
        main, off = (page.locator("#onvif-streams form").nth(index) for index in (0, 1))
        expect(main.get_by_alt_text("The picture of main")).to_have_js_property("naturalWidth", 640)
    expect(off).to_contain_text(HOSTILE[:80].strip())
    expect(off).to_contain_text("No picture: it has no stream at that path")
    assert not page.evaluate("window.hacked")

    off.get_by_role("button", name="Adjust").click()
    expect(page.get_by_label("Address")).to_have_value(rtsp_server.url("off"))
    expect(page.locator("#add")).to_contain_text("It has no stream at that path")
    press(page, "Cancel")

    main.get_by_role("button", name="Add").click()
    expect(main).to_contain_text("Added")
    with page.expect_navigation():
        press(page, "Done")
    expect(page.get_by_role("link", name="Acme Porch 4K")).to_be_visible()
    go(page, "Alerts")
    expect(page.get_by_role("link", name=f"{HOPPER.name} at Acme Porch 4K").first).to_be_visible()
    assert "p@ss" not in "".join(daemon.log)


def test_a_search_finds_a_camera_on_another_host(installation, browser, program, tmp_path):
    """The daemon and the browser are in a network namespace, so no probe reaches a real network."""
    with Network(program, tmp_path) as network:
        here, there = network.host("10.9.0.1"), network.host("10.9.0.2")
        chromium = tmp_path / "chromium"
        chromium.write_text(f'#!/bin/sh\nexec {shlex.join([*here, program("chromium")])} "$@"\n')
        chromium.chmod(0o700)
        command = [*there, sys.executable, stand_in.__file__, "10.9.0.2", "2020"]
        camera = network.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        network.callback(camera.terminate)
        installation.configure(console={"port": 0})
        daemon = installation.start("run", prefix=here)
        assert camera.stdout.readline()
        page = network.enter_context(browser.browser_type.launch(executable_path=chromium, args=OFFLINE)).new_page()
        open_finder(page, daemon)

        press(page, "Search the network")
        expect(page.get_by_text("No camera answered")).to_be_visible()
        network.connect("10.9.0.1", "10.9.0.2")
        press(page, "Search the network")
        expect(page.get_by_label("Cameras found").get_by_role("listitem")).to_have_text(
            ["<b>Gate camera G-110.9.0.2Choose"]
        )
        press(page, "Choose 10.9.0.2")
        expect(page.get_by_label("Camera's host")).to_have_value("http://10.9.0.2:2020/onvif/device_service")
        list_streams(page)
        expect(page.locator("#onvif-streams bdi")).to_have_text(["main", "sub"])

        page.get_by_label("Camera's host").fill("10.9.0.2")  # its port is one of the usual ones
        expect(page.locator("#onvif-streams bdi")).to_have_count(0)
        list_streams(page)
        expect(page.locator("#onvif-streams bdi")).to_have_text(["main", "sub"])
