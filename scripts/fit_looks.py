"""The photos that scores are fitted on, and everything measured on them before any fitting."""

import pickle
import random
from typing import NamedTuple

import numpy as np
from fit_footage import altered_face, filmed_faces

from doppel.faces.quality import measure_flaws
from doppel.finder import FaceFinder
from doppel.models.packs import PACKS
from doppel.photos import read_photo
from doppel.scoring.embedding import embed
from doppeld.processes.parallel import parallel_map

FILMED = {"cfp-library": 0.8, "london": 0.4, "lfw": 0.4}
"""The share of each set's photos that are also made into visits."""
ALTERED = {"cfp-library": 0.4, "london": 0.2, "lfw": 1.0}
"""The share that also have something painted on."""
ALSO_IN_LFW = {"cfp-library/326", "cfp-library/408", "cfp-library/483"}
ONE_PERSON = 0.6
"""Photos under two names whose SFace cosine is above this are taken for a labelling error."""
STILL = "still"


class Looks(NamedTuple):
    """One row for each photo, followed by those of the visit made from it and of its altered copy."""

    photo: np.ndarray
    person: np.ndarray
    source: np.ndarray
    condition: np.ndarray
    yaw: np.ndarray
    flaws: np.ndarray
    likeness: np.ndarray
    opencv: np.ndarray
    builtin: np.ndarray

    def only(self, chosen):
        return Looks(*(column[chosen] for column in self))

    @property
    def altered(self):
        return np.char.startswith(self.condition, f"{STILL} ")

    @property
    def filmed(self):
        return ~np.char.startswith(self.condition, STILL)

    @property
    def portraits(self):
        return (self.condition == STILL) & (np.abs(self.yaw) < 45)


def photos(data):
    """Nobody here is in the yardstick's `visits`, `profiles`, `crowd` or `cfp` tests."""
    lfw = [sorted(folder.glob("*.jpg")) for folder in sorted((data / "lfw").iterdir())]
    random.Random(0).shuffle(lfw)
    lfw.sort(key=lambda own: len(own) < 2)  # the order in which `visits` takes its 800 people
    others = [path for source in ("cfp-library", "london") for path in sorted(data.glob(f"{source}/*/*.jpg"))]
    return [str(path.relative_to(data)) for path in (*others, *(own[0] for own in lfw[800:]))]


def measure(data, models, cache):
    """For each face: its photo's name, its condition, itself and its embeddings. This is the slow part."""
    if not cache.exists():
        finder = FaceFinder("opencv", models)
        embedders = {pack: PACKS[pack].load_embedder(models, "cpu") for pack in PACKS}

        def study(name):
            if not (still := finder.central_face(read_photo(data / name))):
                return []
            source = name.split("/")[0]
            kinds = [
                (STILL, [still]),
                filmed_faces(finder, still, name, FILMED[source]),
                altered_face(finder, still, name, ALTERED[source]),
            ]
            return [
                (name, condition, face, [embed(*each, face, condition.startswith(STILL)) for each in embedders.items()])
                for condition, faces in kinds
                for face in faces
            ]

        cache.write_bytes(pickle.dumps([row for rows in parallel_map(study, photos(data)) for row in rows]))
    return pickle.loads(cache.read_bytes())


def load_looks(data, models, library, cache):
    """The lists are cached apart, so that a fit to another Library is quick."""
    table = cache / f"looks-{library.fingerprint}.npz"
    if not table.exists():
        rows = []
        for name, condition, face, embeddings in measure(data, models, cache / "faces.pickle"):
            labels = name, name.rsplit("/", 1)[0], name.split("/")[0], condition
            rows.append((*labels, face.pose.yaw, measure_flaws(face), library.lookup(face), *embeddings))
        np.savez(table, *map(np.array, zip(*rows, strict=True)))
    looks = Looks(*np.load(table).values())
    portraits = looks.only(looks.portraits)
    twice = np.triu(portraits.opencv @ portraits.opencv.T > ONE_PERSON) & (
        portraits.person[:, None] != portraits.person
    )
    return looks.only(~np.isin(looks.person, [*portraits.person[twice.any(0)], *ALSO_IN_LFW]))
