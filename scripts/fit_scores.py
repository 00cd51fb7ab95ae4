"""Fit the embeddings' spaces and the fused score, and write library/doppel/data/scores.npz.

    python scripts/fit_scores.py ../shared CACHE_FOLDER

It takes ten minutes of CPU, and one once the cache is filled. With --report it prints cross-validated figures: no
face is scored in a space, or with weights or a tail, fitted on its person. The parts' figures hold out only the spaces.

Photos: Celebrities in Frontal-Profile (Sengupta et al. 2016), the Face Research Lab London Set (DeBruine and
Jones 2017, CC BY 4.0) and Labeled Faces in the Wild (Huang et al. 2007).
"""

import argparse
import itertools
import json
from pathlib import Path

import numpy as np
from fit_looks import FILMED, STILL, load_looks
from fit_trials import Trials
from scipy.optimize import least_squares, minimize
from scipy.special import expit

from doppel.faces.quality import FLAWS
from doppel.library import Library
from doppel.library.generator import generate_library
from doppel.scoring.embedding import EMBEDDERS, WIDTH, Space
from doppel.scoring.scorer import Weights
from doppel.watchlist import FALSE_ALERT_RATE, threshold

SHRINKAGE = 3.0
DISCOUNT = 0.7
"""Not all of it: whether somebody wears spectacles does tell a little of who they are."""
BLEND = 3
"""How many people are averaged into each face of the cohort, so that it holds no real person's."""
FOLDS, REPEATS = 4, 3
MEASURED_SCORES = np.array([0.05, 0.15, 0.3, 0.6, 1, 1.5, 2, 2.5, 3, 3.5, 4])
"""Above the last, too few pairs of strangers remain, and the tail is taken to go on falling exponentially."""
LEVELLED_AT = 3e-4
SAME_DISGUISE = 1.35
"""Each painted mask or pair of sunglasses is different, but two strangers may wear the very same kind."""
CLEAR = 0.7
SIZES = (1, 20, 200, 2000)
HEIGHTS = ((20, 50), (50, 65), (65, 90), (90, 150))
YAWS = ((0, 30), (30, 70), (70, 91))


def ridge(inputs, outputs, strength):
    return np.linalg.solve(inputs.T @ inputs + strength * np.eye(inputs.shape[1]), inputs.T @ outputs)


def with_ones(columns):
    return np.column_stack([np.ones(len(columns)), columns])


def person_sums(vectors, people):
    """For each row, the sum over all of its person's rows."""
    numbers = np.unique(people, return_inverse=True)[1]
    sums = np.zeros((numbers.max() + 1, vectors.shape[1]))
    np.add.at(sums, numbers, vectors)
    return sums[numbers]


def fit_space(looks, pack):
    embeddings, flaws = getattr(looks, pack), looks.flaws
    centres = ridge(with_ones(flaws), embeddings, 10)
    centred, several = embeddings - with_ones(flaws) @ centres, looks.source != "lfw"
    counts = person_sums(np.ones((len(centred), 1)), looks.person)
    deviations = (centred - person_sums(centred, looks.person) / counts)[several]
    strengths, axes = np.linalg.eigh(deviations.T @ deviations)
    whitening = (axes * (strengths / strengths.mean() + SHRINKAGE) ** -0.5) @ axes.T
    whitening = whitening @ discount_alterations(looks, centred @ whitening)
    whitening /= np.sqrt(np.square(centred @ whitening).sum(1).mean())
    placed = centred @ whitening
    portraits = placed * looks.portraits[:, None]
    others = (person_sums(portraits, looks.person) - person_sums(portraits, looks.photo))[several]
    cosines = np.vecdot(placed[several], others) / np.linalg.norm(placed[several], axis=1)
    cosines /= np.linalg.norm(others, axis=1) + 1e-9
    inputs = with_ones(flaws[several])
    losses = least_squares(lambda k: np.exp(-inputs @ k) - cosines, np.full(1 + len(FLAWS), 0.05), bounds=(0, 9)).x[1:]
    firsts = np.unique(looks.person[looks.portraits], return_index=True)[1]
    altered = placed[looks.altered & (looks.source == "lfw")]
    cohort = np.vstack([blend(placed[looks.portraits][firsts]), blend(altered)])
    fields = losses, centres, whitening, cohort, np.vecdot(cohort, cohort) / 2
    return Space(*(field.astype(np.float32) for field in fields))


def discount_alterations(looks, placed):
    """A matrix that shortens the directions in which spectacles, a cap and the like move every face alike."""
    still = looks.condition == STILL
    plain = dict(zip(looks.photo[still], placed[still], strict=True))
    shifts = []
    for condition in np.unique(looks.condition[looks.altered]):
        rows = looks.condition == condition
        shifts.append((placed[rows] - [plain[photo] for photo in looks.photo[rows]]).mean(0))
    _, strengths, directions = np.linalg.svd(shifts, full_matrices=False)
    marked = directions[strengths > 0.3 * strengths[0]]  # the flaws already explain the weaker ones
    return np.eye(placed.shape[1]) - DISCOUNT * marked.T @ marked


