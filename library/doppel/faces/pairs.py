"""Read a CSV file of photo pairs, as people and spreadsheets save it."""

import csv
import io
import unicodedata
from pathlib import Path
from typing import NamedTuple

from doppel.errors import DoppelError

MAX_BYTES = 200_000_000
_SAME = dict.fromkeys(("1", "1.0", "true", "yes", "y", "same"), True)
_SAME |= dict.fromkeys(("0", "0.0", "false", "no", "n", "different"), False)
_HEADER_WITHIN = 50


class Pair(NamedTuple):
    a: Path
    b: Path
    cells: dict[str, str]
    """The whole row, by lower-case column name."""
    origin: str
    """The file and line, for messages."""

    @property
    def same(self) -> bool:
        value = self.cells.get("same", "")
        if value.lower() not in _SAME:
            raise DoppelError(f"{self.origin}: the column `same` must be 1 or 0, not {value!r}")
        return _SAME[value.lower()]


def read_pairs(path: Path) -> list[Pair]:
    """The rows under a header with columns ``a`` and ``b``, whose paths are relative to the file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DoppelError(f"{path} is larger than the limit of {MAX_BYTES / 1e6:.0f} MB")
        text = path.read_text("utf-8-sig")
        header_line, delimiter, columns = _find_header(text, path)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        pairs = []
        for row in reader:
            values = _tidy(row)
            if reader.line_num <= header_line or not any(values) or [v.lower() for v in values] == columns:
                continue
            cells, origin = dict(zip(columns, values, strict=False)), f"{path}, line {reader.line_num}"
            if any(values[len(columns) :]):
                raise DoppelError(f"{origin}: more cells than columns; quote a path that contains {delimiter!r}")
            if not cells.get("a") or not cells.get("b"):
                raise DoppelError(f"{origin}: a photo is needed in both columns, a and b")
            pairs.append(Pair(_locate(path.parent, cells["a"]), _locate(path.parent, cells["b"]), cells, origin))
    except OSError as error:
        raise DoppelError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DoppelError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (csv.Error, ValueError) as error:
        raise DoppelError(f"{path}: {error}") from None
    return pairs


def _tidy(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row]


def _find_header(text: str, path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            columns = _tidy(next(csv.reader([line.lower()], delimiter=delimiter, skipinitialspace=True), []))
            if {"a", "b"} <= set(columns):
                if columns.count("a") + columns.count("b") > 2:
                    raise DoppelError(f"{path}, line {number}: column a or b is named twice")
                return number, delimiter, columns
    raise DoppelError(f"{path} needs a header row with the columns a and b")


def _locate(folder: Path, name: str) -> Path:
    """Windows writes backslashes, and macOS spells accents its own way."""
    slashed = name.replace("\\", "/")
    spellings = (name, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    return next((folder / spelling for spelling in spellings if (folder / spelling).exists()), folder / name)
