"""What the file names of the public sets say about each photo."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

POINTING, YALE, LONDON, CFP = "Pointing'04", "Yale B", "London", "CFP"
_MOSTLY = 0.9


class Conditions(NamedTuple):
    """Angles are in degrees, signed as in ``Pose``."""

    yaw: float | None = None
    pitch: float = 0
    view: str | None = None
    """``frontal`` or ``profile``, where that is all that is known of the pose."""
    sitting: int | None = None
    light: float | None = None
    """The lamp's angle from the camera's axis."""
    smiling: bool | None = None


def _pointing(path: Path) -> Conditions | None:
    name = re.fullmatch(r"person(?:ne)?\d\d([12])\d\d([+-]\d+)([+-]\d+)", path.stem.lower())
    # Its pan is positive towards the picture's left.
    return Conditions(-int(name[3]), int(name[2]), sitting=int(name[1])) if name else None


def _yale(path: Path) -> Conditions | None:
    if name := re.fullmatch(r"yaleb\d\d_p00a([+-]\d+)e([+-]\d+)", path.stem.lower()):
        azimuth, elevation = (math.radians(int(angle)) for angle in name.groups())
        return Conditions(light=math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation))))
    return None


def _london(path: Path) -> Conditions | None:
    if name := re.fullmatch(r"(neutral|smiling)_(?:front|(left|right)_(3quarter|profile))", path.stem.lower()):
        turn = {None: 0, "3quarter": 45, "profile": 90}[name[3]]
        return Conditions(-turn if name[2] == "left" else turn, smiling=name[1] == "smiling")
    return None


def _cfp(path: Path) -> Conditions | None:
    name = re.fullmatch(r"(?:.*/)?(frontal|profile)[/_]\d+", f"{path.parent.name}/{path.stem}".lower())
    return Conditions(view=name[1]) if name else None


_SCHEMES: dict[str, Callable[[Path], Conditions | None]] = {
    POINTING: _pointing,
    YALE: _yale,
    LONDON: _london,
    CFP: _cfp,
}


def read_conditions(paths: Sequence[Path]) -> tuple[str | None, list[Conditions]]:
    """The set whose way of naming files nearly all of these follow, if any, and what each name says."""
    for collection, read in _SCHEMES.items():
        found = [read(path) for path in paths]
        if len(found) - found.count(None) >= _MOSTLY * len(found):
            return collection, [conditions or Conditions() for conditions in found]
    return None, [Conditions()] * len(paths)
