"""Why a camera's visits end undetermined, and what to do about it."""

import time
from dataclasses import dataclass, field

from doppeld.store.database import Store
from doppeld.store.tallies import tallies_since

_ADVICE = {
    "too_small": "Faces here are about {height:.0f} px high: move the camera closer, zoom in, or use its main stream.",
    "blurred": "Faces are blurred: check the focus, clean the lens, add light or shorten the exposure.",
    "turned_away": "People are turned away: mount the camera near head height, facing the way they come.",
    "too_dark": "Faces are too dark: add light on the side that people face, and keep windows out of the picture.",
    "covered": "Faces are covered by a mask, scarf or hand: aim where people uncover them, such as a counter.",
    "too_brief": "People pass too quickly: aim along their path, or where they pause, such as a door.",
    "ambiguous": "A face was too close to two enrolled people: give both more photos, or erase a double entry.",
    "inconclusive": "A face was somewhat like an enrolled person: more photos of them help, best from this camera.",
    "corrected": 'A face was more like a "not this person" example than like the person, so it was not named.',
    "not_a_face": "Something here looks like a face, such as a hand or a pattern: if it stays put, draw a mask on it.",
    "no_face": "Frigate saw somebody whose face never showed: aim the camera along the way that people come.",
    "overloaded": "The machine could not keep up: add ranking workers, or lower looks_per_second.",
}


@dataclass(frozen=True)
class Cause:
    reason: str
    visits: int
    advice: str


@dataclass
class Outcomes:
    match: int = 0
    unknown: int = 0
    undetermined: int = 0
    causes: list[Cause] = field(default_factory=list)
    """Of the undetermined ones, commonest first."""


def explain_reason(reason: str, height: float) -> str:
    advice = _ADVICE.get(reason, "The view was too poor to decide: more light and a closer, frontal view help.")
    return advice.format(height=height)


def outcomes_by_camera(store: Store, days: float) -> dict[str, Outcomes]:
    cameras: dict[str, Outcomes] = {}
    for camera, kind, reason, visits, height in tallies_since(store, time.time() - days * 86400):
        outcomes = cameras.setdefault(camera, Outcomes())
        vars(outcomes)[kind.removeprefix("doppeld.")] += visits
        if kind == "doppeld.undetermined":
            outcomes.causes.append(Cause(reason, visits, explain_reason(reason, height)))
    return cameras
