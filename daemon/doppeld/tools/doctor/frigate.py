"""Check Frigate, its broker, and the cameras that are said to be its own."""

from collections.abc import Iterator, Mapping

from doppel.errors import DoppelError
from doppeld.config.cameras import CameraSettings
from doppeld.config.frigate import FrigateSettings
from doppeld.frigate.survey import check_broker, read_layout
from doppeld.tools.doctor import Check


def check_frigate(settings: FrigateSettings, cameras: Mapping[str, CameraSettings]) -> Iterator[Check]:
    try:
        layout = read_layout(settings)
        check_broker(settings)
    except DoppelError as error:
        yield Check("Frigate", "failed", str(error).removeprefix("Frigate: "))
        return
    yield Check("Frigate", "ok", "it and its broker answer")
    if layout.face_recognition.enabled:
        cure = "turn it off, or each will overwrite the other's names"
        yield Check("Frigate's names", "warning", "its own face recognition is on", cure)
    for name, camera in cameras.items():
        if camera.frigate_camera and camera.frigate_camera not in layout.cameras:
            detail = f"it has no camera called {camera.frigate_camera!r}"
            yield Check(f"Frigate at {name}", "failed", detail, "correct frigate_camera")
