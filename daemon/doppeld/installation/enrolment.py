"""Put faces on the watchlist, from photos or from events. The console and the command line both come here."""

import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from doppel.errors import DoppelError, PhotoError
from doppel.faces.face import Face
from doppel.photos import is_litter, read_photo
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import STUDY, Description
from doppel.watchlist import Watchlist
from doppeld import codec
from doppeld.installation.models import load_watchlist
from doppeld.processes.parallel import parallel_map
from doppeld.store import audit, erasure, events, people, photos
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError
from doppeld.store.faces import StoredFace, pack_face, pack_snapshot, unpack_face
from doppeld.store.text import clean

FRIGATE_ATTEMPTS = "train"
"""Frigate keeps unsorted faces in a folder of this name, beside its people."""

_BATCH = 128
_COMPARED_PHOTOS = 20


class Submission(NamedTuple):
    name: str
    label: str
    """What to call the photo in its verdict."""
    photo: Path | bytes | StoredFace
    choice: int | None = None
    """Which of several faces, counting from 0 at the left."""


@dataclass
class Verdict:
    name: str
    photo: str
    outcome: Literal["enrolled", "duplicate", "rejected"] = "rejected"
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    person_id: str | None = None
    photo_id: int | None = None
    choices: list[bytes] = field(default_factory=list)
    """Where there are several faces, a JPEG of each, from left to right."""


class _Accepted(NamedTuple):
    verdict: Verdict
    face: StoredFace
    description: Description


def person_of(path: str) -> str | None:
    """Whose photo ``PERSON/FILE`` is. None if it is litter, or one of Frigate's unsorted faces."""
    person, _, file = path.partition("/")
    if is_litter(Path(path)) or person == FRIGATE_ATTEMPTS:
        return None
    if not file:
        raise DoppelError(f"{path!r} is not in a person's folder")
    return person


