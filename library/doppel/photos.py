"""Read photos as people have them, singly or as one folder per person."""

import contextlib
import io
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif

from doppel import jpeg
from doppel.arrays import Image
from doppel.errors import DoppelError, PhotoError

MAX_PIXELS = 120_000_000
MAX_BYTES = 100_000_000
LONGEST_SIDE = 2048
"""Larger photos are reduced to about this size as they are decoded."""

# Pillow hands some other formats, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})


class Photo:
    """A file, a file's bytes or pixels, as upright RGB. Transparent parts become grey."""

    def __init__(self, source: str | Path | bytes | Image) -> None:
        self._source = source
        self.scale = 1.0
        """Pixels of the full-size photo to each of the reduced one."""
        if isinstance(source, np.ndarray):
            self.reduced: Image = source
            return
        with _opened(source) as photo:
            longest_side = max(photo.size)
            photo.draft("RGB", (LONGEST_SIDE // 2, LONGEST_SIDE // 2))
            reduced = _upright_rgb(photo)
            reduced.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            self.reduced, self.scale = np.asarray(reduced), longest_side / max(reduced.size)

    @cached_property
    def full_size(self) -> Image:
        """Decoded only when asked for, which is rare."""
        if isinstance(self._source, np.ndarray) or self.scale == 1:
            return self.reduced
        with _opened(self._source) as photo:
            return np.asarray(_upright_rgb(photo))


def read_photo(source: str | Path | bytes) -> Image:
    """The pixels of a ``Photo``, reduced if it is large."""
    return Photo(source).reduced


@contextlib.contextmanager
def _opened(source: str | Path | bytes) -> Iterator[PIL.Image.Image]:
    """Whatever goes wrong with it, then or later, is raised as a PhotoError."""
    label = "the photo" if isinstance(source, bytes) else str(source)
    try:
        size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
        if size > MAX_BYTES:
            raise PhotoError(f"{label} is {size / 1e6:.0f} MB; the limit is {MAX_BYTES / 1e6:.0f} MB")
        with _open(source) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise PhotoError(
                    f"{label} is {photo.width}×{photo.height}; the limit is {MAX_PIXELS / 1e6:.0f} megapixels"
                )
            mended = _with_end_marker(source) if photo.format in ("JPEG", "MPO") else None
            yield _open(mended) if mended else photo
    except PIL.Image.DecompressionBombError:
        limit = min(MAX_PIXELS, 2 * (PIL.Image.MAX_IMAGE_PIXELS or MAX_PIXELS))  # the host program may have its own
        raise PhotoError(f"{label} is too large; the limit is {limit / 1e6:.0f} megapixels") from None
    except PIL.UnidentifiedImageError:
        raise PhotoError(f"{label} is not a photo in a known format ({', '.join(FORMATS)})") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # as Pillow's decoders report damage
        raise PhotoError(f"cannot read {label}: {getattr(error, 'strerror', None) or error}") from None


def _open(source: str | Path | bytes) -> PIL.Image.Image:
    """HEIF is opened directly, since registering its plugin would change Pillow for the whole program."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    if pillow_heif.get_file_mimetype(file).startswith(("image/heic", "image/heif")):
        photo: PIL.Image.Image = pillow_heif.HeifImageFile(file)  # type: ignore[no-untyped-call]
        return photo
    return PIL.Image.open(file, formats=[name for name in FORMATS if name != "HEIF"])


def _with_end_marker(source: str | Path | bytes) -> bytes | None:
    """A whole JPEG that lacked only its end marker, with one. None if it has one."""
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    end = jpeg.EndFinder().find(content) or len(content)
    if content.startswith(jpeg.END, end):
        return None
    # A decoder makes up what is missing before the marker. Only if nothing is does it ignore what is put there.
    mended, padded = (content[:end].rstrip(b"\xff") + filler + jpeg.END for filler in (b"", b"\xa5" * 64))
    if _open(mended).tobytes() != _open(padded).tobytes():
        raise ValueError("the file is truncated")
    return mended


def _upright_rgb(photo: PIL.Image.Image) -> PIL.Image.Image:
    PIL.ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = PIL.Image.alpha_composite(PIL.Image.new("RGBA", photo.size, "gray"), photo.convert("RGBA"))
    return photo if photo.mode == "RGB" else photo.convert("RGB")


def list_people(folder: Path) -> dict[str, list[Path]]:
    """The files under each person's folder, by name, without those that operating systems leave about."""
    people: dict[str, list[Path]] = {}
    try:
        for person in sorted(folder.iterdir()):
            if person.is_dir() and not is_litter(person.relative_to(folder)):
                files = sorted(p for p in person.rglob("*") if p.is_file() and not is_litter(p.relative_to(person)))
                people.setdefault(unicodedata.normalize("NFC", person.name), []).extend(files)
    except OSError as error:
        raise DoppelError(f"cannot read {error.filename}: {error.strerror}") from None
    if not any(people.values()):
        raise DoppelError(f"{folder} has no photos in subfolders; it needs one folder per person")
    return people


def is_litter(path: Path) -> bool:
    return any(part.startswith(".") or part.lower() in _LITTER for part in path.parts)
