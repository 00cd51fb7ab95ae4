"""doppeld evaluate"""

import argparse
import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path

from doppel.errors import DoppelError

EXPERIMENTS = ("verification", "measures", "ranks", "examples", "pose", "slicing", "size", "tracks", "look-alikes")
METHODS = (
    *("ssim", "lbp", "tplbp", "fplbp", "euclbp", "gabor", "sift", "surf", "subspace"),
    *("eq3", "doppelganger", "opencv", "builtin"),
)
MAX_PAIRS = 50_000


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        nargs="+",
        type=Path,
        metavar="DATA",
        help="a folder per person, a pairs CSV, LFW's pairs.txt, CFP's folder",
    )
    add("--out", type=Path, default=Path("evaluation"), metavar="DIR", help="for the report (default: evaluation)")
    add("--library", type=Path, metavar="DIR", help="try a Library of these people, without installing it")
    add("--only", type=_some_of(EXPERIMENTS), default=EXPERIMENTS, metavar="A,B", help=", ".join(EXPERIMENTS))
    add("--methods", metavar="A,B", help=f"{', '.join(METHODS)}, or a model that you added")
    add("-k", type=_up_to(1_000_000), help="the places that Eq. 3 counts (default: 100, at most half the Library)")
    add(
        "--pairs", type=_up_to(MAX_PAIRS), default=3000, metavar="N", help="of each kind, from a folder (default: 3000)"
    )
    add("--photos", type=Path, metavar="DIR", help="where the photos of LFW's pairs.txt are, if not beside it")
    add("--look-alikes", type=Path, metavar="CSV", help="columns a and b: folders of known look-alikes, to illustrate")
    add("--cache", type=Path, metavar="DIR", help="for faces and features (default: cache, in the --out folder)")
    add("--no-faces", action="store_true", help="leave every picture of a face out of the report")


def run(args: argparse.Namespace) -> None:
    if not all(importlib.util.find_spec(module) for module in ("mahotas", "matplotlib", "sklearn")):
        raise DoppelError("evaluate needs the eval extra: run pip install '.[eval]' in a clone of doppeld")

    from doppel.models.added import added_names
    from doppeld.tools.evaluate import run_evaluation

    if args.methods is not None:
        try:
            args.methods = _some_of([*METHODS, *added_names(args.home.models)])(args.methods)
        except argparse.ArgumentTypeError as error:
            raise DoppelError(f"--methods: {error}") from None
    run_evaluation(args)


def _some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.lower().replace(",", " ").split()
        if not names or not set(names) <= set(choices):
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of some of {', '.join(choices)}")
        return names

    return parse


def _up_to(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and 1 <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {most}")
        return int(text)

    return parse
