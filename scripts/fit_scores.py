"""Fit the shipped packs' calibrations, and write them to library/doppel/data/calibrations.

    python scripts/fit_scores.py ../shared CACHE_FOLDER

It takes ten minutes of CPU, and one once the cache is filled. With --report it prints cross-validated figures: no
face is scored in a space, or with weights or a tail, fitted on its person. The parts' figures hold out only the spaces.

Photos: Celebrities in Frontal-Profile (Sengupta et al. 2016), the Face Research Lab London Set (DeBruine and
Jones 2017, CC BY 4.0) and Labeled Faces in the Wild (Huang et al. 2007).
"""

import argparse
import json
import pickle
import random
from pathlib import Path

import numpy as np

from doppel.finder import FaceFinder
from doppel.fitting.looks import Look, Looks, Roles, study
from doppel.fitting.reports import report
from doppel.fitting.spaces import fit_space, held_out
from doppel.fitting.trials import Trials
from doppel.fitting.weights import final_weights, fit_weights
from doppel.library import Library
from doppel.library.generator import generate_library
from doppel.models.packs import PACKS
from doppel.photos import read_photo
from doppel.scoring.calibration import LISTS_ALONE, Fit
from doppeld.processes.parallel import parallel_map

FILMED = {"cfp-library": 0.8, "london": 0.4, "lfw": 0.4}
"""The share of each set's photos that are also made into visits."""
ALTERED = {"cfp-library": 0.4, "london": 0.2, "lfw": 1.0}
"""The share that also have something painted on."""
ALSO_IN_LFW = {"cfp-library/326", "cfp-library/408", "cfp-library/483"}
ONE_PERSON = 0.6
"""Photos under two names whose SFace cosine is above this are taken for a labelling error."""


def photos(data):
    """Nobody here is in the yardstick's `visits`, `profiles`, `crowd` or `cfp` tests."""
    lfw = [sorted(folder.glob("*.jpg")) for folder in sorted((data / "lfw").iterdir())]
    random.Random(0).shuffle(lfw)
    lfw.sort(key=lambda own: len(own) < 2)  # the order in which `visits` takes its 800 people
    others = [path for source in ("cfp-library", "london") for path in sorted(data.glob(f"{source}/*/*.jpg"))]
    return [str(path.relative_to(data)) for path in (*others, *(own[0] for own in lfw[800:]))]


def measure(data, models, cache):
    """This is the slow part."""
    if not cache.exists():
        finder = FaceFinder("opencv", models)
        embedders = [pack.load_embedder(models, "cpu") for pack in PACKS.values()]

        def looks_at(name):
            source, still = name.split("/")[0], finder.central_face(read_photo(data / name))
            return study(name, still, finder, embedders, FILMED[source], ALTERED[source]) if still else []

        cache.write_bytes(pickle.dumps([look for looks in parallel_map(looks_at, photos(data)) for look in looks]))
    return map(Look._make, pickle.loads(cache.read_bytes()))


def load_looks(data, models, library, cache):
    """The lists are cached apart, so that a fit to another Library is quick."""
    table = cache / f"looks-{library.fingerprint}.npz"
    if not table.exists():
        rows = [look.row(library.lookup(look.face)) for look in measure(data, models, cache / "faces.pickle")]
        np.savez(table, *map(np.array, zip(*rows, strict=True)))
    looks = Looks.from_columns(list(np.load(table).values()), PACKS)
    portraits = looks.only(looks.portraits)
    sface = portraits.embeddings["opencv"]
    twice = np.triu(sface @ sface.T > ONE_PERSON) & (portraits.person[:, None] != portraits.person)
    return looks.only(~np.isin(looks.person, [*portraits.person[twice.any(0)], *ALSO_IN_LFW]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and models/")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--sets", nargs="+", choices=FILMED, default=list(FILMED), help="fit on these alone")
    parser.add_argument("--report", action="store_true", help="also cross-validate, and measure what each part adds")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "library/doppel/data/calibrations")
    args = parser.parse_args()
    args.cache.mkdir(exist_ok=True)
    if not (library := args.cache / "library").exists():
        generate_library(library)
    looks = load_looks(args.shared / "data", args.shared / "models", Library.open(library), args.cache)
    looks = looks.only(np.isin(looks.source, args.sets))
    # A tail needs many different people. LFW has a million pairs of them here, CFP 13,000 and London 5,000.
    roles = Roles(varied="cfp-library", crowd="lfw" if "lfw" in args.sets else "cfp-library", studios=("london",))
    groups = list(held_out(looks, roles))

    def weights_for(packs):
        trials = Trials(groups, packs, roles)
        for row in report(trials) if args.report and packs else ():
            print(json.dumps({"embedders": packs, **row}), flush=True)
        return final_weights(trials, *fit_weights(trials))

    fits = {LISTS_ALONE: Fit([], [weights_for([])])}
    for name, pack in PACKS.items():
        weights = [weights_for([name, *pack.scrutiny[:count]]) for count in range(1 + len(pack.scrutiny))]
        fits[name] = Fit([fit_space(looks, name, roles)], weights)
    args.out.mkdir(exist_ok=True)
    for name, fit in fits.items():
        (args.out / f"{name}.npz").write_bytes(fit.encode())


if __name__ == "__main__":
    main()
