"""Events, their review, and the stream of new ones."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doppeld.events import KINDS
from doppeld.installation.enrolment import Enroller
from doppeld.store import audit, erasure, events, people, users
from doppeld.store.events import Record
from doppeld.web import evidence
from doppeld.web.access import LARGEST_ID, Here, Limit, Number, Operator, Viewer
from doppeld.web.api import Body, Jpeg, attachment
from doppeld.web.api.people import shown
from doppeld.web.site import Site
from doppeld.web.spreadsheet import as_csv

router = APIRouter(tags=["events"])
_HEARTBEAT_SECONDS = 15
_Time = Annotated[str, Query(description="ISO 8601, or a span ago such as 12h or 7d")]


def _filter(
    site: Here,
    _: Viewer,
    outcome: Annotated[list[str], Query(default_factory=list, description=", ".join(KINDS))],
    person: Annotated[str, Query(description="A name or an id")] = "",
    camera: str = "",
    since: _Time = "",
    until: _Time = "",
) -> events.Filter:
    person_id = people.find_person(site.store, person).id if person else None
    outcomes = [name for names in outcome for name in names.split(",") if name]
    return events.event_filter(person_id, camera, outcomes, since, until)


Wanted = Annotated[events.Filter, Depends(_filter)]


class Rating(Body):
    rating: int = Field(ge=1, le=5, description="From 1, sure they differ, to 5, sure they are the same")


class Hold(Body):
    reason: str


class Correction(Body):
    insist: bool = False


class View(Body):
    snapshot: int = Field(default=0, ge=0, le=1000)
    name: str | None = Field(default=None, description="Only for an event that names nobody")


@router.get("/events")
def list_events(site: Here, user: Viewer, wanted: Wanted, before: str = "", limit: Limit = 50) -> list[Record]:
    """Newest first. For the next page, pass the last `cursor` as `before`."""
    site.note_view(user.name, "events", person=wanted.person_id)
    return events.list_events(site.store, wanted, before=before, limit=limit)


@router.get("/events.csv", response_class=StreamingResponse)
def export_events(site: Here, user: Operator, wanted: Wanted) -> StreamingResponse:
    audit.record(site.store, user.name, "exported", person=wanted.person_id, detail="events, as CSV")
    rows = as_csv(events.all_events(site.store, wanted))
    return StreamingResponse(rows, media_type="text/csv", headers=attachment("events.csv"))


@router.get("/events/stream", response_class=StreamingResponse)
def stream_events(
    site: Here, user: Viewer, request: Request, last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST_ID)] = None
) -> StreamingResponse:
    """New events, as server-sent events. `Last-Event-ID` resumes with none lost."""
    site.note_view(user.name, "events")
    newest = events.last_sequence(site.store)
    sequence = newest if last_event_id is None else min(last_event_id, newest)
    messages = _messages(site, request.state.secret, sequence)
    return StreamingResponse(messages, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.get("/events/{event_id}")
def get_event(site: Here, user: Viewer, event_id: str) -> Record:
    record = events.get_event(site.store, event_id)
    site.note_view(user.name, "an event", person=record.person_id, event=event_id)
    return record


@router.delete("/events/{event_id}", status_code=204)
def erase_event(site: Here, user: Operator, event_id: str) -> None:
    """Erase it with its snapshots, unless it is on hold. A photo or correction made from it stays."""
    erasure.erase_event(site.store, user.name, event_id)


@router.get("/events/{event_id}/snapshots/{place}", response_class=Jpeg)
def get_snapshot(site: Here, user: Viewer, event_id: str, place: Number) -> Jpeg:
    """The best crop is at place 0."""
    site.note_view(user.name, "pictures")
    return Jpeg(events.get_snapshot(site.store, event_id, place)[1])


@router.get("/events/{event_id}/lists")
def get_lists(site: Here, user: Viewer, event_id: str) -> evidence.Lists:
    """The start of the Doppelgänger lists of the face seen and of the enrolled person."""
    return evidence.doppelganger_lists(site.store, site.recognizer(), get_event(site, user, event_id))


@router.put("/events/{event_id}/rating")
def rate(site: Here, user: Operator, event_id: str, body: Rating) -> Record:
    """Nothing is learnt from a rating alone."""
    return events.rate_event(site.store, user.name, event_id, body.rating)


@router.put("/events/{event_id}/hold")
def hold(site: Here, user: Operator, event_id: str, body: Hold) -> Record:
    """Keep it past its time and the disk cap. Erasing its person still removes it."""
    return events.hold_event(site.store, user.name, event_id, body.reason)


@router.delete("/events/{event_id}/hold")
def release(site: Here, user: Operator, event_id: str) -> Record:
    return events.hold_event(site.store, user.name, event_id, None)


@router.post("/events/{event_id}/correction")
def correct(site: Here, user: Operator, event_id: str, body: Correction) -> dict[str, int | None]:
    """After a rating of 1 or 2, keep this face as "not this person". Status 428 asks you to `insist`, because it
    is very like them."""
    days = site.config.retention.correction_days
    with site.photo_work() as recognizer:
        return {"photo_id": Enroller(site.store, recognizer, user.name).correct(event_id, days, insist=body.insist)}


@router.post("/events/{event_id}/enrolment")
def enrol_view(site: Here, user: Operator, event_id: str, body: View) -> dict[str, Any]:
    """After a rating of 4 or 5, add a snapshot to the person's photos. Or enrol a stranger whose crops were kept."""
    with site.photo_work() as recognizer:
        return shown(Enroller(site.store, recognizer, user.name).enrol_snapshot(event_id, body.snapshot, body.name))


async def _messages(site: Site, secret: str, sequence: int) -> AsyncIterator[str]:
    news, loop = asyncio.Event(), asyncio.get_running_loop()

    def wake() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(news.set)

    site.listeners.add(wake)
    try:
        yield f"retry: 2000\nid: {sequence}\n\n"
        while not site.stopping:
            news.clear()
            records = await run_in_threadpool(events.events_after, site.store, sequence, 100)
            user = await run_in_threadpool(users.identify, site.store, secret)
            if user is None:  # they have been logged out, or the token revoked, since the stream began
                return
            sequence = max(records, default=sequence)
            yield "".join(f"id: {id}\ndata: {json.dumps(one.event)}\n\n" for id, one in records.items()) or ":\n\n"
            if not records and not site.stopping:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), _HEARTBEAT_SECONDS)
    finally:
        site.listeners.discard(wake)
