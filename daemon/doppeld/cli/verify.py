"""doppeld verify"""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doppel.errors import DoppelError, PhotoError
from doppeld.cli.options import add_method
from doppeld.terminal import emit, progress_bar, remark

if TYPE_CHECKING:
    from doppel.faces.face import Face
    from doppel.recognizer import Recognizer
    from doppel.scoring.descriptions import Description


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="*", type=Path, metavar="PHOTO", help="two photos")
    parser.add_argument("--pairs", type=Path, metavar="CSV", help="columns a and b, with paths relative to the file")
    parser.add_argument("--explain", type=Path, metavar="FILE", help="draw both faces' lists to a .png or .jpg file")
    add_method(parser)


def run(args: argparse.Namespace) -> int:
    if len(args.photos) != (0 if args.pairs else 2):
        raise DoppelError("give two photos, or --pairs CSV")
    if args.explain:
        _check_explain(args)

    from doppeld.config.reading import read_config
    from doppeld.installation.models import open_recognizer
    from doppeld.store.database import Store

    store, config = Store(args.home), read_config(args.home.config)
    recognizer = open_recognizer(store, args.method or config.method, config.provider)
    if args.pairs:
        return _verify_pairs(args, recognizer)
    faces = {photo: _face(recognizer, photo) for photo in args.photos}
    _report(
        args,
        recognizer,
        {photo: recognizer.describe(face) if face else None for photo, face in faces.items()},
        *args.photos,
    )
    if args.explain:
        _explain(args.explain, recognizer, [faces[photo] for photo in args.photos])
    return 0


def _face(recognizer: "Recognizer", path: Path) -> "Face | None":
    from doppel.photos import Photo

    return recognizer.finder.central_face(Photo(path))


def _check_explain(args: argparse.Namespace) -> None:
    if args.pairs:
        raise DoppelError("--explain draws two photos, so it does not go with --pairs")
    if args.explain.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise DoppelError(f"--explain needs a file name that ends in .png or .jpg, not {args.explain}")
    if not args.explain.parent.is_dir():
        raise DoppelError(f"there is no folder {args.explain.parent} to write {args.explain.name} in")
    if args.explain.resolve() in [photo.resolve() for photo in args.photos]:
        raise DoppelError(f"--explain would overwrite the photo {args.explain}")


def _explain(path: Path, recognizer: "Recognizer", faces: "list[Face | None]") -> None:
    import cv2

    from doppel.library.explanation import draw_lists
    from doppeld.home import replace_file

    library, captions = recognizer.library, ("First photo", "Second photo")
    rows = [(caption, face, library.lookup(face)) for caption, face in zip(captions, faces, strict=True) if face]
    if len(rows) < 2:
        raise DoppelError(f"{path} is not written: it takes a face in each photo")
    replace_file(path, cv2.imencode(path.suffix.lower(), draw_lists(library, rows)[..., ::-1])[1].tobytes())


def _verify_pairs(args: argparse.Namespace, recognizer: "Recognizer") -> int:
    """Every row gets its line, so that the output lines up with the file, even if a photo is unreadable."""
    from doppel.faces.pairs import read_pairs
    from doppeld.processes.parallel import parallel_map

    def attempt(path: Path) -> "Description | PhotoError | None":
        try:
            face = _face(recognizer, path)
            return recognizer.describe(face) if face else None
        except PhotoError as error:
            return error

    pairs = read_pairs(args.pairs)
    uses = Counter(path for pair in pairs for path in (pair.a, pair.b))
    results = parallel_map(attempt, list(uses))
    known: dict[Path, Description | PhotoError | None] = {}
    status = 0
    with progress_bar("Verifying", len(pairs), "pair") as bar:
        for pair in pairs:
            for path in (pair.a, pair.b):
                if path not in known:
                    known[path] = next(results)
                    if isinstance(known[path], PhotoError):
                        remark(f"doppeld: {pair.origin}: {known[path]}")
                        status = 1
            _report(args, recognizer, known, pair.a, pair.b)
            for path in (pair.a, pair.b):
                uses[path] -= 1
                if not uses[path]:
                    del known[path]
            bar.update()
    return status


def _report(
    args: argparse.Namespace,
    recognizer: "Recognizer",
    known: "dict[Path, Description | PhotoError | None]",
    a: Path,
    b: Path,
) -> None:
    import dataclasses

    from doppel.scoring.descriptions import Description

    record: dict[str, Any] = {"a": str(a), "b": str(b)}
    first, second = known[a], known[b]
    if isinstance(first, Description) and isinstance(second, Description):
        comparison = recognizer.compare(first, second)
        record |= dataclasses.asdict(comparison)
        verdict = f"{'same person' if comparison.same else 'different people'} (score {comparison.score:.2f})"
    else:
        failed = b if isinstance(first, Description) else a
        verdict = str(known[failed] or f"no face found in {failed}")
        record |= {"score": None, "same": None, "reason": verdict}
    emit(args, record, f"{a}  {b}  {verdict}" if args.pairs else verdict)
