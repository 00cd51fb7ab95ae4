"""The results as JSON, and as one HTML page that needs no other file."""

import base64
import json
from collections.abc import Sequence
from typing import Any

import cv2
import jinja2

from doppel.arrays import Image
from doppel.evaluation.report import charts
from doppel.evaluation.trial import Result


def as_json(results: Result) -> str:
    return json.dumps(_without_pictures(results), allow_nan=False) + "\n"


def as_html(results: Result, faces: bool = True) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("doppel.evaluation.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"svg": _svg_url, "jpeg": _jpeg_url, "plotted": _plotted}
    pages.globals |= {"charts": charts, "faces": faces}
    return pages.get_template("report.html").render(results)


def _without_pictures(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_pictures(each) for key, each in value.items() if key != "pictures"}
    return [_without_pictures(each) for each in value] if isinstance(value, list) else value


def _plotted(rows: Sequence[Result]) -> list[Result]:
    """Of the twelve subspace methods, whose curves would hide each other, the best of PCA, of LDA and of ICA."""
    by_error = sorted(rows, key=lambda row: -row["equal_error"]["mean"])
    best = {row["title"].partition(",")[0][-3:]: row for row in by_error if row["family"] == "subspace"}
    return [row for row in rows if row["family"] != "subspace" or row in best.values()]


def _svg_url(chart: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(chart).decode()}"


def _jpeg_url(image: Image) -> str:
    jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
