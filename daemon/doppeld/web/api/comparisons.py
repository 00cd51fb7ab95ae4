"""Compare two photos, or take the blind test. Neither stores anything."""

import threading
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import Field

from doppel.errors import PhotoError
from doppel.photos import Photo
from doppel.recognizer import Comparison, Recognizer
from doppel.scoring.descriptions import Description
from doppeld.store import audit
from doppeld.store.errors import NotFoundError
from doppeld.web.access import Here, Operator
from doppeld.web.api import Body
from doppeld.web.api.people import folder_submissions
from doppeld.web.blind_test import BlindTest, Step

router = APIRouter(tags=["comparisons"])
_TEST_SECONDS = 3600


class Answer(Body):
    number: int
    rating: int | None = Field(ge=1, le=5, description="Null if the time ran out")
    familiar: bool = False


@router.post("/verify")
def verify(site: Here, user: Operator, a: UploadFile, b: UploadFile) -> Comparison:
    """Whether the most central faces of two photos are of the same person."""
    audit.record(site.store, user.name, "compared two photos")
    with site.photo_work() as recognizer:
        return recognizer.compare(_describe(recognizer, a), _describe(recognizer, b))


@router.post("/blind-test", status_code=204)
def start_blind_test(
    site: Here, user: Operator, photos: list[UploadFile], pairs: Annotated[int, Form(ge=2, le=200)] = 20
) -> None:
    """Each file is named `PERSON/FILE`. The faces are held in memory, for an hour at most."""
    with site.photo_work() as recognizer:
        site.blind_tests[user.name] = BlindTest(recognizer, folder_submissions(photos), pairs)
    started = id(site.blind_tests[user.name])

    def drop() -> None:
        if id(site.blind_tests.get(user.name)) == started:
            del site.blind_tests[user.name]

    timer = threading.Timer(_TEST_SECONDS, drop)
    timer.daemon = True
    timer.start()


@router.get("/blind-test")
def get_step(site: Here, user: Operator) -> Step:
    """The next pair, whose ten seconds start now, or after the last, your ROC and the machine's."""
    return _test(site, user).step()


@router.post("/blind-test/answers", status_code=204)
def answer(site: Here, user: Operator, body: Answer) -> None:
    _test(site, user).answer(body.number, body.rating, body.familiar)


def _test(site: Here, user: Operator) -> BlindTest:
    if not (test := site.blind_tests.get(user.name)):
        raise NotFoundError("you have no blind test under way")
    return test


def _describe(recognizer: Recognizer, upload: UploadFile) -> Description:
    try:
        face = recognizer.finder.central_face(Photo(upload.file.read()))
    except PhotoError as error:
        raise PhotoError(f"{upload.filename}: {error}") from None
    if face is None:
        raise PhotoError(f"{upload.filename}: no face found")
    return recognizer.describe(face)
