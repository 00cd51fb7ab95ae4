"""The console in a real browser."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from console.support import HOSTILE, PASSWORD, hopper, photo, traces, visit, write_folder
from doppeld.config import Group
from doppeld.config.reading import read_config
from doppeld.status import CameraStatus
from doppeld.store import people
from doppeld.store.photos import list_photos
from doppeld.tools.scenes import COLLINS, HOPPER, Walk, render
from pipeline.webcam import Webcam, jpegs, make_certificate

PATIENCE_MS = 60_000
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails on an error in a script, a breach of the content policy, or a request that leaves the host."""
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))
        yield page
        assert faults == []


def log_in(page, url, name="admin"):
    """By keyboard alone."""
    page.goto(url)
    expect(page.get_by_label("User name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    expect(page.get_by_role("navigation")).to_be_visible()
    page.wait_for_load_state()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).filter(visible=True).last.click()


def go(page, link):
    with page.expect_navigation():
        page.get_by_role("link", name=link).first.click()


def upload(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def test_from_first_login_to_erasing_somebody(installation, scene, page):
    installation.configure(console={"port": 0}, cameras={"hall": {"source": str(scene), "loop": True}})
    daemon = installation.run()
    log_in(page, daemon.wait_for_log(r"http\S+/setup#\S+")[0], "ada")

    press(page, "Enrol a person")
    page.get_by_label("Name", exact=True).fill(COLLINS.name)
    page.get_by_label("Choose photos").set_input_files(
        [upload("two.jpg", photo(HOPPER, COLLINS)), upload("no.jpg", photo())]
    )
    press(page, "Enrol")
    expect(page.get_by_text("no.jpg: no face found")).to_be_visible()

    watching = page.context.new_page()
    watching.goto(f"{daemon.console_url}/alerts?outcome=match")
    expect(watching.get_by_text("live", exact=True)).to_be_visible()
    watching.evaluate("window.notReloaded = true")
    press(page, "Face 2")
    expect(page.get_by_text(f"enrolled as {COLLINS.name}")).to_be_visible()
    alert = watching.get_by_role("link", name=f"{COLLINS.name} at hall").first
    expect(alert).to_be_visible()
    assert watching.evaluate("window.notReloaded")

    page.goto(daemon.console_url + alert.get_attribute("href"))
    watching.close()
    expect(page.locator(".doppelgangers img")).to_have_count(20)
    assert page.get_by_alt_text("Camera crop 1").evaluate("image => image.naturalWidth") > 0
    with page.expect_navigation():
        page.keyboard.press("5")
    expect(page.get_by_text("Rated “sure the same” by ada")).to_be_visible()
    press(page, "Add this view")
    expect(page.get_by_text(f"Added to the photos of {COLLINS.name}")).to_be_visible()

    go(page, COLLINS.name)
    press(page, "Erase")
    expect(page.get_by_text("This cannot be undone")).to_be_visible()
    press(page, "Erase")
    expect(page.get_by_text("1 enrolled")).to_be_visible()
    go(page, "Audit")
    for action in ("enrolled", "viewed", "rated", "erased"):
        expect(
            page.get_by_role("row").filter(has_text=f"ada {action}").filter(has_text="erased person").first
        ).to_be_visible()
    assert traces(installation.home, [COLLINS.name]) == []

    with page.expect_response(lambda reply: reply.url.endswith("/preview") and reply.status == 200):
        go(page, "Live")


def test_hostile_names_stay_text_and_pages_fit_a_phone(serve, crops, page):
    console = serve(cameras={HOSTILE: {"source": "/dev/video0", "zones": {HOSTILE: [[0, 0], [1, 0], [1, 1]]}}})
    details = dict.fromkeys(("name", "group", "reason"), HOSTILE) | {"expires": "1d"}
    person = people.update_person(console.store, "test", hopper(console.store).id, details)
    event_id = console.record(visit("doppeld.match", person, camera=HOSTILE), [crops[HOPPER]])
    page.set_viewport_size({"width": 360, "height": 700})
    log_in(page, f"{console.url}/login?next=//elsewhere.invalid/")
    assert page.url == f"{console.url}/alerts"

    for path in (
        "alerts",
        f"alerts/{event_id}",
        "people",
        f"people/{person.id}",
        "people/groups",
        "audit",
        "live",
        None,
    ):
        page.goto(f"{console.url}/{path}") if path else go(page, "calc")
        assert HOSTILE in page.locator("main").inner_text(), path
        assert page.evaluate("!window.hacked && !document.querySelector('img[src=x]')"), path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path


def test_drawing_areas_and_typing_times(serve, page):
    console = serve(cameras={"door": {"source": "/dev/video0"}})
    console.status.cameras["door"] = CameraStatus(state="up", preview=photo())
    with page.expect_response("**/preview"):
        log_in(page, f"{console.url}/live/door")
    page.get_by_label("Name of a new zone").fill("porch")
    press(page, "Draw a zone")
    for x, y in ((10, 10), (200, 10), (200, 150)):
        page.locator("canvas").click(position={"x": x, "y": y})
    press(page, "Finish and save")
    expect(page.get_by_text("Zone: porch")).to_be_visible()
    press(page, "Draw a mask")
    for key in ("Space", "ArrowRight", "Space", "ArrowDown", "Space", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Mask 1")).to_be_visible()
    door = read_config(console.home.config).cameras["door"]
    (x, y), _, _ = door.masks[0]
    assert door.masks[0][2] == pytest.approx((x + 0.025, y + 0.025), abs=1e-3)
    assert door.zones["porch"][1][0] == pytest.approx(200 / page.locator("canvas").bounding_box()["width"], abs=0.01)

    page.goto(f"{console.url}/people/{hopper(console.store).id}")
    page.get_by_label("Erase on").fill("2099-01-01T09:00")
    with page.expect_navigation():
        press(page, "Save")
    assert hopper(console.store).expires == "2099-01-01T00:00:00.000Z"
    expect(page.get_by_label("Erase on")).to_have_value("2099-01-01T09:00")


def test_filtering_correcting_and_setting_a_group(console, crops, page):
    grace = people.update_person(console.store, "test", hopper(console.store).id, {"group": "staff"})
    console.record(visit("doppeld.match", grace), [crops[HOPPER]])
    console.record(visit("doppeld.unknown"))
    log_in(page, f"{console.url}/alerts")
    page.get_by_label("Person").fill("grace hopper")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'Grace Hopper'?")
    page.get_by_label("Person").fill(grace.name)
    page.keyboard.press("Enter")
    expect(page.locator("#events li")).to_have_count(1)

    go(page, f"{grace.name} at door")
    with page.expect_navigation():
        page.keyboard.press("1")
    press(page, "Not this person")
    expect(page.get_by_text("very like their photos")).to_be_visible()
    press(page, "It is not them")
    expect(page.get_by_text("Noted.")).to_be_visible()
    press(page, "Erase")
    with page.expect_navigation():
        press(page, "Erase")
    expect(page.locator("#events li")).to_have_text([re.compile("Unknown person")])
    assert [photo.correction for photo in list_photos(console.store, grace.id)] == [False, True]

    page.goto(f"{console.url}/people/groups")
    page.get_by_label("When seen").select_option("Never alert or record")
    page.get_by_label("False alerts").select_option("1 in 100")
    with page.expect_navigation():
        press(page, "Save")
    assert read_config(console.home.config).groups == {"staff": Group(record=False, false_alert_rate=0.01)}
    expect(page.get_by_label("False alerts")).to_have_value("0.01")


def test_importing_a_folder_and_taking_the_blind_test(console, page, tmp_path):
    photos = {p.name: {f"{n}.webp": photo(p, variant=n, kind="WEBP") for n in range(2)} for p in (HOPPER, COLLINS)}
    folder = write_folder(tmp_path / "faces", photos | {"train": {"x.webp": photo(HOPPER)}})
    log_in(page, f"{console.url}/people", "operator")
    press(page, "Import")
    page.get_by_label("Folder", exact=True).set_input_files(folder)
    press(page, "Import")
    expect(page.get_by_text("Photos kept: 4. People: 2.")).to_be_visible()

    page.goto(f"{console.url}/compare")
    page.get_by_label("Folder").set_input_files(folder)
    page.get_by_label("Pairs").fill("2")
    press(page, "Start the test")
    for number in (1, 2):
        expect(page.get_by_text(f"Pair {number} of 2")).to_be_visible()
        page.keyboard.press("3")
    expect(page.locator("#legend li")).to_have_text(
        ["The machine: area 1.00, over 2 pairs", "You: area 0.50, over 2 pairs"]
    )
    expect(page.locator(".roc polyline")).to_have_count(2)


def test_testing_a_camera_offers_its_certificate_and_then_the_way_up(console, page, program, tmp_path):
    factory = make_certificate(program("openssl"), tmp_path / "factory.pem")
    upside_down = (frame[::-1, ::-1] for frame in render([Walk(COLLINS, 0, heights=(170, 220))], 2))
    with Webcam(jpegs(upside_down), certificate=factory) as webcam:
        log_in(page, f"{console.url}/live")
        press(page, "Add a camera")
        page.get_by_label("Name", exact=True).fill("porch")
        page.get_by_label("Address").fill(webcam.url("snapshot"))
        press(page, "Test")
        expect(page.get_by_text(factory.fingerprint.replace(":", " "))).to_be_visible()
        press(page, "Trust this certificate")
        expect(page.get_by_text("Its picture is upside down")).to_be_visible()
        press(page, "Correct the picture")
        expect(page.get_by_text("It works: 640×360, mjpeg")).to_be_visible()
        with page.expect_navigation():
            press(page, "Add")
    porch = read_config(console.home.config).cameras["porch"]
    assert (porch.rotate, porch.certificate_sha256) == (180, factory.fingerprint.replace(":", "").lower())


def test_a_face_that_never_moved_is_masked_in_one_click(page, serve):
    console = serve(cameras={"door": {"source": "rtsp://door/", "masks": [[[0, 0], [0.1, 0], [0, 0.1]]]}})
    console.status.cameras = {"door": CameraStatus("up")}
    place = {"box": [300, 100, 60, 80], "frame": {"width": 600, "height": 400}}
    moving, still = (console.record(visit("doppeld.unknown", **place, **more)) for more in ({}, {"motionless": True}))
    assert console.operator.post(f"/api/events/{still}/mask").status_code == 403
    log_in(page, console.url)
    page.goto(f"{console.url}/alerts/{moving}")
    expect(page.get_by_role("button", name="Mask this spot")).to_have_count(0)
    page.goto(f"{console.url}/alerts/{still}")
    page.get_by_role("button", name="Mask this spot").click()
    page.wait_for_url("**/live/door")
    assert console.admin.post(f"/api/events/{still}/mask").status_code == 204
    earlier, added = read_config(console.home.config).cameras["door"].masks
    assert len(earlier) == 3 and added[0] == (0.515, 0.28) and added[2] == (0.585, 0.42)
