"""Bring a pack's model files into the home."""

import os
from pathlib import Path

from doppel.errors import DoppelError
from doppel.models.packs import find_pack
from doppel.models.zoo import ZooFile
from doppeld.home import replace_file

PATIENCE = 4.0
"""Seconds of silence after which the hub counts as out of reach: camera networks are often offline."""
MAX_BYTES = 50_000_000


def fetch_pack(pack: str, folder: Path) -> None:
    """Copy its files from ``$DOPPELD_MODELS_DIR`` if that is set, else download them. Sound files are kept."""
    for file in find_pack(pack, folder).files:
        try:
            file.read(folder)
        except DoppelError:
            if not isinstance(file, ZooFile):
                raise
            local = os.environ.get("DOPPELD_MODELS_DIR")
            replace_file(folder / file.name, file.read(Path(local)) if local else _download(file))


def _download(file: ZooFile) -> bytes:
    import httpx

    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/{file.repository}/resolve/main/{file.name}"
    advice = "to install offline, put it in a folder named by DOPPELD_MODELS_DIR"
    content = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=PATIENCE) as response:
            if not response.is_success:
                raise DoppelError(f"cannot download {url} (HTTP {response.status_code}); {advice}")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    break
    except httpx.HTTPError as error:
        raise DoppelError(f"cannot download {url} ({error}); {advice}") from None
    return file.check(bytes(content), url)
