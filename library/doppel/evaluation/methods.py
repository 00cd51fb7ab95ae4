"""The ways of comparing two faces that need no fitting: what each measures on a face, and how it scores a pair."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from doppel.arrays import Floats, Image, Integers
from doppel.evaluation.baselines import descriptors, patterns
from doppel.evaluation.baselines.portraits import portrait
from doppel.faces.face import Face
from doppel.library.ssim import ssim
from doppel.library.views import chip
from doppel.lists import rank_agreement
from doppel.models.packs import find_pack
from doppel.models.runtime import CPU
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import Description
from doppel.scoring.embedding import embed

CLASSICAL, LISTS, FUSED = "classical", "lists", "fused"


@dataclass(frozen=True)
class Feature:
    """Something to be worked out once for each photo."""

    title: str
    pack: str
    """Whose detector finds the face."""
    compute: Callable[[Face], Any]
    depends_on: str = ""
    """What decides its value, besides the title, the face and the release."""
    kind: Any = Floats


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    family: str
    feature: Feature
    compare: Callable[[Any, Any], float]


def classical_methods(pack: str) -> list[Method]:
    def pattern(histograms: Callable[[Image], Integers]) -> Callable[[Face], Integers]:
        return lambda face: histograms(portrait(face, patterns.MARGIN)[0])

    table: list[tuple[str, str, Callable[[Face], Any], Callable[[Any, Any], float]]] = [
        ("ssim", "Direct SSIM", chip, lambda a, b: float(ssim(a, b[None])[0])),
        ("lbp", "LBP", pattern(patterns.lbp), patterns.chi_square_similarity),
        ("tplbp", "TPLBP", pattern(patterns.tplbp), patterns.chi_square_similarity),
        ("fplbp", "FPLBP", pattern(patterns.fplbp), patterns.chi_square_similarity),
        ("euclbp", "EUCLBP", pattern(patterns.euclbp), patterns.chi_square_similarity),
        ("gabor", "Gabor (C1)", descriptors.gabor, descriptors.cosine),
        ("sift", "SIFT on landmarks", descriptors.sift, descriptors.cosine),
        ("surf", "SURF", descriptors.surf, descriptors.surf_similarity),
    ]
    return [
        Method(name, title, CLASSICAL, Feature(title, pack, compute), compare)
        for name, title, compute, compare in table
    ]


def description(recognizer: Recognizer) -> Feature:
    title = "Doppelgänger lists" if recognizer.method == "doppelganger" else f"Descriptions, {recognizer.pack} pack"
    return Feature(title, recognizer.pack, recognizer.describe, recognizer.fingerprint, Description)


def equation_3(lists: Recognizer, k: int) -> Method:
    def compare(a: Description, b: Description) -> float:
        return rank_agreement(a.likeness, b.likeness, k)

    return Method("eq3", f"Lists, Eq. 3 (k = {k})", LISTS, description(lists), compare)


def product_method(recognizer: Recognizer) -> Method:
    """The score that ``verify`` gives."""
    name, title, family = (
        ("doppelganger", "Lists, refined", LISTS)
        if recognizer.method == "doppelganger"
        else (recognizer.pack, f"Fused, {recognizer.pack} pack", FUSED)
    )
    return Method(name, title, family, description(recognizer), lambda a, b: recognizer.compare(a, b).score)


def network(pack: str, finder: str, models: Path) -> Feature:
    """A pack's embedding as it leaves the network, with no Library or calibration in it."""
    found = find_pack(pack, models)
    load = cache(lambda: found.load_embedder(models, CPU))
    return Feature(found.embedder_title, finder, lambda face: embed(load(), face, False), pack)


def network_method(embedding: Feature) -> Method:
    """Nothing in it was fitted by this project, so it is a fair test on any people."""
    return Method(f"{embedding.depends_on}-network", f"{embedding.title} alone", FUSED, embedding, descriptors.cosine)
