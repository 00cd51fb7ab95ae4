"""Put faces on the watchlist, from photos or from events. The console and the command line both come here."""

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from doppel.errors import DoppelError, PhotoError
from doppel.faces.face import Face
from doppel.photos import Photo, is_litter
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import STUDY, Description
from doppel.watchlist import Watchlist
from doppeld import codec
from doppeld.clock import ExpiryClock
from doppeld.events import camera_of
from doppeld.installation.models import load_watchlist
from doppeld.processes.parallel import parallel_map
from doppeld.store import audit, erasure, events, people, photos
from doppeld.store.bystanders import find_bystanders
from doppeld.store.database import Store
from doppeld.store.errors import ConflictError
from doppeld.store.faces import StoredFace, pack_face, pack_snapshot, unpack_face
from doppeld.store.text import clean, local_time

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
    person_id: str | None = None
    """If it is given, the photo is only for that person, who may have been renamed or erased meanwhile."""
    camera: str | None = None


@dataclass
class Verdict:
    name: str
    photo: str
    outcome: Literal["enrolled", "duplicate", "rejected"] = "rejected"
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    person_id: str | None = None
    photo_id: int | None = None
    expires: str | None = None
    """When the person's listing ends."""
    choices: list[bytes] = field(default_factory=list)
    """Where there are several faces, a JPEG of each, from left to right."""


