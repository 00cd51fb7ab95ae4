"""The checks behind `doppeld doctor`. They alert nobody, and are safe beside a running daemon."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    subject: str
    verdict: Literal["ok", "warning", "failed"]
    detail: str
    advice: str = ""
    """How to mend it, unless the detail says so itself."""
