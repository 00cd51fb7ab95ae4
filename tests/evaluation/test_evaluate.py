import json
import re
import shutil
import stat
import sys

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from doppel.errors import DoppelError
from doppel.evaluation.baselines import subspaces
from doppel.evaluation.data.datasets import read_folder
from doppel.evaluation.experiments.overlap import refuse_known_people
from doppel.evaluation.experiments.run import EXPERIMENTS
from doppel.evaluation.methods import Feature
from doppel.evaluation.roc import Roc
from doppel.finder import FaceFinder
from doppel.library import Library
from doppeld.cli import evaluate, main
from doppeld.tools.feature_cache import FeatureCache
from rig import Installation

HOSTILE = "<img src=x onerror=alert(1)> & co"
QUICK = ("--only", "verification", "--methods", "lbp")


@pytest.fixture(scope="module")
def offline(template):
    """With the builtin pack alone."""
    return Installation(template.home.path, DOPPELD_MODELS_DIR="")


@pytest.fixture(scope="module")
def people(make_people, tmp_path_factory):
    folder = make_people(tmp_path_factory.mktemp("data") / HOSTILE, [f"person {n}" for n in range(11)], 4)
    cv2.imwrite(folder / "person 0/wall.png", np.full((90, 90), 120, np.uint8))
    (folder / "person 1/cut short.jpg").write_bytes((folder / "person 1/0.jpg").read_bytes()[:300])
    return folder


@pytest.fixture(scope="module")
def out(offline, people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    (folder / "known.csv").write_text(f"a,b\n{people}/person 2,{people}/person 4\n")
    done = offline.command("evaluate", people, "--out", folder, "--pairs", 80, "--look-alikes", folder / "known.csv")
    assert "The opencv pack is not installed" in done.stderr
    assert "cut short.jpg" in done.stderr
    return folder


def results(folder):
    return json.loads((folder / "report.json").read_text())["datasets"][0]


def test_every_experiment_and_method_is_run(out):
    dataset = results(out)
    assert tuple(dataset["experiments"]) == evaluate.EXPERIMENTS == tuple(EXPERIMENTS)
    rows = dataset["experiments"]["look-alikes"]["ordinary"]["methods"]
    assert {row["method"] for row in rows} == set(evaluate.METHODS) - {"opencv"} | {"builtin-network"}
    assert {row["title"] for row in rows if row["family"] == "subspace"} == set(subspaces.NAMES)
    assert all(row["equal_error"]["mean"] < 35 for row in rows)


def test_photos_with_no_face_count_against_every_method(out):
    dataset = results(out)
    assert dataset["undetected"] == ["person 0/wall.png", "person 1/cut short.jpg"]
    protocol = dataset["experiments"]["verification"]["protocols"][0]
    assert protocol["same"] == 11 * 6 + 2 * 4
    for row in protocol["methods"]:
        assert row["unscored"] >= 8
        assert 65 < row["accuracy"] <= 100 * 66 / 74 + 0.01


def test_lists_of_one_person_keep_their_order(out):
    found = results(out)["experiments"]
    np.testing.assert_allclose(np.sum(found["ranks"]["same"], 1), 1, atol=1e-3)
    assert np.trace(found["ranks"]["same"]) > np.trace(found["ranks"]["different"])
    eq3 = next(row for row in found["verification"]["protocols"][0]["methods"] if row["method"] == "eq3")
    assert found["measures"]["measures"][0]["accuracy"] == found["size"]["sizes"][-1]["eq3"]["accuracy"]
    assert found["slicing"]["searches"][0]["eq3"]["accuracy"] == eq3["accuracy"]


def test_no_model_is_tested_on_the_look_alikes_that_it_mined(out):
    found = results(out)["experiments"]["look-alikes"]
    every = {row["method"] for row in found["ordinary"]["methods"]}
    left_out = {each["mined_with"]: every - {row["method"] for row in each["methods"]} for each in found["mined"]}
    assert left_out == {"dlib ResNet": {"builtin", "builtin-network"}, "Gabor (C1)": {"gabor"}}
    assert {each["labels"] for each in found["mined"]} == {"model-labelled"}


def test_the_report_needs_no_other_file_and_fits_a_phone(out, program, tmp_path):
    alone = shutil.copy(out / "report.html", tmp_path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(f"file://{alone}")
        assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
        assert not complaints
        assert page.locator("h2").all_inner_texts() == [HOSTILE, "Known look-alikes", "Sources"]
        assert page.locator("section").count() == len(evaluate.EXPERIMENTS)
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) > 20 and all(widths)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_all_that_it_writes_is_private(out):
    written = [out / "report.html", out / "report.json", out / "cache", *(out / "cache").iterdir()]
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in written)


def test_a_second_run_repeats_the_first_and_can_leave_faces_out(offline, people, out, tmp_path):
    options = ("--cache", out / "cache", "--pairs", 80, "--only", "verification,examples", "--no-faces")
    *headlines, files = offline.records("evaluate", people, "--out", tmp_path, *options)
    first = results(out)["experiments"]["verification"]
    assert results(tmp_path)["experiments"]["verification"] == first
    assert headlines[0]["accuracy"] == {row["method"]: row["accuracy"] for row in first["protocols"][0]["methods"]}
    assert files["html"] == str(tmp_path / "report.html")
    assert "image/jpeg" in (out / "report.html").read_text()
    assert "image/jpeg" not in (tmp_path / "report.html").read_text()


