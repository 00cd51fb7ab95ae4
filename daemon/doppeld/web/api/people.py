"""The watchlist."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import StreamingResponse

from doppel.errors import DoppelError
from doppeld.installation.enrolment import Enroller, Submission, Verdict, person_of
from doppeld.store import erasure, people, photos
from doppeld.store.export import export_person
from doppeld.store.people import Person
from doppeld.store.screening import screen_old_photos
from doppeld.web.access import Admin, Here, Limit, Number, Operator, Viewer
from doppeld.web.api import Body, Jpeg, attachment, data_url

router = APIRouter(tags=["people"])


class Details(Body):
    """Only the keys given are changed. Null or an empty string clears one."""

    name: str | None = None
    group: str | None = None
    reason: str | None = None
    expires: str | None = None


@dataclass(frozen=True)
class Profile:
    person: Person
    photos: list[photos.PhotoRecord]


@router.get("/people")
def list_people(site: Here, user: Viewer, search: str = "", after: str = "", limit: Limit = 60) -> list[Person]:
    """In order of name. For the next page, pass the last name as `after`."""
    site.note_view(user.name, "the watchlist")
    return people.list_people(site.store, search=search, after=after, limit=limit)


@router.post("/people")
def enrol(
    site: Here,
    user: Operator,
    name: Annotated[str, Form()],
    photos: list[UploadFile],
    face: Annotated[int | None, Form(description="Which of several faces, from 0 at the left")] = None,
    group: Annotated[str, Form()] = "",
    reason: Annotated[str, Form()] = "",
    expires: Annotated[str, Form(description="ISO 8601, or a span such as 90d or 6 months")] = "",
    person_id: Annotated[str | None, Form(description="Add only to this person, who must still be listed")] = None,
) -> list[dict[str, Any]]:
    """Add photos to the person of that name, who may be new. Each photo gets a verdict; good ones are kept."""
    if face is not None and len(photos) > 1:
        raise DoppelError("`face` goes with a single photo")
    people.check_details({"name": name})
    details = {key: value for key, value in {"group": group, "reason": reason, "expires": expires}.items() if value}
    submissions = [Submission(name, photo.filename or "photo", photo.file.read(), face, person_id) for photo in photos]
    with site.photo_work() as recognizer:
        return [shown(verdict) for verdict in Enroller(site.store, recognizer, user.name).enrol(submissions, details)]


@router.post("/people/import")
def import_folder(site: Here, user: Operator, photos: list[UploadFile]) -> list[dict[str, Any]]:
    """Enrol from a folder per person, such as Frigate's `faces/`. Each file is named `PERSON/FILE`."""
    with site.photo_work() as recognizer:
        verdicts = Enroller(site.store, recognizer, user.name).enrol(folder_submissions(photos), is_import=True)
    return [shown(verdict) for verdict in verdicts]


@router.get("/people/{person_id}")
def get_person(site: Here, user: Viewer, person_id: str) -> Profile:
    person = people.get_person(site.store, person_id)
    site.note_view(user.name, "a person", person=person_id)
    return Profile(person, photos.list_photos(site.store, person_id))


@router.patch("/people/{person_id}")
def update_person(site: Here, user: Operator, person_id: str, details: Details) -> Person:
    return people.update_person(site.store, user.name, person_id, details.model_dump(exclude_unset=True))


@router.delete("/people/{person_id}")
def erase_person(site: Here, user: Operator, person_id: str) -> dict[str, bool]:
    """Erase them with their photos, corrections, events and queued alerts. If `scrubbed` is false, stray bytes
    may remain in the store's files until the daemon's next sweep."""
    people.get_person(site.store, person_id)
    return {"scrubbed": erasure.erase_people(site.store, user.name, [person_id])}


@router.get("/people/{person_id}/export", response_class=StreamingResponse)
def export(site: Here, user: Admin, person_id: str) -> StreamingResponse:
    """All that is held on them, as a ZIP file."""
    person = people.get_person(site.store, person_id)

    def content() -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=site.store.home.path) as file:
            export_person(site.store, user.name, person.id, file)
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    return StreamingResponse(content(), media_type="application/zip", headers=attachment(f"person-{person.id}.zip"))


@router.get("/photos/{photo_id}", response_class=Jpeg)
def get_photo(site: Here, user: Viewer, photo_id: Number) -> Jpeg:
    site.note_view(user.name, "pictures")
    screen_old_photos(site.store, photo_id=photo_id)
    return Jpeg(photos.get_photo(site.store, photo_id)[1])


@router.delete("/photos/{photo_id}", status_code=204)
def erase_photo(site: Here, user: Operator, photo_id: Number) -> None:
    """Erase one photo, or one "not this person" correction."""
    erasure.erase_photo(site.store, user.name, photo_id)


def folder_submissions(files: list[UploadFile]) -> list[Submission]:
    """Without Frigate's unsorted faces, and the files that operating systems leave about."""
    named = [(person_of(file.filename or ""), file) for file in files]
    return [Submission(name, file.filename or "", file.file.read()) for name, file in named if name]


def shown(verdict: Verdict) -> dict[str, Any]:
    return {**vars(verdict), "choices": [data_url(jpeg) for jpeg in verdict.choices]}
