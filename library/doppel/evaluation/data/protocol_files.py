"""The lists of pairs that LFW and CFP are distributed with."""

import re
from pathlib import Path
from typing import NamedTuple

from doppel.errors import DoppelError
from doppel.faces.pairs import MAX_BYTES

_LFW_FOLDERS = ("lfw", "lfw_funneled", "lfw-deepfunneled", "lfw2", ".")
_CFP_SPLITS = {"FP": "Frontal against profile", "FF": "Frontal against frontal"}


class ListedPair(NamedTuple):
    a: Path
    b: Path
    same: bool
    fold: str
    origin: str
    """The file and line, for messages."""


def is_lfw_list(path: Path) -> bool:
    """Its first line is the number of folds, if there are several, and of each kind of pair in one."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return re.fullmatch(r"\s*\d+([\s,]+\d+)?[\s,]*", file.read(200).lstrip().partition("\n")[0]) is not None


def lfw_pairs(path: Path, photos: Path | None) -> list[ListedPair]:
    """``pairs.txt``, ``pairsDevTrain.txt`` or ``pairsDevTest.txt``."""
    (_, header), *rows = _rows(path)
    folds, each = (1, *map(int, header))[-2:]
    if not rows or len(rows) != 2 * folds * each:
        raise DoppelError(f"{path} has {len(rows)} pairs, but its first line announces {2 * folds * each}")
    if photos is None:
        beside = (path.parent / name for name in _LFW_FOLDERS)
        photos = next((folder for folder in beside if (folder / rows[0][1][0]).is_dir()), None)
    if photos is None:
        raise DoppelError(f"the photos of {path} are not beside it; name their folder with --photos")
    pairs = []
    for place, (origin, cells) in enumerate(rows):
        full = [*cells[:2], cells[0], cells[2]] if len(cells) == 3 else cells
        if len(full) != 4 or not (full[1].isdecimal() and full[3].isdecimal()):
            raise DoppelError(f"{origin}: expected `name number number` or `name number name number`")
        a, b = (photos / name / f"{name}_{number:0>4}.jpg" for name, number in (full[:2], full[2:]))
        pairs.append(ListedPair(a, b, len(cells) == 3, str(place // (2 * each)), origin))
    return pairs


def cfp_protocols(folder: Path) -> dict[str, list[ListedPair]]:
    """By title. Empty unless this is CFP's folder, its ``Protocol``, or ``Protocol/Split/FP`` or ``FF``."""
    folder = folder.resolve()
    one = folder.name in _CFP_SPLITS
    root = folder.parent.parent if one else folder / "Protocol" if (folder / "Protocol").is_dir() else folder
    if not (root / "Pair_list_F.txt").is_file():
        return {}
    photos = {view: _cfp_photos(root / f"Pair_list_{view}.txt") for view in "FP"}
    protocols = {}
    for split in [folder.name] if one else _CFP_SPLITS:
        pairs = []
        for fold in sorted((root / "Split" / split).glob("[0-9]*")):
            for kind in ("same", "diff"):
                for origin, cells in _rows(fold / f"{kind}.txt"):
                    if len(cells) != 2 or cells[0] not in photos["F"] or cells[1] not in photos[split[1]]:
                        raise DoppelError(f"{origin}: expected the numbers of two photos in the Pair_list files")
                    a, b = photos["F"][cells[0]], photos[split[1]][cells[1]]
                    pairs.append(ListedPair(a, b, kind == "same", fold.name, origin))
        if pairs:
            protocols[_CFP_SPLITS[split]] = pairs
    if not protocols:
        raise DoppelError(f"{root / 'Split'} holds none of CFP's folds")
    return protocols


def _cfp_photos(path: Path) -> dict[str, Path]:
    return {cells[0]: path.parent / " ".join(cells[1:]).replace("\\", "/") for _, cells in _rows(path)}


def _rows(path: Path) -> list[tuple[str, list[str]]]:
    if path.stat().st_size > MAX_BYTES:
        raise DoppelError(f"{path} is larger than the limit of {MAX_BYTES / 1e6:.0f} MB")
    lines = enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
    return [(f"{path}, line {number}", cells) for number, line in lines if (cells := line.replace(",", " ").split())]
