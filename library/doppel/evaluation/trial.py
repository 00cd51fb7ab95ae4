"""One dataset under test: what every experiment works from."""

import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from doppel.arrays import Floats, Integers
from doppel.evaluation.data.datasets import Dataset, LabelledPhoto, Protocol
from doppel.evaluation.data.protocols import draw_protocols
from doppel.evaluation.methods import Feature, Method, description, equation_3, product_method
from doppel.evaluation.roc import UNSCORED, Roc
from doppel.faces.face import Face
from doppel.recognizer import Recognizer

T = TypeVar("T")
Result: TypeAlias = dict[str, Any]
"""As it appears in the JSON, but for the pictures, which lie under the key ``pictures``."""

CURVE = np.unique(np.r_[np.geomspace(1e-3, 0.02, 14), np.linspace(0, 1, 101)].round(4))
"""The rates of false accepts at which every ROC is reported."""


class FeatureSource(typing.Protocol):
    """Reads photos and does the work on them, remembering what it can."""

    def values(self, feature: Feature, photos: Sequence[LabelledPhoto]) -> list[Any]:
        """None for a photo in which no face is found."""
        ...

    def face(self, pack: str, photo: LabelledPhoto) -> Face | None: ...

    def progress(self, items: Sequence[T], title: str) -> Iterable[T]: ...


class NotApplicableError(Exception):
    """The dataset lacks what an experiment needs. The message says what."""


@dataclass(frozen=True)
class EvaluationPlan:
    source: FeatureSource
    lists: Recognizer
    """With the ``doppelganger`` method. Its pack finds the faces for the baselines too."""
    methods: list[Method]
    networks: list[Feature]
    """The raw embedding of each pack at hand."""
    k: int
    pairs: int
    """The most of each kind in a protocol drawn from a folder."""
    subspaces: bool = True

    @property
    def list_methods(self) -> list[Method]:
        return [equation_3(self.lists, self.k), product_method(self.lists)]


@dataclass(frozen=True)
class Trial:
    setup: EvaluationPlan
    dataset: Dataset

    @cached_property
    def protocols(self) -> list[Protocol]:
        return draw_protocols(self.dataset, self.setup.pairs, lambda: self.estimated_yaws)

    @property
    def widest(self) -> Protocol:
        if not self.protocols:
            raise NotApplicableError("it needs two photos of one person, and a photo of another")
        return self.protocols[0]

    @property
    def owners(self) -> Integers:
        """For an experiment that makes pairs of its own."""
        if not self.dataset.is_named:
            raise NotApplicableError("it needs the photos filed in a folder for each person")
        return self.dataset.owners

    @cached_property
    def estimated_yaws(self) -> Floats:
        """NaN where no face is found."""
        yaw = Feature("Poses", self.setup.lists.pack, lambda face: face.pose.yaw, kind=float)
        return np.array(list(self.values(yaw, np.arange(len(self.dataset.photos))).values()), float)

    def values(self, feature: Feature, *photos: Integers) -> dict[int, Any]:
        wanted = np.unique(np.concatenate(photos)).tolist()
        found = self.setup.source.values(feature, [self.dataset.photos[i] for i in wanted])
        return dict(zip(wanted, found, strict=True))

    def descriptions(self, *photos: Integers) -> dict[int, Any]:
        return self.values(description(self.setup.lists), *photos)

    def face(self, photo: int) -> Face:
        """Of a photo that is known to show one."""
        face = self.setup.source.face(self.setup.lists.pack, self.dataset.photos[photo])
        assert face
        return face

    def scores(self, method: Method, protocol: Protocol) -> Floats:
        return score_pairs(self.values(method.feature, protocol.a, protocol.b), method.compare, protocol)


def score_pairs(values: dict[int, Any], compare: Callable[[Any, Any], float], protocol: Protocol) -> Floats:
    pairs = ((values[a], values[b]) for a, b in zip(protocol.a.tolist(), protocol.b.tolist(), strict=True))
    return np.array([UNSCORED if a is None or b is None else compare(a, b) for a, b in pairs])


def summarise(scores: Floats, protocol: Protocol) -> Result:
    """Accuracy at equal error over all the pairs and in each fold, and the ROC, as percentages."""
    folds = (protocol.folds == fold for fold in np.unique(protocol.folds))
    each = [accuracy(scores[fold], protocol.same[fold]) for fold in folds if len(set(protocol.same[fold])) == 2]
    curve = Roc.of(scores, protocol.same)
    return {
        "accuracy": percent(1 - curve.equal_error),
        "spread": spread(each),
        "folds": each,
        "area": round(curve.area, 4),
        "unscored": int((scores == UNSCORED).sum()),
        "true_accepts": (100 * curve.true_accepts_at(CURVE)).round(2).tolist(),
    }


def accuracy(scores: Floats, same: Integers) -> float:
    return percent(1 - Roc.of(scores, same).equal_error)


def percent(share: float) -> float:
    return round(100 * float(share), 2)


def spread(figures: Sequence[float]) -> float | None:
    """The standard deviation, if there are several."""
    return round(float(np.std(figures, ddof=1)), 2) if len(figures) > 1 else None


def heading(protocol: Protocol) -> Result:
    same = int(protocol.same.sum())
    folds = len(np.unique(protocol.folds))
    return {"title": protocol.title, "same": same, "different": len(protocol.same) - same, "fold_count": folds}


def label(method: Method) -> Result:
    return {"method": method.name, "title": method.title, "family": method.family}
