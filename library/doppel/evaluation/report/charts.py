"""The report's charts, as SVG."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from doppel.evaluation.trial import CURVE, Result

_PALETTE = ("#d1242f", "#0969da", "#1a7f37", "#bf8700", "#8250df", "#59636e", "#1b9aaa", "#bf3989")
_COLOURS = dict(zip(("eq3", "doppelganger", "opencv", "builtin"), _PALETTE, strict=False))
_COLOURS |= {"ssim": "#59636e", "lbp": "#8250df", "tplbp": "#1b9aaa", "fplbp": "#bf3989"}
_COLOURS |= {"euclbp": "#953800", "gabor": "#7d9b1f", "sift": "#f08c4b", "surf": "#1b1f24"}
_COLOURS |= {"opencv-network": "#6fc984", "builtin-network": "#eac54f"}
_LINES = {"classical": ("--", 1.1), "subspace": (":", 1.4)}
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "doppel",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8c959f",
    "grid.color": "#eaeef2",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}


@rc_context(_STYLE)
def roc_chart(rows: Sequence[Result], logarithmic: bool = False) -> bytes:
    """Baselines are thin, and dashed or dotted, so that colour is not all that tells the families apart."""
    figure, axes = _axes((6.2, 3.9), "False accepts, %", "True accepts, %")
    for place, row in enumerate(rows):
        dashes, width = _LINES.get(row.get("family", ""), ("-", 1.9))
        spare = _PALETTE[4:] if row.get("family") == "subspace" else _PALETTE
        colour = _COLOURS.get(row.get("method", ""), spare[place % len(spare)])
        axes.plot(100 * CURVE, row["true_accepts"], dashes, color=colour, linewidth=width, label=row["title"])
    axes.plot(100 * CURVE, 100 * CURVE, color="#d0d7de", linewidth=1, zorder=1)
    if logarithmic:
        axes.set_xscale("log")
        axes.set_xticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
    axes.set(xlim=(0.1 if logarithmic else -0.5, 100), ylim=(0, 101))
    figure.legend(loc="outside right center")
    return _svg(figure)


@rc_context(_STYLE)
def line_chart(
    lines: Sequence[tuple[str, Sequence[float], Sequence[float]]], across: str, up: str, logarithmic: bool = True
) -> bytes:
    figure, axes = _axes((5.4, 3.2), across, up)
    for (title, x, y), colour in zip(lines, _PALETTE, strict=False):
        axes.plot(x, y, "o-", label=title, color=colour, linewidth=1.7, markersize=4)
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(bottom=0)
    axes.set_xticks(lines[0][1])
    if len(lines) > 1:
        figure.legend(loc="outside upper center", ncols=2 if logarithmic else 1)
    return _svg(figure)


@rc_context(_STYLE)
def rank_change_chart(result: Result) -> bytes:
    figure = Figure((8.6, 3.9), layout="constrained")
    shares, places = 100 * np.array([result["same"], result["different"]]), result["first_places"]
    for axes, matrix, title in zip(figure.subplots(1, 2), shares, ("Same person", "Different people"), strict=True):
        axes.pcolormesh(matrix, cmap="Blues", vmin=shares.min(), vmax=shares.max())
        axes.set(title=title, xlabel="Place in the second list", ylabel="Place in the first list", aspect=1)
        axes.set_xticks(range(len(places)), places)
        axes.set_yticks(range(len(places)), places)
        axes.invert_yaxis()
        for (row, column), share in np.ndenumerate(matrix):
            ink = "white" if share > shares.min() + 0.6 * np.ptp(shares) else "#1b1f24"
            axes.text(column + 0.5, row + 0.5, f"{share:.0f}", color=ink, ha="center", va="center")
    return _svg(figure)


def _axes(size: tuple[float, float], across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid()
    return figure, axes


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return file.getvalue()
