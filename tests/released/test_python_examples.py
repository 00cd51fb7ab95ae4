"""Programs written from a release's docs/python.md go on working."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
from matplotlib.cbook import get_sample_data

MANUAL = Path(__file__).parent / "0.1.0/python.md.txt"


def test_the_released_examples_run_unchanged(scene, tmp_path):
    examples = re.findall(rb"```python\n(.*?)```", MANUAL.read_bytes(), re.DOTALL)
    (tmp_path / "examples.py").write_bytes(b"".join(examples))  # the second goes on from the first
    for name in ("a.jpg", "ann.jpg"):
        shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), tmp_path / name)
    with av.open(str(scene)) as video:
        near_the_camera = next(frame for frame in video.decode(video=0) if frame.time > 2.5).to_image()
    for name in ("b.jpg", "frame.jpg"):
        near_the_camera.save(tmp_path / name, quality=95)

    # An empty cache, since a Library left by other code could hide that this code cannot make one.
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    verdict, doppelgangers, decisions = done.stdout.splitlines()
    same, score = verdict.split()
    assert same == "True" and float(score) > 3
    assert re.fullmatch(r"\[[\d, ]+\]", doppelgangers) and len(set(re.findall(r"\d+", doppelgangers))) == 10
    assert decisions == "[('match', 'ann')]"