def blend(faces):
    """Averages of near neighbours, each as long as its members. The most crowded faces choose first."""
    lengths = np.linalg.norm(faces, axis=1)
    nearness, free, blends = (faces @ faces.T) / lengths / lengths[:, None], np.ones(len(faces), bool), []
    for face in np.argsort(-np.sort(nearness)[:, -BLEND]):
        if free[face] and free.sum() >= BLEND:
            members = np.argsort(np.where(free, -nearness[face], np.inf))[:BLEND]
            free[members] = False
            blends.append(faces[members].mean(0))
    return np.array(blends)


def logistic(inputs, outcomes, counts, bounds):
    """The weights, without the constant. ``counts`` says how many pairs each row stands for."""
    mean, spread = inputs.mean(0), inputs.std(0) + 0.05
    scaled = with_ones((inputs - mean) / spread)

    def loss(weights):
        odds = scaled @ weights
        cost = counts @ (np.logaddexp(0, odds) - outcomes * odds) + weights[1:] @ weights[1:]
        return cost, (counts * (expit(odds) - outcomes)) @ scaled + 2 * np.r_[0, weights[1:]]

    start = np.r_[-5, np.zeros(inputs.shape[1])]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(None, None), *bounds]).x[1:] / spread


def fit_identity(trials, without=()):
    """What best tells a person from the strangers most like them. London's photos share a day, so they are out."""
    rng = np.random.default_rng(0)
    used = [name for name in trials.identity if not name.startswith(without)]
    hardness = trials.resemblances(dict.fromkeys(used[:1], 1.0))
    hard = hardness > np.quantile(hardness, 0.97)
    chosen = (trials.source == "cfp-library") & (trials.same | hard | (rng.random(len(hard)) < 0.02))
    counts = np.where(trials.same | hard, 1, 50)[chosen] / trials.repeats
    bounds = [
        (None, None) if name.startswith("length") else (None, 0) if "crowding" in name else (0, None) for name in used
    ]
    weights = logistic(trials.columns(used, chosen), trials.same[chosen], counts, bounds)
    return dict(zip(used, weights, strict=True))


def level_flaws(trials, weights):
    """Add what makes strangers score alike in every condition: flaws that raise their scores are charged for."""
    rng, strangers = np.random.default_rng(0), ~trials.same & (trials.source != "london")
    for _ in range(2):
        resemblances = trials.resemblances(weights)
        bar = np.quantile(resemblances[strangers], 1 - LEVELLED_AT)
        high = resemblances > bar
        chosen = strangers & (high | (rng.random(len(high)) < 0.01))
        counts = np.where(high, 1, 100)[chosen] / trials.repeats
        inputs = np.column_stack([trials.columns(trials.quality, chosen), trials.source[chosen] == "lfw"])
        raised = logistic(inputs, high[chosen], counts, [(None, None)] * inputs.shape[1])[:-1]
        decay = np.mean(resemblances[high & strangers] - bar)
        weights |= {name: weights.get(name, 0) - decay * by for name, by in zip(trials.quality, raised, strict=True)}
    return weights


def fit_tail(strangers):
    known = np.quantile(strangers, 1 - 10**-MEASURED_SCORES)
    start = np.quantile(strangers, 1 - 10**-3.5)
    tenfold = np.log(10) * np.mean(strangers[strangers > start] - start)
    return np.array([[*known, known[-1] + 30 * tenfold], [*MEASURED_SCORES, MEASURED_SCORES[-1] + 30]])


def fit_weights(trials):
    weights = dict.fromkeys(trials.quality, 0.0) | fit_identity(trials)
    if trials.packs:  # lists alone tell too little to measure it, so the watchlist adds a margin instead
        weights = level_flaws(trials, weights)
        weights |= {name: weights[name] * SAME_DISGUISE for name in ("shared shaded", "shared covered")}
    resemblances = trials.resemblances(weights)
    # A tail needs many different people. LFW has a million pairs of them here, CFP 13,000 and London 5,000.
    tail = fit_tail(
        resemblances[~trials.same & (trials.source == ("lfw" if "lfw" in trials.source else "cfp-library"))]
    )
    return weights, tail


def final_weights(trials):
    weights, tail = fit_weights(trials)
    scores = np.interp(trials.resemblances(weights), *tail)
    clear = trials.same & (trials.source == "cfp-library") & (trials.clarity > CLEAR)
    clear &= (trials.condition == "day") & ~trials.from_camera

    def named(*prefixes):
        return np.array([weights[name] for name in trials.identity + trials.quality if name.startswith(prefixes)])

    traits = named("length", "crowding", "flaw", "looks")
    return Weights(named("embedding"), named("list"), named("shared"), traits, tail, np.quantile(scores[clear], 0.07))


