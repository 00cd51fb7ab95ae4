"""Face recognition with Doppelgänger lists: arrays in, values out. ``load`` is the way in."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from doppel.errors import DoppelError, PhotoError

if TYPE_CHECKING:
    from doppel.recognizer import Recognizer

__all__ = ["DoppelError", "PhotoError", "load"]


def load(
    pack: str = "builtin",
    *,
    models: str | os.PathLike[str] | None = None,
    library: str | os.PathLike[str] | None = None,
    method: str = "fused",
) -> "Recognizer":
    """A recognizer, ready for ``verify`` and ``doppelgangers``.

    ``models`` is the folder that holds the files of the ``opencv`` pack, or of one from ``doppeld models add``.
    Without ``library``, the default one is generated on first use, which takes some seconds, and kept in the
    user's cache folder.
    """
    # Imported here because the command line imports this package before it answers --help.
    from doppel.library import Library
    from doppel.recognizer import Recognizer

    opened = Library.open(Path(library) if library else _default_library())
    return Recognizer(pack, opened, Path(models) if models else None, method)


def _default_library() -> Path:
    from importlib.metadata import version
    from tempfile import TemporaryDirectory

    from platformdirs import user_cache_path

    from doppel.library.generator import generate_library
    from doppel.library.storage import VERSION

    path = user_cache_path("doppel", ensure_exists=True) / f"library-{version('doppeld')}-{VERSION}"
    if not path.exists():
        with TemporaryDirectory(dir=path.parent) as folder:  # so that nobody opens half of one
            generate_library(draft := Path(folder) / "draft")
            draft.replace(path)
    return path
