"""Why an alert was raised, in terms that an operator can judge."""

from dataclasses import dataclass

import cv2
import numpy as np

from doppel.arrays import Floats
from doppel.faces.pose import Pose
from doppel.lists import doppelganger_list
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import Description
from doppeld import codec, headlines
from doppeld.advice import explain_reason
from doppeld.events import NO_FACE, Angles, Event, reason_of, shows_face
from doppeld.store import events, photos
from doppeld.store.database import Store
from doppeld.store.errors import NotFoundError
from doppeld.store.faces import unpack_face
from doppeld.web.api import data_url

LIST_LENGTH = 10


@dataclass(frozen=True)
class Doppelganger:
    id: int
    """Of a Library person. They are never the people on the watchlist."""
    shared: bool
    portrait: str
    """A data URL."""


@dataclass(frozen=True)
class Lists:
    seen: list[Doppelganger]
    enrolled: list[Doppelganger]


def doppelganger_lists(store: Store, recognizer: Recognizer, record: events.Record) -> Lists:
    """Worked out again from the kept crops, since an event stores no signature."""
    encoded = photos.encoded_descriptions(store, record.person_id or "", recognizer.fingerprint, 50).values()
    if not encoded or not record.snapshots:
        raise NotFoundError("this event has no face and enrolled person to compare")
    enrolled = [codec.decode(description, Description) for description in encoded]
    faces = [unpack_face(*events.get_snapshot(store, record.event["id"], place)) for place in range(record.snapshots)]

    def first_ten(likenesses: list[Floats]) -> list[int]:
        return [int(person) for person in doppelganger_list(np.mean(likenesses, axis=0))[:LIST_LENGTH]]

    def portraits(own: list[int], other: list[int], pose: Pose) -> list[Doppelganger]:
        images = (cv2.imencode(".png", recognizer.library.portrait(person, pose))[1].tobytes() for person in own)
        return [Doppelganger(id, id in other, data_url(png, "png")) for id, png in zip(own, images, strict=True)]

    seen = first_ten([recognizer.library.lookup(face) for face in faces])
    known = first_ten([description.likeness for description in enrolled])
    return Lists(portraits(seen, known, faces[0].pose), portraits(known, seen, enrolled[0].pose))


def in_plain_words(event: Event) -> list[str]:
    if not shows_face(event):
        return []
    data = event["data"]
    if reason_of(event) == NO_FACE:
        return [explain_reason(NO_FACE, 0)]
    said = [_look(data["box"][3], data["pose"])]
    if "duration" in data:
        said.append(f"The visit lasted {headlines.duration(max(data['duration'], 1))}.")
    if event["type"] == "doppeld.match":
        evidence = event["data"]["evidence"]
        frames, margin = evidence["frames"], evidence["margin"]
        said.append(f"The decision rests on {'a single look' if frames == 1 else f'{frames} looks'} at it.")
        said.append(f"Its score is {data['score']:.1f}: {_rarity(data['score'])} would look this much like them.")
        if margin is not None:
            said.append(f"The next most similar person on the watchlist scored {margin:.1f} lower.")
        if (similarity := evidence["embedding_similarity"]) is not None:
            said.append(f"The face network finds it {similarity:.2f} like their photos, out of 1.")
        said.append(f"Their Doppelgänger lists agree at {evidence['list_similarity']:.2f}, out of 1.")
    elif event["type"] == "doppeld.possible":
        candidates = event["data"]["candidates"]
        scores = ", ".join(f"{candidate['name']} scored {candidate['score']:.1f}" for candidate in candidates)
        said.append(f"It was not enough to name anybody: {scores}.")
    elif event["type"] == "doppeld.undetermined":
        said.append(f"Nothing was decided. {explain_reason(event['data']['reason'], data['box'][3])}")
    else:
        said.append("It was seen well, and matched nobody on the watchlist.")
    return said


def _rarity(score: float) -> str:
    """A score is the power of ten of the odds against a stranger. Past a million, no data bears that out."""
    if score >= 6:
        return "by estimate, under one stranger in a million"
    return f"about one stranger in {float(f'{10**score:.0e}'):,.0f}"


def _look(height: float, pose: Angles | None) -> str:
    words = f"The face was {height:.0f} px high"
    if pose:
        yaw = abs(pose["yaw"])
        words += " and faced the camera" if yaw < 20 else f" and turned {yaw:.0f}° from the camera"
    return f"{words}."
