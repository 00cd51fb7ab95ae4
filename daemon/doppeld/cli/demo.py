"""doppeld demo"""

import argparse
import contextlib
import json
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from doppel.errors import DoppelError
from doppeld import headlines
from doppeld.cli.options import PACK_NAMES
from doppeld.home import Home
from doppeld.terminal import emit, remark

PATIENCE = 180.0
CONFIG = """\
[cameras.hall]
source = "scene.mp4"
loop = {stay}

[metrics]
port = 0

[console]
enabled = {stay}
port = 0
"""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stay", action="store_true", help="keep running, with the console open, until Ctrl-C")
    parser.add_argument(
        "--models", choices=PACK_NAMES, default="builtin", help="default: builtin, which needs no network"
    )


def run(args: argparse.Namespace) -> None:
    from doppeld.tools.scenes import HOPPER

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    remark(
        "This scene is generated: two public-domain portraits, from matplotlib and scikit-image, move through a\n"
        f"drawn hall. {HOPPER.name} is enrolled, from that same portrait. The other is a stranger."
    )
    with tempfile.TemporaryDirectory(prefix="doppeld-demo-") as folder:
        home = Home(Path(folder))
        _prepare(home, args)
        command = [sys.executable, "-m", "doppeld", "--home", folder, "run", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as daemon:
            timer = threading.Timer(PATIENCE, daemon.terminate)
            if not args.stay:
                timer.start()
            outcomes = []
            try:
                for line in daemon.stdout or ():
                    event = json.loads(line)
                    emit(args, event, headlines.summary(event))
                    outcomes.append(event["type"])
                    if len(outcomes) == 2 and not args.stay:
                        break
            finally:
                timer.cancel()
                daemon.terminate()
                with contextlib.suppress(KeyboardInterrupt):
                    daemon.wait()
    if outcomes not in (["doppeld.match", "doppeld.unknown"], ["doppeld.match", "doppeld.undetermined"]):
        raise DoppelError("the demo should have given one match, and then one face with no name")
    remark(f"{HOPPER.name} was named, and the stranger was not.")


def _prepare(home: Home, args: argparse.Namespace) -> None:
    from doppeld.store import audit, users
    from doppeld.store.database import Store
    from doppeld.tools import scenes

    home.config.write_text(CONFIG.format(stay=json.dumps(args.stay)))
    for command in (["init", "--models", args.models], ["enroll", scenes.HOPPER.name, str(scenes.HOPPER.path)]):
        step = [sys.executable, "-m", "doppeld", "--home", str(home.path), *command]
        if subprocess.run(step, stdout=subprocess.DEVNULL, check=False).returncode:
            sys.exit(1)
    walks = [scenes.Walk(scenes.HOPPER, 0.5), scenes.Walk(scenes.COLLINS, 5.0, across=(0.7, 0.45))]
    scenes.record(home.path / "scene.mp4", scenes.render(walks, 16 if args.stay else 9))
    if args.stay:
        password = secrets.token_urlsafe(12)
        users.add_user(Store(home), audit.COMMAND_LINE, "demo", "admin", password)
        remark(f"Log in to the console as demo, with the password {password}")
