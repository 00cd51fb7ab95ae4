"""Faces beside the heads of their Doppelgänger lists: Figure 5 of Schroff et al."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from doppel.arrays import Floats, Image
from doppel.faces.face import Face
from doppel.lists import doppelganger_list, rank_agreement, shared_doppelgangers

if TYPE_CHECKING:
    from doppel.library.lookup import Library

PLACES = 10
SIDE = 100
_GAP, _LINE = 12, 24
_ROW = SIDE + 2 * _LINE + _GAP
_INK, _FAINT, _SHARED = "#1b1f24", "#59636e", "#d1242f"


def thumbnail(face: Face) -> Image:
    edge = len(face.crop) // 7
    return cv2.resize(face.crop[edge:-edge, edge:-edge], (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def draw_lists(library: "Library", rows: Sequence[tuple[str, Face, Floats]]) -> Image:
    """A row for each caption, face and likeness. Red frames mark whom a later row shares with the first.

    Captions must be ASCII: Pillow's own font has little else.
    """
    places = min(PLACES, library.size)
    canvas = PIL.Image.new("RGB", (_left(PLACES + 1), _ROW * len(rows) + _GAP), "white")
    pen, font = PIL.ImageDraw.Draw(canvas), PIL.ImageFont.load_default(15)
    first = rows[0][2]
    shared = [set(shared_doppelgangers(first, likeness, places)) for *_, likeness in rows[1:]]
    for row, ((caption, face, likeness), framed) in enumerate(zip(rows, [set().union(*shared), *shared], strict=True)):
        top = _GAP + row * _ROW + _LINE
        if row:
            agreement = rank_agreement(first, likeness, places)
            caption += f": shares {len(framed)} of the first {places} with the top row (Eq. 3: {agreement:.2f} of 1)"
        pen.text((_GAP, top - _LINE), caption, _INK, font)
        canvas.paste(PIL.Image.fromarray(thumbnail(face)), (_GAP, top))
        pen.text((_GAP + SIDE // 2, top + SIDE + 5), f"yaw {round(face.pose.yaw)}°", _FAINT, font, "ma")
        for place, person in enumerate(doppelganger_list(likeness)[:places].tolist(), 1):
            left, is_shared = _left(place), person in framed
            portrait = PIL.Image.fromarray(library.portrait(person, face.pose))
            canvas.paste(portrait.resize((SIDE, SIDE), PIL.Image.Resampling.BICUBIC), (left, top))
            if is_shared:
                pen.rectangle((left - 3, top - 3, left + SIDE + 2, top + SIDE + 2), outline=_SHARED, width=4)
            pen.text((left + SIDE // 2, top + SIDE + 5), f"#{person}", _SHARED if is_shared else _FAINT, font, "ma")
    return np.asarray(canvas)


def _left(place: int) -> int:
    return 2 * _GAP + place * (SIDE + _GAP)
