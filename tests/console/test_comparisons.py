"""Verifying two photos, and the blind test."""

from console.support import photo
from doppeld.installation.enrolment import Submission
from doppeld.installation.models import open_recognizer
from doppeld.tools.scenes import COLLINS, HOPPER
from doppeld.web import blind_test


def test_verifying_two_photos(console):
    def verify(a, b):
        return console.operator.post("/api/verify", files={"a": ("a.jpg", a), "b": ("b.jpg", b)}).json()

    assert verify(photo(HOPPER), photo(HOPPER, variant=3))["same"]
    assert not verify(photo(HOPPER), photo(COLLINS))["same"]
    assert verify(photo(HOPPER), photo()) == {"detail": "b.jpg: no face found"}


def test_the_blind_test_hides_its_labels_and_keeps_time(console, monkeypatch):
    operator = console.operator
    files = [
        ("photos", (f"{portrait.name}/{variant}.jpg", photo(portrait, variant=variant)))
        for portrait in (HOPPER, COLLINS)
        for variant in range(3)
    ]
    assert "at least two people" in operator.post("/api/blind-test", files=files[:3]).json()["detail"]
    operator.post("/api/blind-test", files=files, data={"pairs": 6}).raise_for_status()
    assert console.admin.get("/api/blind-test").status_code == 404
    for number in range(1, 7):
        answer = {"number": number, "rating": 3}
        assert operator.post("/api/blind-test/answers", json=answer).status_code == 409  # not shown yet
        step = operator.get("/api/blind-test").json()
        assert (step["number"], len(step["faces"]), step["result"]) == (number, 2, None)
        assert 0 < step["seconds_left"] <= 10
        if number == 6:
            monkeypatch.setattr(blind_test, "SECONDS_A_PAIR", -9)
            answer["rating"] = 5
        operator.post("/api/blind-test/answers", json=answer).raise_for_status()
    result = operator.get("/api/blind-test").json()["result"]
    assert {curve["name"]: curve["area"] for curve in result["curves"]} == {"The machine": 1, "You": 0.5}
    assert result["timeouts"] == 1


def test_ratings_are_scored_against_the_labels_and_split_by_familiarity(store):
    submissions = [Submission(p.name, "", photo(p, variant=n)) for p in (HOPPER, COLLINS) for n in range(4)]
    test = blind_test.BlindTest(open_recognizer(store), submissions, 8)
    familiar = {True: False, False: False}
    for number, pair in enumerate(test._pairs, 1):
        assert test.step().number == number
        known = familiar[pair.same] = not familiar[pair.same]
        test.answer(number, 5 if pair.same == known else 1, known)  # right about familiar faces, wrong about others
    areas = {curve.name: curve.area for curve in test.step().result.curves}
    assert areas == {"The machine": 1, "You": 0.5, "You, familiar faces": 1, "You, unfamiliar faces": 0}
