"""doppeld models"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from doppel.errors import DoppelError
from doppeld.terminal import emit, progress_bar, remark

if TYPE_CHECKING:
    from doppel.fitting.adoption import Adoption
    from doppeld.store.database import Store

T = TypeVar("T")
R = TypeVar("R")


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the packs, and some models that could be added")
    actions.add_parser("use", help="switch, and recompute the watchlist").add_argument("pack", metavar="NAME")
    add = actions.add_parser("add", help="calibrate an embedder of your own, and keep it as a pack").add_argument
    add("pack", metavar="NAME")
    add("file", type=Path, metavar="FILE.onnx", help="an aligned face in, a vector out")
    add("--people", type=Path, required=True, metavar="DIR", help="a folder of photos for each of 30 or more people")
    actions.add_parser("remove", help="delete a model that was added").add_argument("pack", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from doppeld.store.database import Store

    {"list": _list, "use": _use, "add": _add, "remove": _remove}[args.action](args, Store(args.home))


def _list(args: argparse.Namespace, store: "Store") -> None:
    from doppel.models.packs import find_pack, pack_names
    from doppel.models.public import PUBLIC_MODELS
    from doppeld.installation.models import choice

    in_use = choice(store)[0]
    for name in pack_names(args.home.models):
        try:
            pack = find_pack(name, args.home.models)
        except DoppelError as error:
            remark(f"doppeld: {error}")
            continue
        hashes = {file.name: file.sha256 for file in pack.files}
        record = {"pack": name, "in_use": name == in_use, "models": pack.summary, "sha256": hashes}
        emit(args, record, f"{'*' if name == in_use else ' '} {name:8} {pack.summary}")
    if not args.json:
        print("\nPublic models that you could fetch for `doppeld models add`. None has been measured with doppeld:")
        for each in PUBLIC_MODELS:
            print(f"  {each.title}: {each.file}, {each.megabytes} MB, {each.licence}\n    {each.source}")


def _use(args: argparse.Namespace, store: "Store") -> None:
    from doppeld.installation.downloads import fetch_pack
    from doppeld.installation.models import use_pack

    fetch_pack(args.pack, args.home.models)
    with progress_bar("Recomputing the watchlist", None, "face") as bar:
        use_pack(store, args.pack, bar.update)
    emit(args, {"pack": args.pack}, f"Now using the {args.pack} models.")


def _add(args: argparse.Namespace, store: "Store") -> None:
    from doppeld.cli.evaluate import METHODS
    from doppeld.config.reading import read_config
    from doppeld.installation.models import choice
    from doppeld.installation.own_models import add_model

    if args.pack in METHODS:
        raise DoppelError(f"{args.pack} already names a pack, or a method of `doppeld evaluate`")
    in_use, provider = choice(store)[0], read_config(args.home.config).provider
    adopted = add_model(store, args.pack, args.file, args.people, provider, _on_every_core)
    record = {
        "pack": args.pack,
        **adopted.convention._asdict(),
        "people": adopted.people,
        "photos": adopted.photos,
        "skipped": adopted.skipped,
        "checked_up_to_score": adopted.reach,
        "caution": adopted.caution,
        "recognised": {args.pack: adopted.recognised._asdict(), in_use: adopted.recognised_now._asdict()},
    }
    emit(args, record, _verdict(args.pack, in_use, adopted))


def _verdict(name: str, in_use: str, adopted: "Adoption") -> str:
    from doppel.fitting.adoption import COMPARED_AT
    from doppel.watchlist import FALSE_ALERT_RATE, threshold

    channels, scaling, alignment = adopted.convention
    needed = 10 ** threshold(10, FALSE_ALERT_RATE)
    lines = [
        f"Added {name}. It reads best with {channels} pixels, scaled as {scaling}, and {alignment}'s alignment.",
        f"It is calibrated on {adopted.photos} photos of {adopted.people} people; {adopted.skipped} more had no face.",
        f"They can check a rate of 1 pair of strangers in {10**adopted.reach:,.0f}. A watchlist of ten needs 1 in"
        f" {needed:,.0f} by default.",
        f"Rarer rates are extrapolated, and scores are lowered by {adopted.caution:.1f} for caution.",
        f"Recognised by the network alone, when 1 stranger in {1 / COMPARED_AT:,.0f} passes:",
    ]
    for title, shares in ((name, adopted.recognised), (f"{in_use} (in use)", adopted.recognised_now)):
        lines.append(f"  {title:18} {shares.photos:6.1%} of photos, {shares.camera_views:6.1%} of poor camera views")
    return "\n".join([*lines, f"To switch: `doppeld models use {name}`."])


def _on_every_core(title: str, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    from doppeld.processes.parallel import parallel_map

    results = []
    with progress_bar(title, len(items), "step") as bar:
        for result in parallel_map(work, items):
            results.append(result)
            bar.update()
    return results


def _remove(args: argparse.Namespace, store: "Store") -> None:
    from doppeld.installation.own_models import remove_model
    from doppeld.match.enrolled import reset_adjustments

    remove_model(store, args.pack)
    reset_adjustments(store, args.pack)  # the name may be given to another model
    emit(args, {"pack": args.pack}, f"Removed {args.pack}.")
