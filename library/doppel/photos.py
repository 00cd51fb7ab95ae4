"""Read photos as people have them, singly or as one folder per person."""

import io
import unicodedata
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif

from doppel.arrays import Image
from doppel.errors import DoppelError, PhotoError

MAX_PIXELS = 120_000_000
MAX_BYTES = 100_000_000
LONGEST_SIDE = 2048
"""Larger photos are reduced to about this size as they are decoded."""

# Pillow hands some other formats, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})


def read_photo(source: str | Path | bytes) -> Image:
    """Decode a file, or a file's bytes, to upright RGB. Transparent parts become grey."""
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
            return _upright_rgb(photo)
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


def _upright_rgb(photo: PIL.Image.Image) -> Image:
    photo.draft("RGB", (LONGEST_SIDE // 2, LONGEST_SIDE // 2))
    photo = PIL.ImageOps.exif_transpose(photo)
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = PIL.Image.alpha_composite(PIL.Image.new("RGBA", photo.size, "gray"), photo.convert("RGBA"))
    photo = photo.convert("RGB")
    photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(photo)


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