class Enroller:
    def __init__(self, store: Store, recognizer: Recognizer, actor: str) -> None:
        self._store, self._recognizer, self._actor = store, recognizer, actor

    def enrol(
        self,
        submissions: Sequence[Submission],
        details: Mapping[str, str | None] = MappingProxyType({}),
        progress: Callable[[int], object] = lambda count: None,
    ) -> list[Verdict]:
        """A verdict for each, in order. ``details`` are set on everyone who has a good photo among them."""
        people.check_details(details)
        verdicts = [Verdict(submission.name, submission.label) for submission in submissions]
        added: list[tuple[Verdict, Description]] = []
        examined = parallel_map(lambda pair: self._examine(*pair), zip(submissions, verdicts, strict=True))
        while batch := list(itertools.islice(examined, _BATCH)):
            accepted = [one for one in batch if one]
            self._keep(accepted, details)
            added += [(verdict, description) for verdict, _, description in accepted if verdict.photo_id]
            progress(len(batch))
        if added:
            watchlist = load_watchlist(self._store, self._recognizer)
            for verdict, description in added:
                verdict.warnings = self._doubts(watchlist, verdict, description)
        return verdicts

    def enrol_snapshot(self, event_id: str, place: int, name: str | None) -> Verdict:
        """Add an event's crop to the person whom an operator confirmed it to show, or a stranger's to ``name``."""
        record = events.get_event(self._store, event_id)
        if record.person_id:
            if (record.rating or 0) < 4:
                raise ConflictError("rate the alert as the same person first")
            name = people.get_person(self._store, record.person_id).name
        face = StoredFace(*events.get_snapshot(self._store, event_id, place))
        return self.enrol([Submission(clean(name or "", "the name"), f"event {event_id}", face)])[0]

    def correct(self, event_id: str, days: float, *, insist: bool = False) -> int | None:
        """Keep a rejected alert's best crop as "not this person". Returns its photo id, or None for a repeat."""
        record = events.get_event(self._store, event_id)
        if not record.person_id or (record.rating or 3) > 2:
            raise ConflictError("rate the alert as a different person first")
        face = StoredFace(*events.get_snapshot(self._store, event_id, 0))
        description = self._recognizer.describe(unpack_face(*face), STUDY)
        # It takes the whole watchlist: how alike a false alert is expected to be depends on how many are listed.
        if not insist and load_watchlist(self._store, self._recognizer).resembles(description, record.person_id):
            raise ResemblanceError(
                "this face is very like their photos: if it is them, they would be missed from now on"
            )
        with self._store.write():
            people.get_person(self._store, record.person_id)
            photo_id = self._add(record.person_id, face, description, lapses=time.time() + days * 86400)
            if photo_id:
                audit.record(self._store, self._actor, "corrected", person=record.person_id, event=event_id)
        return photo_id

    def _examine(self, submission: Submission, verdict: Verdict) -> _Accepted | None:
        try:
            verdict.name = clean(submission.name, "the name")
        except DoppelError as error:
            verdict.reason = str(error)
            return None
        try:
            photo = submission.photo
            stored = photo if isinstance(photo, StoredFace) else pack_face(self._subject(photo, submission, verdict))
            face = unpack_face(*stored)  # described as it is stored, so that describing it again changes nothing
            if flaw := self._recognizer.unfit_for_enrolment(face):
                raise PhotoError(flaw)
        except PhotoError as error:
            verdict.reason = str(error)
            return None
        return _Accepted(verdict, stored, self._recognizer.describe(face, STUDY))

    def _subject(self, photo: Path | bytes, submission: Submission, verdict: Verdict) -> Face:
        faces = self._recognizer.finder.subjects(read_photo(photo))
        if not faces:
            raise PhotoError("no face found")
        if submission.choice is None and len(faces) > 1:
            verdict.choices = [pack_snapshot(face).jpeg for face in faces]
            raise PhotoError(f"{len(faces)} faces of similar size; crop the photo to one, or choose in the console")
        if not 0 <= (submission.choice or 0) < len(faces):
            raise PhotoError(f"there is no face number {submission.choice}: the last is {len(faces) - 1}")
        return faces[submission.choice or 0]

    def _keep(self, accepted: Sequence[_Accepted], details: Mapping[str, str | None]) -> None:
        if lapsed := people.lapsed(self._store, [one.verdict.name for one in accepted]):
            erasure.erase_people(self._store, audit.RETENTION, lapsed)  # or the new photos would go with the old entry
        added: dict[str, int] = {}
        with self._store.write():
            for verdict, face, description in accepted:
                holders = photos.enrolled_as(self._store, face.jpeg)
                if holders and verdict.name not in holders:  # listed twice, they would be named as neither
                    verdict.reason = (
                        f"this photo is already enrolled as {holders[0]}; use that name, or remove it there"
                    )
                    continue
                verdict.person_id = people.ensure_person(self._store, verdict.name)
                try:
                    verdict.photo_id = self._add(verdict.person_id, face, description)
                except ConflictError as error:
                    verdict.reason = str(error)
                    continue
                verdict.outcome = "enrolled" if verdict.photo_id else "duplicate"
                added[verdict.person_id] = added.get(verdict.person_id, 0) + bool(verdict.photo_id)
            for person_id, count in added.items():
                if count:
                    audit.record(self._store, self._actor, "enrolled", person=person_id, detail=f"photos: {count}")
                if details:
                    people.update_person(self._store, self._actor, person_id, details)

    def _add(
        self, person_id: str, face: StoredFace, description: Description, lapses: float | None = None
    ) -> int | None:
        encoded = codec.encode(description)
        return photos.add_photo(self._store, person_id, face, self._recognizer.fingerprint, encoded, lapses)

    def _doubts(self, watchlist: Watchlist, verdict: Verdict, description: Description) -> list[str]:
        person_id = verdict.person_id or ""
        doubts = [
            f"it also matches {name}; people too alike to tell apart come out as undetermined"
            for other in watchlist.look_alikes(description, person_id)
            if (name := people.name_of(self._store, other.person))
        ]
        if self._alone(person_id, without=verdict.photo_id).disagrees(description, person_id):
            doubts.append(f"it does not look like the other photos of {verdict.name}; check that it shows them")
        return doubts

    def _alone(self, person_id: str, without: int | None) -> Watchlist:
        """A watchlist of one person's other photos, which is empty if they have none."""
        recognizer = self._recognizer
        stored = photos.encoded_descriptions(self._store, person_id, recognizer.fingerprint, _COMPARED_PHOTOS)
        own = [codec.decode(encoded, Description) for id, encoded in stored.items() if id != without]
        return Watchlist(recognizer.pack, recognizer.method, {person_id: own} if own else {})


class ResemblanceError(ConflictError):
    """A correction is so like the person that the operator must insist on it."""
