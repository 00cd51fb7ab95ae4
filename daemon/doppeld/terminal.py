"""How commands print: results on standard output, progress and remarks on standard error."""

import argparse
import json
import sys
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


def emit(args: argparse.Namespace, record: Mapping[str, Any], text: str) -> None:
    """One result: the record under ``--json``, else the text."""
    print(json.dumps(record, allow_nan=False) if args.json else _printable(text), flush=True)


def remark(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def progress_bar(label: str, total: float | None, unit: str) -> "tqdm[NoReturn]":
    """Shown only on a terminal."""
    from tqdm import tqdm

    return tqdm(desc=label, total=total, unit=unit, unit_scale=unit == "s", disable=None, leave=False)


def _printable(text: str) -> str:
    """Names and file names must not steer the terminal."""
    return "".join("\ufffd" if c != "\n" and unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
