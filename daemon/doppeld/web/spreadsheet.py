"""Events as CSV, safe to open in a spreadsheet."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator

from doppeld import events
from doppeld.store.events import Record

COLUMNS = (
    "time",
    "outcome",
    "camera",
    "zones",
    "person",
    "group",
    "score",
    "reason",
    "rating",
    "rated_by",
    "hold",
    "id",
)


def as_csv(records: Iterable[Record]) -> Iterator[str]:
    text = io.StringIO()
    text.write("\ufeff")  # without it, Excel does not read UTF-8
    # Text is always quoted, for spreadsheets that also split at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for record in records:
        writer.writerow(map(_inert, _cells(record)))
        if text.tell() > 64_000:
            yield text.getvalue()
            text.seek(0)
            text.truncate()
    yield text.getvalue()


def _cells(record: Record) -> tuple[object, ...]:
    event = record.event
    person = next(iter(events.people_named(event)), None)
    return (
        event["time"],
        events.kind_of(event),
        events.camera_of(event),
        ", ".join(events.zones_of(event)),
        person and person["name"],
        person and person["group"],
        events.score_of(event),
        events.reason_of(event),
        record.rating,
        record.rated_by,
        record.hold,
        event["id"],
    )


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    if isinstance(cell, str) and unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
