"""doppeld library"""

import argparse
from pathlib import Path

from doppeld.store.database import Store
from doppeld.terminal import emit, progress_bar, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    build = actions.add_parser("build", help="replace the Library, and recompute the watchlist")
    build.add_argument("folder", type=Path, metavar="DIR", help="one folder of photos per person")
    actions.add_parser("reset", help="go back to the generated Library")
    actions.add_parser("info", help="show which poses the Library covers")


def run(args: argparse.Namespace) -> None:
    from doppeld.installation.models import open_recognizer

    store = Store(args.home)
    skipped = {} if args.action == "info" else _replace(store, getattr(args, "folder", None))
    for path, reason in skipped.items():
        remark(f"Skipped {path}: {reason}")
    library = open_recognizer(store).library
    coverage = library.coverage()
    lines = [f"Library {library.fingerprint}: {coverage['people']} people, {coverage['images']} images"]
    lines += ["  " + "  ".join(f"{key} {value:>5}" for key, value in view.items()) for view in coverage["views"]]
    record = {"fingerprint": library.fingerprint, **coverage}
    if args.action == "build":
        record["skipped"] = {str(path): reason for path, reason in skipped.items()}
    emit(args, record, "\n".join(lines))


def _replace(store: Store, folder: Path | None) -> dict[Path, str]:
    from doppel.finder import FaceFinder
    from doppel.library.building import build_library
    from doppel.library.generator import generate_library
    from doppel.photos import list_people
    from doppeld.installation.models import choice, new_library
    from doppeld.processes.parallel import parallel_map
    from doppeld.store.photos import count_faces

    pack = choice(store)[0]
    people = list_people(folder) if folder else {}
    faces = count_faces(store)
    total = sum(map(len, people.values())) + faces if folder else None
    with progress_bar("Building the Library", total, "photo") as bar, new_library(store, pack, bar.update) as draft:
        if folder:
            return build_library(people, FaceFinder(pack, store.home.models), draft, bar.update, parallel_map).skipped
        generate_library(draft, bar.update)
    return {}