def held_out_scores(trials):
    """Each fold's scores, from the weights and the tail that the other folds of its repeat give."""
    scores = np.empty(len(trials.same))
    for group in np.unique(trials.group):
        inside = trials.group == group
        weights, tail = fit_weights(trials.only(~inside & (trials.group // FOLDS == group // FOLDS)))
        scores[inside] = np.interp(trials.only(inside).resemblances(weights), *tail)
    return scores


def report_false_alerts(trials, scores):
    """Per 1,000 looks at strangers, by the watchlist's size, at the default rate. One pair may alert once."""
    kinds = {name: trials.source == name for name in np.unique(trials.source)}
    kinds |= {name: (trials.condition == name) & (trials.source != "london") for name in np.unique(trials.condition)}
    for name in np.unique(trials.condition[trials.shared_condition]):
        kinds[f"both {name}"] = kinds[name] & trials.shared_condition
    kinds["several photos"] = trials.several_photos & kinds["cfp-library"]
    for name, chosen in kinds.items():
        strangers = scores[chosen & ~trials.same]
        rates = {str(size): 1000 * size * (strangers > threshold(size, FALSE_ALERT_RATE)).mean() for size in SIZES}
        report(trials, strangers=name, pairs=str(len(strangers)), **rates)


def report_misses(trials, scores):
    """The share of CFP's people who are missed, by the watchlist's size."""
    own = trials.same & (trials.source == "cfp-library") & ~trials.from_camera
    day, frontal, large = trials.condition == "day", trials.yaw <= 30, trials.height > 60
    kinds = {
        f"{low} to {high} px": day & frontal & (trials.height > low) & (trials.height <= high) for low, high in HEIGHTS
    }
    kinds |= {f"{low} to {high} degrees": day & large & (trials.yaw > low) & (trials.yaw <= high) for low, high in YAWS}
    kinds |= {name: (trials.condition == name) & frontal & large for name in np.unique(trials.condition)}
    kinds = {name: chosen & ~trials.several_photos for name, chosen in kinds.items()}
    for name, chosen in (kinds | {"several photos": day & frontal & large & trials.several_photos}).items():
        found = scores[own & chosen]
        shares = {str(size): (found < threshold(size, FALSE_ALERT_RATE)).mean() for size in SIZES}
        report(trials, missed=name, pairs=str(len(found)), **shares)


def report_parts(trials):
    """The misses when one stranger in 10,000 passes, with each kind of evidence left out in turn."""
    for without in ("nothing", "list", "crowding", "flaws"):
        weights = fit_identity(trials, without)
        resemblances = trials.resemblances(weights if without == "flaws" else level_flaws(trials, weights))
        own = trials.same & (trials.source == "cfp-library")
        report(
            trials, without=without, missed=(resemblances[own] < np.quantile(resemblances[~trials.same], 0.9999)).mean()
        )


def report(trials, **figures):
    rounded = {key: value if isinstance(value, str) else float(f"{value:.3g}") for key, value in figures.items()}
    print(json.dumps({"embedders": trials.packs, **rounded}), flush=True)


def held_out(looks):
    """Groups of people, each with the spaces fitted on all the others."""
    people, rng = np.unique(looks.person), np.random.default_rng(0)
    for _ in range(REPEATS):
        for group in np.array_split(rng.permutation(people), FOLDS):
            inside = np.isin(looks.person, group)
            yield looks.only(inside), {pack: fit_space(looks.only(~inside), pack) for pack in EMBEDDERS}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and models/")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--sets", nargs="+", choices=FILMED, default=list(FILMED), help="fit on these alone")
    parser.add_argument("--report", action="store_true", help="also cross-validate, and measure what each part adds")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "library/doppel/data/scores.npz")
    args = parser.parse_args()
    args.cache.mkdir(exist_ok=True)
    if not (library := args.cache / "library").exists():
        generate_library(library)
    looks = load_looks(args.shared / "data", args.shared / "models", Library.open(library), args.cache)
    looks = looks.only(np.isin(looks.source, args.sets))
    fitted = {f"space/{pack}": fit_space(looks, pack) for pack in EMBEDDERS}
    groups = list(held_out(looks))
    for packs in sorted({packs[:count] for packs, count in itertools.product(EMBEDDERS.values(), range(3))}):
        trials = Trials(groups, packs, FOLDS)
        fitted[f"weights/{'+'.join(packs)}"] = final_weights(trials)
        if args.report and packs:
            scores = held_out_scores(trials)
            report_false_alerts(trials, scores)
            report_misses(trials, scores)
            report_parts(trials)
    arrays = {f"{name}/{field}": array for name, each in fitted.items() for field, array in each._asdict().items()}
    small = {name: array.astype("f2" if array.size > WIDTH**2 else "f4") for name, array in arrays.items()}
    np.savez_compressed(args.out, **small)


if __name__ == "__main__":
    main()
