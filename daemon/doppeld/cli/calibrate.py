"""doppeld calibrate"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from doppel.errors import DoppelError
from doppeld.terminal import emit, progress_bar

if TYPE_CHECKING:
    from doppeld.config import Config
    from doppeld.store.database import Store
    from doppeld.tools.calibrate import Survey


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("videos", nargs="*", type=Path, metavar="VIDEO", help="recordings that show nobody enrolled")
    parser.add_argument(
        "--shows",
        nargs="+",
        action="append",
        default=[],
        metavar=("VIDEO NAME", "NAME"),
        help="a recording, and every enrolled person in it; may be repeated",
    )
    parser.add_argument("--camera", help="scan with this configured camera's masks and sensitivity")
    parser.add_argument("--dry-run", action="store_true", help="measure, but leave the threshold as it is")
    parser.add_argument("--reset", action="store_true", help="go back to the threshold as shipped")


def run(args: argparse.Namespace) -> int:
    if args.reset == bool(args.videos or args.shows) or (args.reset and args.dry_run):
        raise DoppelError("give either recordings to calibrate on, or --reset")

    from doppeld.config.reading import read_config
    from doppeld.match.enrolled import read_adjustment, write_adjustment
    from doppeld.store import people
    from doppeld.store.database import Store
    from doppeld.tools.calibrate import settle

    store, config = Store(args.home), read_config(args.home.config)
    if args.reset:
        write_adjustment(store, config.method, 0.0)
        emit(args, {"adjustment": 0.0}, "The threshold is as shipped.")
        return 0
    if args.camera and args.camera not in config.cameras:
        raise DoppelError(f"{args.home.config} has no camera named {args.camera!r}")
    if not people.count_people(store):
        raise DoppelError("nobody is enrolled, so there is nothing to calibrate")
    camera = config.cameras.get(args.camera)
    rate, cast = (camera and camera.false_alert_rate) or config.false_alert_rate, _cast(args, store)
    # The adjustment serves every group alike, so it is measured without their own settings.
    config = config.model_copy(update={"groups": {}})
    before = _survey(store, config, args.camera, cast, read_adjustment(store, config.method))
    after = settle(before, rate, lambda adjustment: _survey(store, config, args.camera, cast, adjustment))
    saved = after.adjustment != before.adjustment and not args.dry_run and not after.is_too_loose(rate)
    if saved:
        write_adjustment(store, config.method, after.adjustment)
    record = {"false_alert_rate": rate, "before": before.figures(), "after": after.figures(), "saved": saved}
    emit(args, record, _in_words(before, after, rate, saved))
    if after.is_too_loose(rate):
        video, seconds, person = after.false_alerts[0]
        raise DoppelError(
            f"the face {seconds:.0f} s into {video} is too like {people.get_person(store, person).name} for any "
            "threshold, so nothing was changed; if it is them, name them with --shows"
        )
    return 0


def _cast(args: argparse.Namespace, store: "Store") -> dict[Path, set[str]]:
    from doppeld.store.people import find_person

    cast: dict[Path, set[str]] = {}
    for video, *names in [*([video] for video in args.videos), *args.shows]:
        if not Path(video).is_file():
            raise DoppelError(f"{video}: no such file")
        cast.setdefault(Path(video).resolve(), set()).update(find_person(store, name).id for name in names)
    return cast


def _survey(store: "Store", config: "Config", camera: str, cast: dict[Path, set[str]], adjustment: float) -> "Survey":
    from doppeld.tools.calibrate import Survey
    from doppeld.tools.scan import recording_name, scan

    survey, videos = Survey(cast, adjustment), {recording_name(video): video for video in cast}
    with progress_bar(f"Scanning at {adjustment:+.2f}", None, "s") as bar:

        def advance(seconds: float) -> None:
            survey.seconds += seconds
            bar.update(seconds)

        # An early unknown would not tell how near the stranger came to the threshold afterwards.
        like = config.cameras.get(camera)
        for result in scan(store, config, list(cast), advance, like, adjustment, early_unknown=False):
            if isinstance(result, DoppelError):
                raise result
            if not result.event["data"].get("entered"):
                survey.count(videos[result.event["data"]["camera"]], result.decision)
    return survey


def _in_words(before: "Survey", after: "Survey", rate: float, saved: bool) -> str:
    lines = [f"Accepted: a false alert in {rate:.2%} of strangers' visits. Intervals are at 95%."]
    for label, survey in (("Now", before), ("Adjusted", after))[: 1 if after is before else 2]:
        lines += [f"{label} (threshold {survey.adjustment:+.2f}):", *(f"  {line}" for line in _findings(survey))]
    if len(before.excesses) < 1 / rate:
        lines.append(f"With fewer than {1 / rate:.0f} visits by strangers, the threshold can only be raised.")
    lines.append("The threshold has been adjusted." if saved else "The threshold is unchanged.")
    return "\n".join(lines)


def _findings(survey: "Survey") -> list[str]:
    found = survey.figures()
    lines = [
        "{false_alerts} false alerts in {stranger_visits} visits by strangers: "
        "{per_visit_interval[0]:.2%} to {per_visit_interval[1]:.2%} of visits".format(**found),
        "{false_alerts_per_day:.1f} a day at this traffic: "
        "{per_day_interval[0]:.1f} to {per_day_interval[1]:.1f}".format(**found),
        "{missed} missed of {people_shown} people shown".format(**found),
    ]
    if survey.delays:
        lines.append(
            "{alerts_for_people_shown} alerts named them, after {median_seconds_to_alert} s (median)".format(**found)
        )
    return lines
