"""``doppeld enroll``"""

import argparse
from pathlib import Path

from doppel.errors import DoppelError
from doppeld.cli.people import add_detail_options, given_details
from doppeld.store.audit import COMMAND_LINE
from doppeld.store.database import Store
from doppeld.store.text import clean, local_time
from doppeld.terminal import emit, progress_bar, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("photos", nargs="*", type=Path, metavar="PHOTO")
    parser.add_argument(
        "--from", dest="folder", type=Path, metavar="DIR", help="a folder per person, such as Frigate's faces/"
    )
    add_detail_options(parser)


def run(args: argparse.Namespace) -> int:
    if (args.name is not None) if args.folder else not args.photos:
        raise DoppelError("give either a NAME and their photos, or --from DIR")
    store = Store(args.home)

    from doppel.photos import list_people
    from doppeld.installation.enrolment import FRIGATE_ATTEMPTS, Enroller, Submission
    from doppeld.installation.models import open_recognizer

    photos = list_people(args.folder) if args.folder else {clean(args.name, "the name"): args.photos}
    if args.folder and photos.pop(FRIGATE_ATTEMPTS, None):
        remark(f"Left out {FRIGATE_ATTEMPTS}/, where Frigate keeps unsorted faces.")
    submissions = [Submission(name, str(path), path) for name, paths in photos.items() for path in paths]
    if not submissions:
        raise DoppelError(f"{args.folder} has nobody's photos in it")
    enroller = Enroller(store, open_recognizer(store), COMMAND_LINE)
    with progress_bar("Enrolling", len(submissions), "photo") as bar:
        verdicts = enroller.enrol(submissions, given_details(args), bar.update, is_import=bool(args.folder))

    for verdict in verdicts:
        record = {key: value for key, value in vars(verdict).items() if key != "choices"}
        if verdict.reason is None:
            done = "enrolled" if verdict.outcome == "enrolled" else "already enrolled"
            until = f", until {local_time(verdict.expires)}" if verdict.expires else ""
            warnings = "".join(f"\n  warning: {warning}" for warning in verdict.warnings)
            emit(args, record, f"{verdict.photo}: {done} as {verdict.name}{until}{warnings}")
            continue
        if args.json:
            emit(args, record, "")
        remark(
            "doppeld: " + (verdict.reason if verdict.photo in verdict.reason else f"{verdict.photo}: {verdict.reason}")
        )
    good = [verdict for verdict in verdicts if verdict.reason is None]
    if args.folder:
        enrolled = {verdict.person_id for verdict in good}
        remark(f"Kept {len(good)} of {len(verdicts)} photos, of {len(enrolled)} of {len(photos)} people.")
    return int(len(good) < len(verdicts))
