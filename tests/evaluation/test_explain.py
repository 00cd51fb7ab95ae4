import subprocess
import sys

import cv2
import numpy as np
import pytest

from doppel.photos import read_photo
from doppeld.tools.scenes import COLLINS, HOPPER

WITHOUT_THE_EXTRA = "import sys; sys.modules.update(sklearn=None, mahotas=None); from doppeld.cli import main; main()"


def red_frames(path):
    red = (read_photo(path)[:, 120:] == (0xD1, 0x24, 0x2F)).all(2)
    return int((cv2.connectedComponentsWithStats(np.uint8(red))[2][1:, cv2.CC_STAT_WIDTH] > 100).sum())


def test_the_picture_frames_the_shared_doppelgangers_and_needs_no_extra(template, tmp_path):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, "verify", HOPPER.path, HOPPER.path, "--explain", "same.PNG"]
    subprocess.run(command, env=template.environment, cwd=tmp_path, check=True)
    assert red_frames(tmp_path / "same.PNG") == 20
    (record,) = template.records("verify", HOPPER.path, COLLINS.path, "--explain", tmp_path / "other.png")
    assert red_frames(tmp_path / "other.png") == 2 * len(record["shared_doppelgangers"]) < 20


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.pdf", ".png or .jpg"), ("no/a.png", "no folder"), ("wall.png", "overwrite"), ("a.png", "a face in each")],
)
def test_no_picture_is_written_when_it_cannot_be_right(template, tmp_path, name, message):
    cv2.imwrite(tmp_path / "wall.png", np.full((90, 90), 120, np.uint8))
    assert message in template.refusal("verify", HOPPER.path, tmp_path / "wall.png", "--explain", tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["wall.png"]
    assert read_photo(tmp_path / "wall.png").shape == (90, 90, 3)
