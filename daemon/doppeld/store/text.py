"""Names, notes and times as users type them."""

import calendar
import re
import time
import unicodedata
from datetime import datetime

from doppel.errors import DoppelError

_SECONDS = {"m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": 86400, "day": 86400, "w": 7 * 86400, "week": 7 * 86400}
_MONTHS = {"mo": 1, "month": 1, "y": 12, "year": 12}
_YEAR_9000 = 2.2e11


def clean(text: str, what: str, longest: int = 200) -> str:
    """One line in Unicode's composed form, so that the same name is always the same string."""
    text = unicodedata.normalize("NFC", text).strip()
    if not text:
        raise DoppelError(f"{what} is empty")
    if len(text) > longest:
        raise DoppelError(f"{what} is {len(text)} characters long; the limit is {longest}")
    if any(unicodedata.category(c) in ("Cc", "Cs") for c in text):
        raise DoppelError(f"{what} {text!a} has control characters, or is not UTF-8")
    return text


def parse_time(text: str, *, future: bool = False) -> float:
    """An ISO 8601 date or time, local unless it has an offset, or a span such as ``12h`` before or after now."""
    span = re.fullmatch(r"(\d{1,4}) ?([A-Za-z]+)", text.strip())
    # Taken for minutes, six months would erase somebody. Looking back, `30m` risks nothing.
    if span and span[2] in (("m", "M") if future else ("M",)):
        raise DoppelError(f"{text!r} could be minutes or months: write {span[1]}min or {span[1]}months")
    try:
        if span:
            moment = _from_now(int(span[1]) * (1 if future else -1), span[2].lower())
        else:
            moment = datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise DoppelError(
            f"{text!r} is not a time: write it like 2030-01-31, 2030-01-31T18:00, 12h, 30d, 6 months or 1 year"
        ) from None
    if not (span or moment >= 0) or moment >= _YEAR_9000:
        raise DoppelError(f"{text!r} is too far from today")
    return moment


def _from_now(count: int, unit: str) -> float:
    """Months are the calendar's: one after 31 January is the last day of February."""
    unit = unit.removesuffix("s") if len(unit) > 2 else unit
    if unit in _SECONDS:
        return time.time() + count * _SECONDS[unit]
    if unit not in _MONTHS:
        raise ValueError(unit)
    now = datetime.fromtimestamp(time.time())
    year, month = divmod(now.year * 12 + now.month - 1 + count * _MONTHS[unit], 12)
    return now.replace(year, month + 1, min(now.day, calendar.monthrange(year, month + 1)[1])).timestamp()


def local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"