class _Accepted(NamedTuple):
    submission: Submission
    verdict: Verdict
    original: bytes
    """The crop's JPEG before it was blurred."""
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
        *,
        is_import: bool = False,
    ) -> list[Verdict]:
        """A verdict for each, in order.

        ``details`` are set on whoever gains a photo, but by an import only on those whom it adds to the list. So
        running the same command again undoes no edit made since.
        """
        people.check_details(details)
        verdicts = [Verdict(submission.name, submission.label) for submission in submissions]
        added: list[tuple[Verdict, Description]] = []
        detailed: set[str] = set()
        examined = parallel_map(lambda pair: self._examine(*pair), zip(submissions, verdicts, strict=True))
        while batch := list(itertools.islice(examined, _BATCH)):
            accepted = [one for one in batch if one]
            self._apply_expiries({one.verdict.name for one in accepted if not one.submission.person_id})
            with self._store.write():
                newcomers, gains = self._keep(accepted)
                for person_id in set(newcomers if is_import else gains) - detailed:
                    people.update_person(self._store, self._actor, person_id, details)
                    detailed.add(person_id)
            added += [(one.verdict, one.description) for one in accepted if one.verdict.photo_id]
            progress(len(batch))
        if added:
            watchlist = load_watchlist(self._store, self._recognizer)
            for verdict, description in added:
                verdict.warnings = self._doubts(watchlist, verdict, description)
        self._report_listings(verdicts, details, detailed)
        return verdicts

    def enrol_snapshot(self, event_id: str, place: int, name: str | None) -> Verdict:
        """Add an event's crop to the person whom an operator confirmed it to show, or a stranger's to ``name``."""
        record = events.get_event(self._store, event_id)
        if record.person_id:
            if (record.rating or 0) < 4:
                raise ConflictError("rate the alert as the same person first")
            name = self._listed(record.person_id).name
        face = StoredFace(*events.get_snapshot(self._store, event_id, place))
        name, camera = clean(name or "", "the name"), camera_of(record.event)
        return self.enrol([Submission(name, f"event {event_id}", face, None, record.person_id, camera)])[0]

    def correct(self, event_id: str, days: float, *, insist: bool = False) -> int | None:
        """Keep a rejected alert's best crop as "not this person". Returns its photo id, or None for a repeat."""
        record = events.get_event(self._store, event_id)
        if not record.person_id or (record.rating or 3) > 2:
            raise ConflictError("rate the alert as a different person first")
        self._listed(record.person_id)
        face = StoredFace(*events.get_snapshot(self._store, event_id, 0))
        description = self._recognizer.describe(unpack_face(*face), STUDY)
        # It takes the whole watchlist: how alike a false alert is expected to be depends on how many are listed.
        if not insist and load_watchlist(self._store, self._recognizer).resembles(description, record.person_id):
            raise ResemblanceError(
                "this face is very like their photos: if it is them, they would be missed from now on"
            )
        with self._store.write():
            self._listed(record.person_id)
            lapses = time.time() + days * 86400
            photo_id = self._add(record.person_id, face, description, camera_of(record.event), lapses=lapses)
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
            if isinstance(submission.photo, StoredFace):
                original = stored = submission.photo
            else:
                subject = self._subject(submission.photo, submission, verdict)
                bystanders = find_bystanders(subject, self._recognizer.finder.detector)
                original = pack_face(subject)
                # The embedders see past the head, so blurring every photo would miss two more people in a hundred.
                stored = pack_snapshot(subject, bystanders) if bystanders else original
            face = unpack_face(*stored)  # described as it is stored, so that describing it again changes nothing
            if flaw := self._recognizer.unfit_for_enrolment(face):
                raise PhotoError(flaw)
        except PhotoError as error:
            verdict.reason = str(error)
            return None
        return _Accepted(submission, verdict, original.jpeg, stored, self._recognizer.describe(face, STUDY))

    def _subject(self, photo: Path | bytes, submission: Submission, verdict: Verdict) -> Face:
        faces = self._recognizer.finder.subjects(Photo(photo))
        if not faces:
            raise PhotoError("no face found")
        if submission.choice is None and len(faces) > 1:
            verdict.choices = [pack_snapshot(face).jpeg for face in faces]
            raise PhotoError(f"{len(faces)} faces of similar size; crop the photo to one, or choose in the console")
        if not 0 <= (submission.choice or 0) < len(faces):
            raise PhotoError(f"there is no face number {submission.choice}: the last is {len(faces) - 1}")
        return faces[submission.choice or 0]

    def _listed(self, person_id: str) -> people.Person:
        person = people.get_person(self._store, person_id)
        if person.expired:
            raise ConflictError("their listing has expired")
        return person

    def _apply_expiries(self, names: set[str]) -> None:
        """As a sweep would, by the clock that it trusts. Otherwise the new photos would go with the old entry."""
        if expired := [name for name in names if people.is_expired(self._store, name)]:
            now = ExpiryClock(self._store.setting("expiry_clock")).now()
            for name in expired:
                erasure.erase_expired_people(self._store, now, name=name)
            erasure.finish(self._store)

    def _keep(self, accepted: Sequence[_Accepted]) -> tuple[set[str], Counter[str]]:
        """Returns the ids of those who are new to the list, and how many photos each person gained."""
        newcomers, gains = set[str](), Counter[str]()
        for submission, verdict, original, face, description in accepted:
            if submission.person_id:
                verdict.name = self._listed(submission.person_id).name
            holders = photos.enrolled_as(self._store, original)
            if holders and verdict.name not in holders:  # listed twice, they would be named as neither
                verdict.reason = f"this photo is already enrolled as {holders[0]}; use that name, or remove it there"
                continue
            verdict.person_id = person_id = people.ensure_person(self._store, verdict.name)
            if people.start_listing(self._store, person_id):
                newcomers.add(person_id)
            try:
                verdict.photo_id = self._add(person_id, face, description, submission.camera, original=original)
            except ConflictError as error:
                verdict.reason = str(error)
                continue
            verdict.outcome = "enrolled" if verdict.photo_id else "duplicate"
            if verdict.photo_id:
                gains[person_id] += 1
        for person_id, count in gains.items():
            audit.record(self._store, self._actor, "enrolled", person=person_id, detail=f"photos: {count}")
        return newcomers, gains

    def _add(
        self,
        person_id: str,
        face: StoredFace,
        description: Description,
        camera: str | None,
        *,
        lapses: float | None = None,
        original: bytes | None = None,
    ) -> int | None:
        fingerprint, encoded = self._recognizer.fingerprint, codec.encode(description)
        return photos.add_photo(
            self._store, person_id, face, fingerprint, encoded, lapses, camera=camera, original=original
        )

    def _report_listings(self, verdicts: list[Verdict], details: Mapping[str, str | None], detailed: set[str]) -> None:
        """Give each verdict its person's expiry, and warn once where a listing is not as the user may expect."""
        by_person = defaultdict(list)
        for verdict in verdicts:
            by_person[verdict.person_id].append(verdict)
        for person in people.get_people(self._store, filter(None, by_person)):
            for verdict in by_person[person.id]:
                verdict.expires = person.expires
            warnings = by_person[person.id][0].warnings
            if details and person.id not in detailed:
                warnings.append("they were listed already, so their group, reason and expiry are unchanged")
            if person.expires and person.expired:
                warnings.append(
                    f"their listing expired on {local_time(person.expires)}, so they are not named:"
                    " check this machine's clock, or give them a new expiry"
                )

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
        return Watchlist(recognizer.calibration, recognizer.method, {person_id: own} if own else {})


class ResemblanceError(ConflictError):
    """A correction is so like the person that the operator must insist on it."""