def test_the_cache_works_once_for_each_content_and_dependency(make_people, tmp_path):
    folder, calls = make_people(tmp_path / "people", "ab", 1), []

    def heights(depends_on):
        cache = FeatureCache(tmp_path, FaceFinder)
        feature = Feature("Height", "builtin", lambda face: calls.append(1) or face.height, depends_on, float)
        return cache.values(feature, read_folder(folder).photos), len(calls), cache.close()

    first, count, _ = heights("")
    (folder / "a").rename(folder / "c")
    assert (count, *heights("")[:2]) == (2, first[::-1], 2)
    cv2.imwrite(folder / "c/0.jpg", cv2.resize(cv2.imread(folder / "c/0.jpg"), None, fx=2, fy=2))
    assert heights("")[:2] == ([first[1], pytest.approx(2 * first[0], rel=0.15)], 3)
    assert heights("another Library")[1] == 5


def test_people_of_the_library_are_left_out_by_face_and_refused_by_name_or_photo(offline, make_people, tmp_path):
    names = [f"{n:03}" for n in range(11)] + ["Ann Lee"]
    sources = make_people(tmp_path / "library", names, 1, seed=1)
    (make_people(tmp_path / "face", ["Bo", "Cy"], 3, seed=1) / "Bo/0.jpg").unlink()  # the Library's own photo
    offline.command("evaluate", tmp_path / "face", "--library", sources, "--out", tmp_path, *QUICK)
    used = json.loads((tmp_path / "report.json").read_text())["library"]
    assert used["left_out"]["000"] == "Bo"
    assert used["people"] == len(names) - len(used["left_out"])

    library = max(map(Library.open, tmp_path.glob("cache/*.library")), key=lambda each: each.size)
    shutil.copy(sources / "004/0.jpg", make_people(tmp_path / "known", ["ann_lee", "001", "002"], 1, 2) / "002/x.jpg")
    with pytest.raises(DoppelError, match=re.escape("2 of the people in known (002, ann_lee)")):
        refuse_known_people(library, read_folder(tmp_path / "known"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-k", "0"), "not a whole number from 1"),
        (("-k", "9999", *QUICK), "the Library has only"),
        (("--only", "everything"), "not a list of some of verification"),
        (("--methods", "opencv"), "the opencv pack is not installed"),
    ],
)
def test_bad_options_get_one_line(offline, people, tmp_path, options, message):
    assert message in offline.refusal("evaluate", people, *options, "--out", tmp_path)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mahotas", None)
    with pytest.raises(SystemExit, match=re.escape("pip install '.[eval]'")):
        main(["evaluate", "."])


def test_london_is_refused_with_the_default_library_even_when_resaved(offline, shared, tmp_path):
    for path in shared.glob("data/london/00[12]/*.jpg"):
        (tmp_path / "set" / path.parent.name).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(tmp_path / "set" / path.parent.name / path.name, cv2.imread(path))
    assert "2 of the people in set (001, 002)" in offline.refusal(
        "evaluate", tmp_path / "set", *QUICK, "--out", tmp_path
    )


def test_it_agrees_with_verify_on_real_pairs(offline, shared, tmp_path):
    rows = (shared / "data/lfw-pairs.csv").read_text().splitlines()[1:600:12]
    (tmp_path / "lfw").symlink_to(shared / "data/lfw")
    (tmp_path / "pairs.csv").write_text("\n".join(["a,b,same,fold", *rows]))
    verified = offline.records("verify", "--pairs", tmp_path / "pairs.csv", "--method", "doppelganger")
    curve = Roc.of([record["score"] for record in verified], [row.split(",")[2] == "1" for row in rows])
    offline.command("evaluate", tmp_path / "pairs.csv", "--out", tmp_path, *QUICK[:3], "doppelganger")
    (row,) = results(tmp_path)["experiments"]["verification"]["protocols"][0]["methods"]
    assert row["area"] == pytest.approx(curve.area, abs=0.02)


def test_pose_and_tracks_on_real_head_turns(offline, shared, tmp_path):
    """Person 3 is renumbered, as one whom the shipped correction has not seen."""
    for path in shared.glob("data/pointing04/Person0[123]/person?????+0*.jpg"):
        (tmp_path / "set" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "set" / path.parent.name / path.name.replace("person03", "person13"))
    offline.command(
        "evaluate", tmp_path / "set", "--out", tmp_path, "--only=pose,tracks", "--methods=eq3", "--pairs=300"
    )
    found = results(tmp_path)["experiments"]
    lookup, shipped, refitted = found["pose"]["estimators"]
    assert (lookup["photos"], shipped["photos"], refitted["photos"]) == (78, 26, 78)
    assert max(lookup["mean_error"], shipped["mean_error"], refitted["mean_error"]) < 20
    frontal, profile = found["tracks"]["protocols"]
    assert (frontal["title"], profile["lengths"]) == ("Frontal against frontal, across sittings", [1, 2, 4])
    assert frontal["methods"][1]["accuracies"][-1] >= frontal["methods"][1]["accuracies"][0]
